//! Which cards a run's `device` means, after `select_device` in `utils/torch_utils.py`.

use super::arguments::Arguments;
use super::options::Options;
use super::{Ultralytics, releases};
use crate::call::{VISIBLE_DEVICES, device_numbers};
use crate::device::Numbering;
use crate::trainers::Settings;

pub(super) fn asked(project: &Ultralytics, settings: &Settings) -> (Vec<usize>, Numbering) {
    let Ok(arguments) = Arguments::gather(project, settings) else {
        return Default::default();
    };
    let prefix = device_numbers(arguments.node().value(), VISIBLE_DEVICES);
    let Some(chosen) = device_numbers(arguments.node().value(), "device") else {
        return (prefix.unwrap_or_default(), Numbering::All);
    };
    let options = Options::resolve(project, settings);
    if options.is_ok_and(|options| options.release < releases::KEEPS_VISIBLE_DEVICES) {
        return (chosen, Numbering::All);
    }
    match prefix {
        Some(visible) => (
            chosen
                .iter()
                .filter_map(|&number| visible.get(number).copied())
                .collect(),
            Numbering::All,
        ),
        None => (chosen, Numbering::Visible),
    }
}
