//! The batch, and the GPUs that share it.

use crate::call::PROCESSES;
use crate::config::Node;
use crate::error::Result;
use crate::trainers::{LARGEST_BATCH, MOST_GPUS, Settings};

pub const DEFAULT_BATCH: u32 = 16;
const DEFAULT_NBS: u64 = 64;
/// The share of the card that `batch=-1` aims at.
const DEFAULT_SHARE: f64 = 0.6;

pub(super) struct Batch {
    /// With AutoBatch, this is the batch that it falls back to.
    pub per_gpu: u32,
    /// The share of the card that AutoBatch aims at, if the batch is left to it.
    pub share: Option<f64>,
    pub gpus: u32,
    pub nbs: u64,
}

impl Batch {
    pub fn resolve(args: &Node, settings: &Settings) -> Result<Self> {
        let gpus = match settings.gpus {
            Some(gpus) => gpus,
            None => gpu_count(args)?,
        };
        let mut batch = Self {
            per_gpu: (DEFAULT_BATCH / gpus).max(1),
            share: None,
            gpus,
            nbs: args.positive_or("nbs", DEFAULT_NBS)?,
        };
        if let Some(per_gpu) = settings.batch {
            batch.per_gpu = per_gpu;
        } else if let Some(node) = args.find("batch")? {
            batch.read(&node)?;
        }
        Ok(batch)
    }

    /// The images between two updates of the weights.
    pub fn effective(&self) -> u64 {
        self.nbs.max(u64::from(self.per_gpu * self.gpus))
    }

    /// `batch` is the total over all GPUs. A number below 1 asks for AutoBatch.
    fn read(&mut self, node: &Node) -> Result<()> {
        let number = node.as_number()?;
        if number < 1.0 {
            self.share = Some(if number > 0.0 { number } else { DEFAULT_SHARE });
            return Ok(());
        }
        let total = node.as_whole_in(1..=LARGEST_BATCH.into())? as u32;
        if total < self.gpus {
            let problem = format!("is {number}, too few for {} GPUs", self.gpus);
            return Err(node.error(problem, "Give a multiple of the GPU count"));
        }
        self.per_gpu = total / self.gpus;
        Ok(())
    }
}

/// The GPUs that `device` lists, or that a launcher starts.
fn gpu_count(args: &Node) -> Result<u32> {
    let count = match args.find("device") {
        Ok(Some(device)) => listed_devices(&device)?,
        _ => args.whole(PROCESSES).unwrap_or(1) as usize,
    };
    Ok(count.clamp(1, MOST_GPUS as usize) as u32)
}

/// `device` is a list, a text such as `0,1`, or one number.
fn listed_devices(device: &Node) -> Result<usize> {
    if device.is_list() {
        return Ok(device.items()?.len());
    }
    let Ok(text) = device.as_text() else {
        return Ok(1);
    };
    Ok(text.split(',').filter(|id| !id.trim().is_empty()).count())
}
