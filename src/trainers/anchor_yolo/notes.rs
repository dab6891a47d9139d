//! What a user should know about a run, and what the estimate had to assume.

use super::hyp::Origin;
use super::identify::text;
use super::options::Options;
use super::release::Release;
use super::{AnchorYolo, Form};
use crate::call::Arguments;
use crate::models::yolo::HeadKind;
use crate::paths::file_name;
use crate::trainers::common::allocator::allocator_notes;
use crate::trainers::common::own_code;
use crate::trainers::{Note, Part, Settings, Size};

pub(super) fn list(project: &AnchorYolo, settings: &Settings, options: &Options) -> Vec<Note> {
    let mut notes = Vec::new();
    on_arguments(project, options, &mut notes);
    on_batch_and_size(project, settings, options, &mut notes);
    on_loss(project, options, &mut notes);
    on_software(project, settings, options, &mut notes);
    notes
}

fn on_arguments(project: &AnchorYolo, options: &Options, notes: &mut Vec<Note>) {
    let (values, model) = (&options.values, options.model);
    if let Form::Command(arguments, script) = &project.form {
        notes.extend(on_unknown_arguments(arguments, script));
        notes.extend(allocator_notes(arguments.call()));
        // `cd segment` hides the folder.
        if !script.ends_with(project.script()) && model.head != HeadKind::Segment {
            let text = format!(
                "The estimate is for {}, which this model's training head needs.",
                project.script()
            );
            notes.push(Note::warning("--cfg", text));
        }
    }
    if let Some(file) = &project.resumed {
        let text = format!(
            "A resumed run ignores the other flags. Its settings are from {}.",
            file.path().display()
        );
        notes.push(Note::finding("--resume", text));
    }
    if matches!(project.form, Form::Command(..) | Form::Saved(_)) {
        let (cfg, weights) = (text(values, "cfg"), text(values, "weights"));
        let origin = match model.is_stock {
            true => format!("The model is the stock {}, going by its name.", model.name),
            false => format!("The model is from {}.", model.source.path().display()),
        };
        notes.push(match (cfg, weights) {
            (Some(_), Some(weights)) => Note::finding(
                "--cfg",
                format!(
                    "{origin} {} only fills the layers that match.",
                    file_name(weights)
                ),
            ),
            (None, None) if model.is_stock => Note::assumption(
                "--weights",
                "No model is named, so it is YOLOv5's default, yolov5s.",
            ),
            _ => Note::finding(if cfg.is_some() { "--cfg" } else { "--weights" }, origin),
        });
    }
    let classes = options.scale.classes;
    if !options.knows_classes {
        let text = format!(
            "{classes} classes, going by the model or the data file's name. Give that file too."
        );
        notes.push(Note::assumption("nc", text));
    } else if let Some((file, _)) = project
        .data
        .as_ref()
        .filter(|(_, data)| data.classes == classes)
    {
        notes.push(Note::finding(
            "--data",
            format!("{classes} classes, as in {}.", file.path().display()),
        ));
    }
    let path = project.hyp.text.path().display();
    notes.push(match &project.hyp.origin {
        Origin::File => Note::finding("--hyp", format!("Hyperparameters are from {path}.")),
        Origin::Recorded => {
            Note::finding("--hyp", "Hyperparameters are those that the run recorded.")
        }
        Origin::Stock => Note::assumption(
            "--hyp",
            format!("The values of {path}. Add your own file to use it."),
        ),
        Origin::Missing(name) => {
            let text =
                format!("{name} was not found, so the values of {path} stand in. Give it too.");
            Note::unread(
                "--hyp",
                text,
                project
                    .values
                    .at("hyp")
                    .and_then(|name| name.origin.place()),
            )
        }
    });
}

/// argparse stops at a flag that it does not know, but `train.run` takes any keyword.
fn on_unknown_arguments(arguments: &Arguments, script: &str) -> Vec<Note> {
    if arguments.call().is_command() {
        return own_code::unknown_words(arguments, &arguments.unknown, script);
    }
    let ignored = |key: &String| {
        Note::warning(
            key,
            format!("{script} has no `{key}`, and ignores that keyword."),
        )
    };
    arguments.unknown.iter().map(ignored).collect()
}

/// Without the shapes of the files, the largest batch is not known.
fn on_rect(settings: &Settings, largest: Size) -> Note {
    let knows_shapes = settings
        .labels
        .as_ref()
        .is_some_and(|labels| !labels.train.shapes.is_empty());
    if knows_shapes || settings.input.is_some() {
        let text =
            format!("Batches take their images' shape, up to {largest}, and have no mosaics.");
        return Note::finding("rect", text);
    }
    if largest.width != largest.height {
        let text = format!(
            "With --rect the shapes of the files decide. Going by the dataset's name, batches are up to {largest}."
        );
        return Note::assumption("rect", text);
    }
    let text = format!(
        "With --rect the shapes of the files decide the size of a batch, and they are not known. Square files are the \
         worst case, so {largest} is assumed. Wide or tall files need less: name them with --dataset."
    );
    Note::assumption("rect", text)
}

fn on_batch_and_size(
    project: &AnchorYolo,
    settings: &Settings,
    options: &Options,
    notes: &mut Vec<Note>,
) {
    let (size, key) = (options.size, project.size_key());
    let flag = if key == "imgsz" {
        "--imgsz"
    } else {
        "--img-size"
    };
    let is_given = |key: &str, ends: &[&str]| {
        project.values.at(key).is_some()
            || settings
                .set
                .keys()
                .any(|key| ends.contains(&&*super::flags::key_of(key)))
    };
    let is_on = |key| options.values.node().flag_or(key, false) == Ok(true);
    if options.is_automatic {
        let text = format!(
            "AutoBatch chooses by the card, and none is known. This is its fallback, {}.",
            options.batch
        );
        notes.push(Note::assumption("--batch-size", text));
    } else if settings.batch.is_none() && !is_given("batch_size", &["batch_size"]) {
        let text = format!(
            "No batch is given. This is the trainer's default, {}.",
            options.total_batch()
        );
        notes.push(Note::assumption("--batch-size", text));
    }
    let in_file = project
        .values
        .node()
        .find(key)
        .ok()
        .flatten()
        .and_then(|node| node.one_or_many().first()?.as_whole().ok());
    let in_file = in_file.filter(|_| options.values.at(key) == project.values.at(key));
    match settings
        .input
        .or(settings.size)
        .or(in_file.map(|side| Size::square(side as u32)))
    {
        None if !is_given(key, &["img_size", "imgsz", "img"]) => {
            let text = format!(
                "No image size is given. This is the trainer's default, {}.",
                size.width
            );
            notes.push(Note::assumption(flag, text));
        }
        Some(asked) if asked != size => {
            let text = format!(
                "{asked} is rounded up to {size}, a multiple of the stride {}.",
                options.stride
            );
            notes.push(Note::finding(flag, text));
        }
        _ => {}
    }
    let largest = options.largest_input();
    if options.multi_scale {
        notes.push(Note::finding(
            "--multi-scale",
            format!(
                "With --multi-scale, {} trains at up to {largest}.",
                size.width
            ),
        ));
    }
    if options.quad {
        let text = format!(
            "Every four images become one, so the model gets {} at {largest}.",
            options.batch / 4
        );
        notes.push(Note::finding("--quad", text));
    }
    if is_on("rect") {
        notes.push(on_rect(settings, largest));
    }
    if options.part != Some(Part::Train) {
        let (images, size) = (options.validation_batch(), options.test_input);
        let when = if is_on("noval") || is_on("notest") {
            " It still runs after the last epoch."
        } else {
            ""
        };
        let text = format!(
            "Validation takes {images} images at up to {size}, beside the training state.{when}"
        );
        notes.push(Note::finding(flag, text));
    }

    if options.replicas > 1 {
        let text = "Without torch.distributed.run one process drives these GPUs. The estimate is for the first, which \
                    holds the whole batch's images and loss, and validates alone.";
        notes.push(Note::warning("--device", text));
    } else if options.gpus > 1
        && settings.gpus.is_none()
        && !project.has_adam_switch()
        && !matches!(project.form, Form::Command(..))
    {
        let text = format!(
            "{} GPUs with a process each. YOLOv5 does not record how it was launched.",
            options.gpus
        );
        notes.push(Note::assumption("--device", text));
    }
    if let Some(device) =
        text(&options.values, "device").filter(|device| ["cpu", "mps"].contains(device))
    {
        notes.push(Note::warning(
            "--device",
            format!("This run is on {device}. The estimate is for a CUDA GPU."),
        ));
    }
    if is_on("sync_bn") {
        notes.push(Note::finding(
            "--sync-bn",
            "It keeps the same maps as plain batch norm, so it costs only time.",
        ));
    }
}

fn on_loss(project: &AnchorYolo, options: &Options, notes: &mut Vec<Note>) {
    if options.model.head == HeadKind::IAuxDetect {
        let text = "Auxiliary heads need train_aux.py, which assigns labels twice, by OTA whatever loss_ota says.";
        let is_ignored = options
            .hyp
            .get("loss_ota")
            .copied()
            .or(project.hyp.number("loss_ota"))
            == Some(0.0);
        notes.push(if is_ignored {
            Note::warning("loss_ota", text)
        } else {
            Note::finding("loss_ota", text)
        });
    } else if options.ota {
        let text = "The OTA loss grows with the square of one image's objects, times the classes. A smaller batch \
                    does not shrink it; loss_ota: 0 in the hyp file removes it.";
        notes.push(Note::finding("loss_ota", text));
    } else if options.masks.is_some() {
        let text = "The mask loss of segment/train.py keeps a mask for each anchor that an object matches, so it \
                    grows with the batch's objects. --mask-ratio does not shrink those.";
        notes.push(Note::finding("--mask-ratio", text));
    }
    notes.push(options.crowding.note());
}

fn on_software(
    project: &AnchorYolo,
    settings: &Settings,
    options: &Options,
    notes: &mut Vec<Note>,
) {
    let name = if options.variant.forked_from.is_some() {
        options.variant.descriptor.name
    } else {
        "This release of YOLOv5"
    };
    if !options.amp && !options.release.checks_amp {
        let text =
            format!("{name} always trains in mixed precision. Only editing its code stops that.");
        notes.push(Note::warning("--no-amp", text));
    } else if options.release.checks_amp && settings.amp.is_none() {
        let text = "The AMP check at the start passes. Where it fails, training takes nearly twice the memory.";
        notes.push(Note::assumption("--amp", text));
    }
    let searches = format!(
        "{name} turns cudnn.benchmark on, so each new shape, such as an epoch's short last batch, borrows up to all \
         free memory for a search."
    );
    if options.runtime().search_can_fail() {
        let remedy = format!(
            "Before PyTorch 2.0 that request can fail and end a run that fits. {}, or choose a batch that divides the \
             image count.",
            project.variant().benchmark_cure
        );
        notes.push(Note::warning(
            "cudnn.benchmark",
            format!("{searches} {remedy}"),
        ));
    } else if options.benchmark {
        let text = format!("{searches} PyTorch 2 asks for less when refused, so it is harmless.");
        notes.push(Note::finding("cudnn.benchmark", text));
    }
    if options.variant.forked_from.is_none() && settings.trainer_version.is_none() {
        let text = match options.release {
            Release::NEWEST => "YOLOv5 v7.0 or later.".into(),
            early => format!(
                "YOLOv5 from about {}, going by the keys of this run.",
                early.name
            ),
        };
        notes.push(Note::assumption("--trainer-version", text));
    }
    if settings.torch.is_none() {
        let text = format!(
            "PyTorch {}. Releases before 2.0 need about 1 GiB more for their kernels.",
            options.torch
        );
        notes.push(Note::assumption("--torch", text));
    }
}
