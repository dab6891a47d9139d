//! What the rest of the program knows about MaskAL.

use crate::pattern::Pattern;
use crate::trainers::advice::Advice;
use crate::trainers::detectron2::descriptor::DETECTRON2;
use crate::trainers::logs::{Logs, Precedence};
use crate::trainers::{Language, Trainer};

const SMALLER_NETWORK: &str =
    "Name a smaller backbone in network_config, or lower INPUT.MIN_SIZE_TRAIN.";

static LOG_SIGNS: Pattern = Pattern::new(r"maskal[/\\.]");

pub static MASKAL: Trainer = Trainer {
    id: "maskal",
    name: "MaskAL",
    config_language: Language::Yaml,
    built_on: Some(&DETECTRON2),
    recognise: super::recognise,
    packages: DETECTRON2.packages,
    logs: Logs {
        signs: Some(&LOG_SIGNS),
        // Its logs show all the signs of Detectron2 too.
        precedence: Precedence::First,
        ..Logs::UNKNOWN
    },
    advice: Advice {
        lower_batch: SMALLER_NETWORK,
        at_batch_one: SMALLER_NETWORK,
        ..DETECTRON2.advice
    },
    margin: DETECTRON2.margin,
    ..Trainer::BLANK
};
