//! What a user should know about a run, and what the estimate had to assume.

use super::options::Options;
use super::releases;
use crate::models::yolo::{HeadKind, Retry, Task};
use crate::trainers::yolo::data::{Shapes, known_dataset};
use crate::trainers::{Note, Part, Settings};

pub(super) fn list(settings: &Settings, options: &Options) -> Vec<Note> {
    let mut notes = warnings(options);
    let arguments = &options.arguments;
    let is_default = |key| arguments.value(key).is_none();

    match options.share {
        Some(_) if options.gpus > 1 => {
            notes.push(Note::warning(
                "batch",
                "AutoBatch does not work on several GPUs. This is the default, 16.",
            ));
        }
        Some(share) => {
            let percent = 100.0 * share;
            let text = format!(
                "AutoBatch aims at {percent:.0}% of the card. With no card known, this is the default, 16."
            );
            notes.push(Note::assumption("batch", text));
        }
        None if settings.batch.is_none() && is_default("batch") => {
            notes.push(Note::assumption(
                "batch",
                "No batch is given, so this is the trainer's default, 16.",
            ));
        }
        None => {}
    }
    if options.gpus > 1 {
        let (total, gpus) = (options.total_batch(), options.gpus);
        notes.push(Note::finding(
            "batch",
            format!(
                "{gpus} GPUs share a batch of {total}: {} each.",
                options.batch
            ),
        ));
    }
    if options.asked_side != options.side && settings.input.is_none() {
        let (asked, stride) = (options.asked_side, options.model.stride);
        let text = format!(
            "{asked} is rounded up to {}, a multiple of the stride {stride}.",
            options.side
        );
        notes.push(Note::finding("imgsz", text));
    }
    if options.multi_scale > 0.0 {
        let text = format!(
            "With multi_scale, {} trains at up to {}.",
            options.side, options.largest_input
        );
        notes.push(Note::finding("multi_scale", text));
    }
    if arguments.name != arguments.asked {
        let text = format!(
            "Ultralytics swaps {} for {}, its anchor-free model.",
            arguments.asked, arguments.name
        );
        notes.push(Note::finding("model", text));
    }
    if arguments.found.stands_in && !arguments.asked.is_empty() {
        let text = format!(
            "{} is taken to be the model of {}.",
            arguments.asked,
            options.model.source.path().display()
        );
        notes.push(Note::assumption("model", text));
    }
    if options.model.is_stock && arguments.asked.contains(['/', '\\']) {
        let text = format!(
            "{} is not here, so the stock {} stands in for it.",
            arguments.asked, options.model.name
        );
        notes.push(Note::assumption("model", text));
    }
    notes.extend(rect(settings, options));
    if !options.knows_classes {
        let text = format!(
            "The data file is not here, so these are the model's own {} classes.",
            options.scale.classes
        );
        notes.push(Note::assumption("data", text));
    }
    if arguments
        .text("optimizer")
        .is_none_or(|name| name == "auto")
        && options.release >= releases::AUTO_OPTIMIZER
    {
        let name = options.optimizer;
        notes.push(match options.crowding.images {
            Some(_) => Note::finding("optimizer", format!("For a run of this length, auto means {name}.")),
            None => Note::assumption(
                "optimizer",
                format!("auto goes by the run's length, which is unknown. This is {name}, the hungrier of its two."),
            ),
        });
    }
    if options.has_labels() {
        notes.push(options.crowding.note());
    }
    if options.model.head == HeadKind::Free {
        notes.push(Note::finding("batch", assigner(options)));
    }
    if options.model.task == Task::Segment {
        let text = "The mask loss keeps about ten whole masks for each object, until backward.";
        notes.push(Note::finding("mask_ratio", text));
    }
    if options.part != Some(Part::Train) {
        let (images, size) = (options.validation_batch(), options.validation_input);
        let text = format!(
            "Validation takes {images} images at up to {size}, beside the training state. With val=False it still \
             runs after the last epoch."
        );
        notes.push(Note::finding("val", text));
    }
    if let Some((key, [height, width])) = options.saves_masks.zip(options.detections.saved_at) {
        let text = format!(
            "With {key}, validation draws {} masks an image at 16 times their usual pixels, for image files of up to \
             {width} × {height}. On COCO and LVIS the last validation turns save_json on by itself.",
            options.detections.max_det
        );
        notes.push(Note::finding(key, text));
    }
    if settings.trainer_version.is_none() {
        notes.push(Note::assumption(
            "--trainer-version",
            format!("Ultralytics {}.", options.release),
        ));
    }
    if settings.torch.is_none() {
        notes.push(Note::assumption(
            "--torch",
            format!("PyTorch {}.", options.torch),
        ));
    }
    notes
}

/// What the trainer does with a batch that does not fit.
pub(super) fn halving(options: &Options) -> Option<Note> {
    let halves =
        options.release >= releases::HALVES_BATCH && options.gpus == 1 && options.batch > 1;
    let text = format!(
        "If memory runs out in a training step of the first epoch, Ultralytics goes on with half the batch, {}, and \
         does so up to three times. args.yaml still says {}. In validation or a later epoch the run ends.",
        options.batch / 2,
        options.batch
    );
    halves.then(|| Note::warning("batch", text))
}

fn warnings(options: &Options) -> Vec<Note> {
    let arguments = &options.arguments;
    let mut notes = arguments.notes.clone();
    if options.amp && options.amp_check_fails {
        let text = "Ultralytics turns mixed precision off on this card, whatever amp says, so this is in single precision.";
        notes.push(Note::warning("amp", text));
    }
    let task = options.model.task.name();
    if let Some(asked) = arguments
        .text("task")
        .filter(|&asked| asked != task && arguments.value("nbs").is_none())
    {
        notes.push(Note::warning(
            "task",
            format!("The model is one for {task}, so {asked} is ignored."),
        ));
    }
    notes
}

fn rect(settings: &Settings, options: &Options) -> Option<Note> {
    let is_asked = options.arguments.node().flag_or("rect", false) == Ok(true);
    if !is_asked || options.model.head != HeadKind::Free || settings.input.is_some() {
        return None;
    }
    if options.gpus > 1 {
        return Some(Note::warning(
            "rect",
            "Ultralytics turns rect off on several GPUs, so the batches are square.",
        ));
    }
    let known = known_dataset(
        options.arguments.text("data"),
        options.knows_classes.then_some(options.scale.classes),
    );
    if !Shapes::of(settings, known).train.is_empty() {
        return None;
    }
    let text = "With rect, the shapes of the image files decide the shape of a batch. They are not known here, so \
                square ones are assumed, which is the worst case.";
    Some(Note::assumption("rect", text))
}

fn assigner(options: &Options) -> String {
    let retry = match Retry::with_torch(options.release, options.torch) {
        Retry::Never => "",
        Retry::OnCpu => {
            " If that fails it works on the CPU, slowly, which is counted on only for rare batches."
        }
        Retry::ByImage => " If that fails it goes image by image, so the rest shows as cache.",
    };
    format!(
        "The assigner pads every image's labels to the fullest image's, for the whole batch.{retry}"
    )
}
