//! The models that the trainers ship, known by name. Each is composed from its stages, and written out as a model
//! file for the one reader.

mod draft;
mod elan;
mod residual;
mod ultralytics;

use self::draft::Draft;
use super::names;
use crate::config::Source;
use crate::error::Missing;
use crate::models::yolo::Dialect;

/// A name is the prefix, a size and a suffix.
struct Family {
    dialect: Dialect,
    prefix: &'static str,
    /// Smallest first.
    sizes: &'static [&'static str],
    suffixes: &'static [&'static str],
    describe: fn(&mut Draft, &Name),
}

struct Name {
    family: &'static Family,
    size: &'static str,
    suffix: &'static str,
    /// Whether it names trained weights, and not a model file.
    is_weights: bool,
}

const FIVE: &[&str] = &["n", "s", "m", "l", "x"];
const TRAINING: &[&str] = &["", "_training"];

const fn family(
    prefix: &'static str,
    suffixes: &'static [&'static str],
    describe: fn(&mut Draft, &Name),
) -> Family {
    Family {
        dialect: Dialect::Ultralytics,
        prefix,
        sizes: FIVE,
        suffixes,
        describe,
    }
}

#[rustfmt::skip]
static FAMILIES: [Family; 15] = [
    Family { dialect: Dialect::Yolov5, ..family("yolov5", &["", "6", "-seg"], ultralytics::yolov5) },
    Family { dialect: Dialect::Yolov7, sizes: &["-tiny", "", "x"], ..family("yolov7", TRAINING, elan::yolov7) },
    Family { dialect: Dialect::Yolov7, sizes: &["w6", "e6", "d6", "e6e"], ..family("yolov7-", TRAINING, elan::yolov7_p6) },
    Family { sizes: &["-tiny", "", "-spp"], ..family("yolov3", &["", "u"], residual::yolov3) },
    family("yolov5", &["", "u", "6", "6u", "-p6"], ultralytics::yolov5),
    family("yolov6", &[""], ultralytics::yolov6),
    family("yolov8", &[
        "", "-seg", "-pose", "-obb", "-cls", "-oiv7", "6", "-p2", "-p6", "-seg-p6", "-pose-p6", "-ghost", "-ghost-p2",
        "-ghost-p6", "-rtdetr", "-cls-resnet50", "-cls-resnet101",
    ], ultralytics::yolov8),
    Family { sizes: &["t", "s", "m", "c", "e"], ..family("yolov9", &[""], elan::yolov9) },
    Family { sizes: &["c", "e"], ..family("yolov9", &["-seg"], elan::yolov9) },
    Family { sizes: &["n", "s", "m", "b", "l", "x"], ..family("yolov10", &[""], ultralytics::yolov10) },
    family("yolo11", &["", "-seg", "-pose", "-obb", "-cls", "-cls-resnet18"], ultralytics::yolo11),
    family("yolo12", &["", "-seg", "-pose", "-obb", "-cls"], ultralytics::yolo11),
    family("yolo26", &["", "-seg", "-pose", "-obb", "-cls", "-p2", "-p6"], ultralytics::yolo11),
    Family { sizes: &["l", "x"], ..family("rtdetr-", &[""], residual::rtdetr) },
    Family { sizes: &["resnet50", "resnet101"], ..family("rtdetr-", &[""], residual::rtdetr) },
];

impl Name {
    fn find(path: &str, dialect: Dialect) -> Option<Self> {
        let [_, stem, extension] = names::parts(path);
        let is_weights = extension == ".pt";
        let mut families = FAMILIES.iter().filter(|family| family.dialect == dialect);
        families.find_map(|family| {
            let rest = stem.strip_prefix(family.prefix)?;
            let with_size = |size: &'static str, after_size: &str| {
                let suffix = family
                    .suffixes
                    .iter()
                    .find(|&&suffix| suffix == after_size)?;
                Some(Self {
                    family,
                    size,
                    suffix,
                    is_weights,
                })
            };
            for &size in family.sizes {
                if let Some(name) = rest
                    .strip_prefix(size)
                    .and_then(|after| with_size(size, after))
                {
                    return Some(name);
                }
            }
            // A file that holds all scales has no size in its name, and gives its first scale.
            if dialect == Dialect::Ultralytics && family.sizes == FIVE && !is_weights {
                return with_size("n", rest);
            }
            None
        })
    }

    fn has(&self, word: &str) -> bool {
        self.suffix.contains(word)
    }

    /// The word of its suffix that chooses the head or the classes.
    fn task(&self) -> Option<&'static str> {
        let words = ["cls", "seg", "pose", "obb", "rtdetr", "oiv7"];
        words.into_iter().find(|word| self.has(word))
    }

    /// The finest level of its pyramid. Level `n` has a stride of 2ⁿ.
    fn bottom(&self) -> usize {
        if self.has("p2") { 2 } else { 3 }
    }

    /// The coarsest level.
    fn top(&self) -> usize {
        if self.has("6") { 6 } else { 5 }
    }

    /// `check_yolov5u_filename`: for these names, Ultralytics fetches its own anchor-free weights, which end in `u`.
    fn is_renamed(&self) -> bool {
        self.family.dialect == Dialect::Ultralytics
            && matches!(self.family.prefix, "yolov3" | "yolov5")
            && self.is_weights
            && !self.has("u")
            && !self.has("-")
    }
}

/// The same model in every size, smallest first, written as `path` is. Empty if it is no stock model.
pub fn siblings(path: &str, dialect: Dialect) -> Vec<String> {
    let Some(name) = Name::find(path, dialect) else {
        return Vec::new();
    };
    let [folder, _, extension] = names::parts(path);
    let sibling = |size: &&str| {
        // YOLOv7-tiny has one set of weights for all uses.
        let suffix = if dialect == Dialect::Yolov7 && *size == "-tiny" {
            ""
        } else {
            name.suffix
        };
        format!("{folder}{}{size}{suffix}{extension}", name.family.prefix)
    };
    name.family.sizes.iter().map(sibling).collect()
}

/// Whose model a name alone means. Ultralytics calls its anchor-free YOLOv5 `yolov5su`.
pub fn dialect_by_name(name: &str) -> Dialect {
    match names::stem(name) {
        stem if stem.starts_with("yolov7") => Dialect::Yolov7,
        stem if stem.starts_with("yolov5") && !stem.ends_with('u') => Dialect::Yolov5,
        _ => Dialect::Ultralytics,
    }
}

/// A stock model as a model file, which no disk holds.
pub fn stock_file(path: &str, dialect: Dialect) -> Option<Source> {
    let name = Name::find(path, dialect)?;
    let mut draft = Draft::default();
    (name.family.describe)(&mut draft, &name);
    let stem = names::stem(path);
    let mark = if name.is_renamed() { "u" } else { "" };
    Some(Source::new(format!("{stem}{mark}.yaml"), draft.text()))
}

/// The question which model is meant, with every size of these models as its choices.
pub fn one_of(stems: impl IntoIterator<Item = impl AsRef<str>>) -> Missing {
    let family = |stem: &str| siblings(&format!("{stem}.pt"), dialect_by_name(stem));
    Missing::Model(
        stems
            .into_iter()
            .map(|stem| family(stem.as_ref()))
            .filter(|sizes| !sizes.is_empty())
            .collect(),
    )
}
