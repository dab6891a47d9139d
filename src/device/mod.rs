//! The GPU that a run must fit: a local card, one from the catalogue, or just a size.

mod calibration;
mod catalogue;
mod child;
mod cudnn;
mod local;
mod machine;
mod measured;
mod nvml;
mod order;
mod probe;
mod records;
mod saved;
mod watch;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::catalogue::{Card, catalogue};
pub use self::child::{CHILD_COMMAND, serve};
pub use self::cudnn::Inquiry;
pub use self::local::LocalCard;
pub use self::machine::Machine;
pub use self::measured::{Comparison, Correction, Libraries};
pub use self::records::{LARGEST_RATIO, Lesson, Record, Shelf};
pub use self::saved::Saved;
pub use self::watch::{Sample, Trace, Watcher};
use crate::bytes::Bytes;

/// The user's choice of GPU. With nothing set it means the local card.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Target {
    /// A catalogue card's name, or a local card's name or UUID.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<String>,
    /// Capacity as CUDA reports it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vram: Option<Bytes>,
    /// What other programs hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used: Option<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os: Option<Os>,
    /// Whether the user has made Windows refuse what does not fit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_sysmem_fallback: bool,
    /// The CUDA devices that the run itself asks for, as `device=1` does. They count only without `gpu` and `vram`.
    #[serde(skip)]
    pub devices: Vec<usize>,
}

/// Where a run trains. WSL2 is `Windows`, whose driver it uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Os {
    Linux,
    Windows,
}

/// What the cost of a context and the choice of kernels depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chip {
    /// CUDA compute capability, as (major, minor).
    pub capability: (u32, u32),
    pub multiprocessors: u32,
}

/// Where a device's capacity comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    Typed,
    Catalogue,
    Nvml,
    Probed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Device {
    pub name: String,
    /// For a card known only by its size, a typical chip of that size.
    pub chip: Chip,
    #[serde(rename = "capacity_bytes")]
    pub capacity: Bytes,
    #[serde(rename = "used_bytes")]
    pub used: Bytes,
    /// What a bare CUDA context costs, where the probe measured it.
    #[serde(rename = "context_bytes")]
    pub context: Option<Bytes>,
    pub evidence: Evidence,
    pub os: Os,
    /// Whether the driver moves what does not fit to system memory, as under Windows and WSL2.
    pub spills: bool,
    /// The compute processes on it, the largest first. Windows and WSL2 give no figures for them.
    pub processes: Vec<Process>,
    /// The further cards that a data-parallel run would take, in CUDA's order.
    #[serde(skip)]
    pub peers: Vec<Device>,
    #[serde(skip)]
    pub libraries: Option<Arc<Libraries>>,
    #[serde(skip)]
    pub correction: Correction,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub name: String,
    #[serde(rename = "used_bytes")]
    pub used: Bytes,
}

impl std::fmt::Display for Process {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} (process {})", self.name, self.pid)
    }
}

impl Target {
    /// Whether the local cards can matter. A name may be a local card's, but a size alone never is.
    pub fn needs_machine(&self) -> bool {
        self.gpu.is_some() || self.vram.is_none()
    }
}

impl Device {
    pub fn available(&self) -> Bytes {
        self.capacity - self.used
    }

    /// The card with the least room among those that this many processes take. Each of them needs as much.
    pub fn tightest(&self, processes: u32) -> &Self {
        let peers = self.peers.iter().take(processes.saturating_sub(1) as usize);
        peers.fold(self, |tightest, peer| if peer.available() < tightest.available() { peer } else { tightest })
    }

    /// A catalogue card in place of `chosen`. A need that a real run showed is not taken to vanish with the card.
    pub fn instead_of(chosen: Option<&Self>, card: &Card) -> Self {
        let allocated = chosen.and_then(|chosen| chosen.correction.allocated);
        Self { correction: Correction { allocated, reserved: None }, ..card.into() }
    }

    /// A process that is large enough to be a training run or a model server.
    pub fn occupant(&self) -> Option<&Process> {
        self.processes.first().filter(|process| process.used >= Bytes::gib(1))
    }
}

impl From<&Card> for Device {
    fn from(card: &Card) -> Self {
        let (name, &Card { chip, capacity, .. }) = (card.name.clone(), card);
        Self {
            name,
            chip,
            capacity,
            used: Bytes::ZERO,
            context: None,
            evidence: Evidence::Catalogue,
            os: Os::Linux,
            spills: false,
            processes: Vec::new(),
            peers: Vec::new(),
            libraries: None,
            correction: Correction::default(),
        }
    }
}

impl Chip {
    /// A Tesla T4, the card of most hosted notebooks. It stands in when no GPU is known.
    pub const ASSUMED: Self = Self { capability: (7, 5), multiprocessors: 40 };

    pub fn of(device: Option<&Device>) -> Self {
        device.map_or(Self::ASSUMED, |device| device.chip)
    }
}
