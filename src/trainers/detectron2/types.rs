//! The types of Detectron2's keys, for records that have lost them.

use super::defaults::defaults;
use crate::config::Data;

/// Whether yacs wants a number with a decimal point under this dotted key.
pub fn takes_float(key: &str) -> bool {
    defaults().is_ok_and(|defaults| {
        defaults
            .at(key)
            .is_some_and(|value| matches!(value.data, Data::Float(_)))
    })
}
