//! Finds the files that a call names.

use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use super::{Call, Carrier};
use crate::config::Source;
use crate::error::Result;

/// A run's folder lies this deep in its project at most, as in `runs/detect/project/train2`.
const DEEPEST_RUN: usize = 5;
/// How many of a path's leading folders are dropped, one by one, in the search for its end.
const MOST_DROPPED_FOLDERS: usize = 64;

impl Call {
    /// The annotation file that its script registers under this dataset name, if that is on this machine.
    pub fn registered(&self, name: &str) -> Option<PathBuf> {
        let Carrier::Configured(configured) = &self.carrier else {
            return None;
        };
        self.find(configured.registered.get(name)?)
    }

    /// Where a path that it names is on this machine. It may have run in its carrier's folder or in one above, or on
    /// another machine, from which only the end of the path was copied.
    pub fn find(&self, path: &str) -> Option<PathBuf> {
        if path.is_empty() {
            return None;
        }
        let path = path.replace('\\', "/");
        let carrier = path::absolute(self.source.path()).ok()?;
        let depth = if self.source.is_typed() {
            1
        } else {
            DEEPEST_RUN
        };
        let folders: Vec<_> = carrier.ancestors().skip(1).take(depth).collect();
        folders
            .iter()
            .flat_map(|folder| [folder.join(&self.folder).join(&path), folder.join(&path)])
            .find(|place| place.exists())
            .or_else(|| find_end(&path, &folders))
    }

    /// A file that it names. Files given with it, and those that its notebook wrote, come before those on the disk.
    pub fn file(&self, path: &str, companions: &[Arc<Source>]) -> Result<Option<Arc<Source>>> {
        let likeness = |file: &&Arc<Source>| shared_ending(file.path(), path);
        let known = self.written.iter().chain(companions);
        if let Some(best) = known.filter(|file| likeness(file) > 0).max_by_key(likeness) {
            return Ok(Some(best.clone()));
        }
        match self.find(path) {
            Some(found) if found.is_file() => Ok(Some(Arc::new(Source::read(&found)?))),
            _ => Ok(None),
        }
    }
}

/// The longest end of `path` that names a file under one of `folders`, the nearest of which comes first.
fn find_end(path: &str, folders: &[&Path]) -> Option<PathBuf> {
    let slashes = path.match_indices('/').take(MOST_DROPPED_FOLDERS);
    slashes
        .map(|(slash, _)| &path[slash + 1..])
        .find_map(|end| {
            // A name alone says too little to look far for it.
            let reach = if end.contains('/') { folders.len() } else { 1 };
            let mut places = folders.iter().take(reach).map(|folder| folder.join(end));
            places.find(|place| place.is_file())
        })
}

/// How many last components the two paths have in common. `named` may be from another system.
fn shared_ending(file: &Path, named: &str) -> usize {
    let file = path::absolute(file).unwrap_or_default();
    let components = file.iter().rev().zip(named.rsplit(['/', '\\']));
    components.take_while(|(own, named)| own == named).count()
}
