//! Offers files, and the calls in them, to the trainers.

use std::sync::Arc;

use super::{Project, TRAINERS};
use crate::call::Call;
use crate::config::{Source, budget, yaml};
use crate::error::{Error, Result};

/// Each is opened in order to list it. Real notebooks have under 30.
const MOST_RUNS: usize = 200;

/// Finds the config among `files` and recognises its trainer, by content. The other files are its companions.
pub fn open(files: &[Arc<Source>]) -> Result<Box<dyn Project>> {
    budget::limited(|| recognise(files)).map_err(|error| {
        files
            .iter()
            .fold(error, |error, it| error.in_file(it.path()))
    })
}

fn recognise(files: &[Arc<Source>]) -> Result<Box<dyn Project>> {
    // A call names its other files, so it leads wherever it stands.
    for (index, carrier) in files.iter().enumerate() {
        let mut runs = taken(files, index, carrier.run().unwrap_or(MOST_RUNS))?;
        let cause = match (runs.len(), carrier.run()) {
            (0, _) => continue,
            (count, run) if count == run.unwrap_or(1) => return runs.remove(count - 1).1,
            (_, Some(run)) => format!("It has no run {run}, only these"),
            (count, None) => format!("It holds {count} training runs"),
        };
        let list: String = (1..)
            .zip(&runs)
            .map(|(number, (call, _))| format!("\n  {number}. {}", call.summary()))
            .collect();
        return Err(
            Error::new(format!("{cause}:{list}"), "Choose one with --run N")
                .in_file(carrier.path()),
        );
    }
    for (index, config) in files
        .iter()
        .enumerate()
        .filter(|(_, file)| !file.is_typed() && !file.is_notebook())
    {
        let companions = others(files, index);
        if let Some(project) = TRAINERS
            .iter()
            .find_map(|trainer| (trainer.recognise)(config, &companions))
        {
            return project.map_err(|error| error.in_file(config.path()));
        }
    }
    // A run's saved arguments are known only once they parse.
    let is_yaml = |file: &&Arc<Source>| matches!(&*file.extension(), "yaml" | "yml");
    files
        .iter()
        .filter(is_yaml)
        .try_for_each(|file| yaml::parse(file).map(drop))?;
    Err(match files.first() {
        Some(file) if file.is_typed() || file.is_notebook() => Error::new(
            "Nothing here starts a training run that vramtune knows",
            "Give the command or the code that trains, such as `python train.py ...`, `yolo train ...` or `model.train(...)`",
        ),
        _ => Error::new(
            "This is not a training config that vramtune knows",
            "Give a Darknet .cfg, a YOLO, Detectron2 or MaskAL .yaml, an MMDetection or visualDet3D .py, a run's folder, \
             a checkpoint, a notebook or script that trains, or a log that states its arguments",
        ),
    })
}

/// A line about each training run in the file that `open` goes by.
pub fn runs(files: &[Arc<Source>]) -> Vec<String> {
    let first = || {
        (0..files.len())
            .filter_map(|at| taken(files, at, MOST_RUNS).ok())
            .find(|runs| !runs.is_empty())
    };
    budget::limited(|| Ok(first()))
        .unwrap_or_default()
        .into_iter()
        .flatten()
        .map(|(call, _)| call.summary())
        .collect()
}

fn others(files: &[Arc<Source>], index: usize) -> Vec<Arc<Source>> {
    [&files[..index], &files[index + 1..]].concat()
}

type Taken = (Call, Result<Box<dyn Project>>);

/// The first calls of one file that train, each with what its trainer makes of it.
fn taken(files: &[Arc<Source>], index: usize, most: usize) -> Result<Vec<Taken>> {
    let companions = others(files, index);
    let take = |call: Call| {
        let project = TRAINERS
            .iter()
            .find_map(|trainer| (trainer.take)(&call, &companions))?;
        let place = call.place();
        Some((call, project.map_err(|error| error.at(place))))
    };
    let calls = super::calls(&files[index])?
        .into_iter()
        .take_while(|_| budget::spend(0).is_ok());
    Ok(calls.filter_map(take).take(most.min(MOST_RUNS)).collect())
}
