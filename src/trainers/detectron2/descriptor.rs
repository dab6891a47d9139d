//! What the rest of the program knows about Detectron2.

use crate::call::Launchers;
use crate::python::{Function, Gives, Library};
use crate::trainers::{Language, MeasuredMargin, Trainer};

const ID: &str = "detectron2";

pub static DETECTRON2: Trainer = Trainer {
    id: ID,
    name: "Detectron2",
    config_language: Language::Yaml,
    recognise: super::recognise,
    take: super::take,
    launchers: Launchers {
        library: Some(LIBRARY),
        ..Launchers::NONE
    },
    packages: &["detectron2"],
    release_package: Some("detectron2"),
    run_records: &["config.yaml"],
    other_records: &["last_checkpoint"],
    marks_run: super::output::marks_run,
    logs: super::logs::LOGS,
    advice: super::logs::ADVICE,
    margin: MeasuredMargin::new(7, 21),
    ..Trainer::BLANK
};

const LIBRARY: Library = Library {
    name: ID,
    model_classes: &[],
    functions: &[
        Function::new("", "get_cfg", Gives::DefaultConfig),
        Function::new("model_zoo", "get_config", Gives::ConfigUnder("configs/")),
        Function::new("", "get_config_file", Gives::PathUnder("configs/")),
        Function::new("", "get_checkpoint_url", Gives::PathUnder("detectron2://")),
    ],
};
