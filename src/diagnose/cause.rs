//! The rules that name a cause.

use serde::Serialize;

use super::fatal::Fatal;
use super::figures::Figures;
use super::phase;
use super::setup::Setup;
use super::signatures::Failure;
use crate::bytes::Bytes;
use crate::device::Os;
use crate::timeline::Phase;

/// Idle cache counts as fragmentation from this share of the card, and this many times the request.
/// Under that, a defragmented run would die a few layers later.
const FRAGMENTED_SHARE: f64 = 0.15;
const FRAGMENTED_REQUESTS: f64 = 1.5;
/// A search sizes its scratch by what is free, so it asks for between these shares of that.
const SEARCH_SHARES: (f64, f64) = (0.8, 1.05);
/// A detector keeps dozens of maps, so on a nearly full card no single one is this share of it.
const LARGER_THAN_A_MAP: f64 = 0.1;
/// With this share of it free, a card is not full.
const ROOMY_SHARE: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    NotMemory,
    HostMemory,
    SingleHugeRequest,
    OtherProcess,
    WorkspaceSearch,
    Fragmentation,
    TooLarge,
}

/// The first rule that applies. `None` where the log leaves it open.
pub(super) fn decide(
    fatal: &Fatal,
    phase: Option<Phase>,
    figures: &Figures,
    setup: &Setup,
    is_boundless: bool,
) -> Option<Cause> {
    let is_taken = figures
        .used
        .zip(figures.capacity)
        .is_some_and(|(used, capacity)| used * 2 > capacity);
    let may_search = !setup.clues.is_search_off && may_convolve(fatal, phase);
    Some(match fatal.failure {
        Failure::Host(_) => Cause::HostMemory,
        Failure::Kernel | Failure::TimeLimit | Failure::Other | Failure::Aftermath => {
            Cause::NotMemory
        }
        Failure::Echo | Failure::Vague => return None,
        _ if is_boundless
            || (figures.capacity.is_some() && figures.requested > figures.capacity) =>
        {
            Cause::SingleHugeRequest
        }
        // Windows backs GPU memory with RAM and the paging file, and refuses a request when those run out.
        _ if has_room(figures) && setup.os == Some(Os::Windows) => Cause::HostMemory,
        _ if has_room(figures) => return None,
        _ if is_taken => Cause::OtherProcess,
        _ if may_search && asks_for_what_is_free(figures) == Some(true) => Cause::WorkspaceSearch,
        _ if is_fragmented(figures) == Some(true) => Cause::Fragmentation,
        _ => Cause::TooLarge,
    })
}

/// Whether the card reports plenty of room for the request that was refused, and no cap explains that.
pub(super) fn has_room(figures: &Figures) -> bool {
    let Figures {
        requested: Some(requested),
        free: Some(free),
        capacity: Some(capacity),
        allowed: None,
        ..
    } = *figures
    else {
        return false;
    };
    requested < free.scaled(SEARCH_SHARES.0) && free >= capacity.scaled(ROOMY_SHARE)
}

/// A backward pass does not name its operator.
fn may_convolve(fatal: &Fatal, phase: Option<Phase>) -> bool {
    fatal.traceback.is_empty()
        || phase == Some(Phase::Backward)
        || phase::ends_in_convolution(&fatal.traceback)
}

fn asks_for_what_is_free(figures: &Figures) -> Option<bool> {
    let (requested, free) = (figures.requested?, figures.free?);
    let is_about_free =
        (free.scaled(SEARCH_SHARES.0)..=free.scaled(SEARCH_SHARES.1)).contains(&requested);
    Some(is_about_free && requested >= figures.capacity?.scaled(LARGER_THAN_A_MAP))
}

fn is_fragmented(figures: &Figures) -> Option<bool> {
    let room: Bytes = figures.allowed.or(figures.capacity)?;
    Some(
        figures.idle()?
            >= room
                .scaled(FRAGMENTED_SHARE)
                .max(figures.requested?.scaled(FRAGMENTED_REQUESTS)),
    )
}
