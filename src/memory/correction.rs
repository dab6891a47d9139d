//! What real runs of a config change in its estimate. They can raise the need, and never lower it.

use crate::bytes::Bytes;
use crate::device::Correction;

pub(super) struct Gauges {
    pub allocated: Bytes,
    pub reserved: Bytes,
    pub needed: Bytes,
}

/// Corrects the gauges of a run with `room` for its allocator, and gives what was added to the need.
pub(super) fn apply(correction: Correction, gauges: &mut Gauges, room: Bytes) -> Bytes {
    // A log that shows less may not have met its most crowded batch yet.
    let excess = correction.allocated.map_or(Bytes::ZERO, |real| {
        gauges.allocated.scaled(real.ratio()) - gauges.allocated
    });
    gauges.allocated += excess;
    gauges.needed += excess;
    // Cache is not need: whatever more or less was held, it is given back before the run would fail.
    let held = correction
        .reserved
        .map_or(gauges.reserved + excess, |real| {
            gauges.reserved.scaled(real.ratio())
        });
    gauges.reserved = held.min(room.max(gauges.reserved)).max(gauges.needed);
    if correction.reserved.is_some() {
        gauges.allocated = gauges.allocated.min(gauges.reserved);
    }
    excess
}
