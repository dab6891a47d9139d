//! What the rest of the program knows about visualDet3D.

use crate::pattern::Pattern;
use crate::trainers::advice::{Advice, Ram, Validation};
use crate::trainers::logs::{Logs, Precedence};
use crate::trainers::{Language, Trainer};

static LOG_SIGNS: Pattern = Pattern::new(r"visualdet3d[/\\]");

pub static VISUALDET3D: Trainer = Trainer {
    id: "visualdet3d",
    name: "visualDet3D",
    config_language: Language::Python,
    config_extensions: &["py"],
    recognise: super::recognise,
    logs: Logs {
        signs: Some(&LOG_SIGNS),
        precedence: Precedence::First,
        ..Logs::UNKNOWN
    },
    advice: Advice {
        ram: Ram::Workers,
        validation: Validation::ONE_IMAGE_BY_DEFAULT,
        ..Advice::GENERAL
    },
    ..Trainer::BLANK
};
