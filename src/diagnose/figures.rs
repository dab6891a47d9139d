//! The sizes in an out-of-memory message, in every wording from PyTorch 1.0 on.

use serde::Serialize;

use crate::bytes::Bytes;
use crate::pattern::{Pattern, captured};
use crate::version::TorchVersion;

/// The largest context in the public reports behind `memory/overhead.rs` is 1687 MiB, and NCCL adds up to 688.
pub const LARGEST_OVERHEAD: Bytes = Bytes::mib(2400);
/// The middle of those reports, before and since PyTorch loads kernels lazily.
const EAGER_OVERHEAD: Bytes = Bytes::gib(1);
const LAZY_OVERHEAD: Bytes = Bytes::mib(256);

/// A pattern that captures a number and its unit between two phrases.
macro_rules! size {
    ($before:literal, $after:literal) => {{
        static SIZE: Pattern = Pattern::new(concat!(
            $before,
            r"([0-9]+(?:\.[0-9]*)?)(bytes|[kmgt]ib)",
            $after
        ));
        &SIZE
    }};
}

/// What the log does not tell is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Figures {
    #[serde(rename = "requested_bytes")]
    pub requested: Option<Bytes>,
    #[serde(rename = "capacity_bytes")]
    pub capacity: Option<Bytes>,
    #[serde(rename = "allocated_bytes")]
    pub allocated: Option<Bytes>,
    /// Includes `allocated`.
    #[serde(rename = "reserved_bytes")]
    pub reserved: Option<Bytes>,
    #[serde(rename = "free_bytes")]
    pub free: Option<Bytes>,
    /// The cap that a per-process memory fraction sets.
    #[serde(rename = "allowed_bytes")]
    pub allowed: Option<Bytes>,
    /// What other programs hold.
    #[serde(rename = "used_bytes")]
    pub used: Option<Bytes>,
    /// What the process holds outside its allocator. Where `used` is unknown, small programs are in it too.
    #[serde(rename = "overhead_bytes")]
    pub overhead: Option<Bytes>,
}

impl Figures {
    /// `message` is squashed. `listed` is what an nvidia-smi table shows other programs to hold.
    pub(super) fn read(message: &str, listed: Option<Bytes>) -> Self {
        let mut figures = Self::as_printed(message);
        figures.used = listed;
        // Where the driver gives no figure or no cap is set, PyTorch prints 2^64 bytes.
        let capacity = figures.capacity;
        let is_real = |size: &Bytes| Some(*size) <= capacity;
        figures.allowed = figures.allowed.filter(|&allowed| Some(allowed) < capacity);
        let own = sizes(size!("thisprocesshas", ""), message)
            .next()
            .filter(is_real);
        let processes: Vec<_> = sizes(size!(r"process\d+has", ""), message)
            .filter(is_real)
            .collect();
        let typical_overhead = if newest_release(message) < Some(TorchVersion(2, 1)) {
            EAGER_OVERHEAD
        } else {
            LAZY_OVERHEAD
        };
        figures.share_out(own, &processes, typical_overhead);
        figures
    }

    /// The figures that the message itself gives.
    fn as_printed(message: &str) -> Self {
        let first = |patterns: &[&Pattern]| {
            patterns
                .iter()
                .find_map(|pattern| sizes(pattern, message).next())
        };
        let requested = first(&[size!(
            r"(?:triedtoallocate|requested:|allocationfailed\()",
            ""
        )]);
        let capacity = first(&[
            size!("", "totalcapacity"),
            size!("(?:totalcapaci?tyof|devicelimit:)", ""),
        ]);
        let allocated = first(&[
            size!("", "(?:alreadyallocated|isallocatedbypytorch)"),
            size!("currentlyallocated:", ""),
        ]);
        let idle = first(&[size!("", "(?:cached|isreservedbypytorchbutunallocated)")]);
        let allocated_and_idle = allocated
            .zip(idle)
            .map(|(allocated, idle)| allocated + idle);
        Self {
            requested,
            capacity: capacity.filter(|&capacity| capacity > Bytes::ZERO),
            allocated,
            reserved: first(&[size!("", "reservedintotal")]).or(allocated_and_idle),
            free: first(&[
                size!("", "(?:free;|isfree)"),
                size!(r"free\(accordingtocuda\):", ""),
            ]),
            allowed: first(&[size!("", "allowed;"), size!(r"memoryfraction\):", "")]),
            used: None,
            overhead: None,
        }
    }

    /// For RAM that PyTorch, NumPy or OpenCV was refused. `message` is squashed.
    pub(super) fn on_host(message: &str) -> Self {
        let requested = sizes(size!("(?:youtried|unable|failed)toallocate", ""), message).last();
        Self {
            requested,
            ..Self::default()
        }
    }

    /// What is neither free nor in PyTorch's allocator: the overhead and other programs together.
    pub fn outside(&self) -> Option<Bytes> {
        Some(self.capacity? - self.free? - self.reserved?)
    }

    /// Reserved but unallocated.
    pub(super) fn idle(&self) -> Option<Bytes> {
        Some(self.reserved? - self.allocated?)
    }

    /// Divides `outside` between this process and the others.
    fn share_out(&mut self, own: Option<Bytes>, processes: &[Bytes], typical: Bytes) {
        let (Some(outside), Some(reserved)) = (self.outside(), self.reserved) else {
            return;
        };
        // In a container the trainer is listed like any other process. Figures are rounded to 10 MiB.
        let could_be_own =
            |size: &Bytes| (reserved - Bytes::mib(20)..=reserved + LARGEST_OVERHEAD).contains(size);
        let own = own.or(processes.iter().copied().filter(could_be_own).min());
        self.used = match (own, self.used) {
            (Some(own), _) => Some(outside - (own - reserved)),
            (None, Some(listed)) if listed <= outside && outside - listed <= LARGEST_OVERHEAD => {
                Some(listed)
            }
            (None, _) if outside > LARGEST_OVERHEAD => Some(outside - typical),
            (None, _) => None,
        };
        self.overhead = Some(outside - self.used.unwrap_or_default());
    }
}

/// The newest PyTorch that words its message this way.
pub(super) fn newest_release(message: &str) -> Option<TorchVersion> {
    let wordings = [
        ("totalcapacityof", TorchVersion::NEWEST),
        ("totalcapactyof", TorchVersion(2, 1)),
        ("reservedintotal", TorchVersion(2, 0)),
        ("cached)", TorchVersion(1, 3)),
    ];
    wordings
        .into_iter()
        .find(|(words, _)| message.contains(words))
        .map(|(_, release)| release)
}

fn sizes(pattern: &Pattern, message: &str) -> impl Iterator<Item = Bytes> {
    pattern
        .captures_iter(message.as_bytes())
        .filter_map(|found| {
            let unit: String = captured(&found, 1)?;
            let power = ["bytes", "kib", "mib", "gib", "tib"]
                .iter()
                .position(|&known| known == unit)?;
            Some(Bytes(1 << (10 * power)).scaled(captured(&found, 0)?))
        })
}
