//! The cause in plain words, and the one thing to do about it.

use super::fatal::Fatal;
use super::pattern::Pattern;
use super::signatures::{Failure, Host};
use super::{Cause, Diagnosis, Figures, Recovery, Setup, cause, phase};
use crate::bytes::Bytes;
use crate::device::Os;
use crate::timeline::Phase;
use crate::version::TorchVersion;

/// A batch of 128 images of 1280 × 1280 in single precision is under a third of this.
const LARGER_THAN_A_BATCH: Bytes = Bytes::gib(8);
const GROWS_WITH_OBJECTS: &str =
    "The loss grows with the number of objects, so one crowded image can fill the card.";

static ASSIGNER: Pattern = Pattern::new(
    r"assigner|matcher|pairwise_iou|[/\\]tal\.py|(get|build)_targets|label_and_sample",
);

/// The summary, without its full stop, and the advice.
pub(super) fn word(fatal: &Fatal, diagnosis: &Diagnosis) -> (String, String) {
    let (summary, advice) = match diagnosis.survived {
        Some(recovery) => survival(recovery, &diagnosis.setup),
        None => of_crash(fatal, diagnosis),
    };
    if !diagnosis.setup.clues.is_amd {
        return (summary, advice);
    }
    let for_amd = [
        ("nvidia-smi", "rocm-smi"),
        ("CUDA_VISIBLE", "HIP_VISIBLE"),
        ("CUDA_ALLOC", "HIP_ALLOC"),
    ];
    (
        summary,
        for_amd
            .iter()
            .fold(advice, |advice, (nvidia, amd)| advice.replace(nvidia, amd)),
    )
}

fn of_crash(fatal: &Fatal, diagnosis: &Diagnosis) -> (String, String) {
    let Diagnosis {
        cause,
        figures,
        setup,
        ..
    } = diagnosis;
    let when = diagnosis
        .phase
        .map_or(String::new(), |phase| format!(" {}", during(phase)));
    let request = figures
        .requested
        .map_or("more memory than any card has".into(), |size| {
            size.to_string()
        });
    let card = figures
        .capacity
        .map_or("the card".into(), |size| format!("the card's {size}"));
    match (fatal.failure, cause) {
        (Failure::Host(host), _) => {
            let (summary, advice) = on_host(host, diagnosis);
            (format!("This is not GPU memory: {summary}"), advice)
        }
        (Failure::Refused, _) if cause::has_room(figures) => with_room(diagnosis, &request),
        (_, Some(Cause::SingleHugeRequest)) => {
            let beyond = if figures.requested.is_some() { format!(", more than {card}") } else { String::new() };
            (format!("A single tensor asked for {request}{when}{beyond}"), huge_request(fatal, diagnosis))
        }
        (_, Some(Cause::OtherProcess)) => (
            format!("Another program holds the card: {} of {card}", figures.used.unwrap_or_default()),
            "Find it with nvidia-smi and stop it, or pick another card with CUDA_VISIBLE_DEVICES. It is often an \
             earlier run or a notebook's kernel. A smaller batch will not help much while it is there."
                .into(),
        ),
        (_, Some(Cause::WorkspaceSearch)) => (
            format!("cuDNN's search for the fastest convolution asked for {request}{when}, about all that was free"),
            "Set torch.backends.cudnn.benchmark = False. It searches again at every new shape, such as the short \
             last batch of an epoch. A smaller batch will not help: it only moves the edge."
                .into(),
        ),
        (_, Some(Cause::Fragmentation)) => (
            format!(
                "Memory is fragmented: PyTorch held {} unused{when}, but no piece of {request}",
                figures.idle().unwrap_or_default()
            ),
            defragment(setup),
        ),
        (_, Some(Cause::TooLarge)) => too_large(fatal, diagnosis, &when),
        (Failure::Kernel, _) if setup.framework == Some("darknet") => (
            "This is not a lack of memory: a GPU kernel met a bad index or value".into(),
            "Check that the labels' classes, `classes` and `filters` agree, then run with -cuda_debug_sync to find \
             the true layer."
                .into(),
        ),
        (Failure::Kernel, _) => (
            "This is not a lack of memory: a GPU kernel met a bad index or value".into(),
            "Check that every class index in the labels is under the class count, then run with \
             CUDA_LAUNCH_BLOCKING=1 to find the true line. A smaller batch will not help."
                .into(),
        ),
        (Failure::TimeLimit, _) => (
            "This is not a lack of memory: the scheduler ended the job".into(),
            "Ask for more time, and resume from the last checkpoint.".into(),
        ),
        (Failure::Vague, _) if setup.clues.is_wsl => (
            "The cause is uncertain: under WSL2 this error can mean no pinned memory, or none on the card".into(),
            "Set pin_memory=False in the data loader. If it fails again, try a smaller batch.".into(),
        ),
        (Failure::Vague, _) => (
            "The cause is uncertain: CUDA gives this error for a full card, but also for faults of the driver".into(),
            "Run again with CUDA_LAUNCH_BLOCKING=1 (and NCCL_DEBUG=WARN on several GPUs) while watching nvidia-smi. \
             If the card fills, use a smaller batch."
                .into(),
        ),
        (Failure::Echo, _) => (
            "The cause is uncertain: the log says only that a process died".into(),
            "Give the whole log, with standard error. The real error stands above this one.".into(),
        ),
        _ => (
            "This is not a lack of memory: the run ended on another error".into(),
            "Deal with the error itself. A smaller batch will not help.".into(),
        ),
    }
}

/// Ends a clause: "it died {during}".
pub fn during(phase: Phase) -> &'static str {
    match phase {
        Phase::Startup => "at start-up",
        Phase::Forward => "in the forward pass",
        Phase::Loss => "in the loss",
        Phase::Backward => "in the backward pass",
        Phase::Step => "in the optimizer's step",
        Phase::Eval => "in evaluation",
    }
}

fn survival(recovery: Recovery, setup: &Setup) -> (String, String) {
    let too_large = "The run is too large for the card, and survived by";
    match recovery {
        Recovery::HalvingBatch { from, to } => (
            format!("{too_large} lowering its batch from {from} to {to}"),
            format!(
                "Set batch={to}, which is what it trains with, or a batch under {from} that the estimate says fits. \
                 Ultralytics retries only in the first epoch, so a more crowded batch can still end the run later."
            ),
        ),
        Recovery::AssigningOnCpu => {
            (format!("{too_large} matching objects to anchors on the CPU, which is why it is slow"), crowded(setup))
        }
        Recovery::AssigningByImage => {
            (format!("{too_large} matching objects to anchors one image at a time, which is slower"), crowded(setup))
        }
        Recovery::RetryingOnCpu => (
            format!("{too_large} repeating an operation on the CPU, which is slow"),
            "Lower the image size, or tile the most crowded images. If the warning is rare, it costs little.".into(),
        ),
    }
}

/// The card refused a request for which it reports room.
fn with_room(Diagnosis { figures, setup, .. }: &Diagnosis, request: &str) -> (String, String) {
    let refused = format!(
        "{request} was refused with {} of the card free",
        figures.free.unwrap_or_default()
    );
    let on_linux = "another program may have held the card for a moment, or a limit such as ulimit -v may apply";
    match setup.os {
        Some(Os::Windows) => (
            format!(
                "This is not a full card: {refused}, as happens when Windows runs out of RAM and paging file"
            ),
            format!(
                "{} Or enlarge the paging file, which backs GPU memory too.",
                less_ram(setup)
            ),
        ),
        Some(Os::Linux) => (
            format!("The cause is uncertain: {refused}"),
            format!("Run again while watching nvidia-smi: {on_linux}."),
        ),
        None => (
            format!("The cause is uncertain: {refused}"),
            format!(
                "On Windows, use fewer data-loader workers or enlarge the paging file. Elsewhere, {on_linux}."
            ),
        ),
    }
}

fn on_host(host: Host, Diagnosis { figures, setup, .. }: &Diagnosis) -> (String, String) {
    let has_workers = !setup.clues.has_no_workers;
    let (summary, advice) = match host {
        Host::Refused if let Some(request) = figures.requested => {
            let advice = if request >= LARGER_THAN_A_BATCH {
                "Find the array in the traceback's last frame, and make it smaller: it grows with the image size and \
                 the number of objects or detections. Fewer workers will not make it fit."
                    .into()
            } else {
                less_ram(setup)
            };
            return (format!("the computer refused {request} of RAM"), advice);
        }
        Host::Refused => ("the computer ran out of RAM", less_ram(setup)),
        Host::Killed | Host::RankKilled => {
            ("the system killed a process, as it does when RAM runs out", less_ram(setup))
        }
        Host::WorkerGone => (
            "a data-loader worker died, most often for lack of RAM",
            "Run once with 0 workers. If that works, keep fewer workers; if not, it shows the worker's own error."
                .into(),
        ),
        Host::Shared => (
            "the data loader ran out of shared memory (/dev/shm)",
            "In a container, start it with --ipc=host or --shm-size=8g. Otherwise use fewer workers.".into(),
        ),
        Host::Commit if has_workers => (
            "Windows ran out of RAM and paging file, since every worker loads CUDA's libraries again",
            "Use fewer data-loader workers, or enlarge the paging file.".into(),
        ),
        Host::Commit => {
            ("Windows ran out of RAM and paging file", "Enlarge the paging file, or close other programs.".into())
        }
        Host::Pinned if setup.framework == Some("darknet") => ("the system refused to pin more RAM", less_ram(setup)),
        Host::Pinned if setup.clues.is_wsl => (
            "the system refused to pin more RAM, which WSL2 limits tightly",
            "Set pin_memory=False in the data loader.".into(),
        ),
        Host::Pinned => ("the system refused to pin more RAM", "Set pin_memory=False in the data loader.".into()),
    };
    (summary.into(), advice)
}

fn less_ram(setup: &Setup) -> String {
    let may_cache = !setup.clues.is_cache_off
        && matches!(
            setup.framework,
            None | Some("ultralytics" | "yolov5" | "yolov7")
        );
    let remedy = match (setup.clues.has_no_workers, may_cache) {
        _ if setup.framework == Some("darknet") => "Lower batch, width and height in the cfg",
        (false, true) => "Use fewer data-loader workers and do not cache images in RAM",
        (false, false) => "Use fewer data-loader workers",
        (true, true) => "Do not cache images in RAM",
        (true, false) => "Close other programs",
    };
    format!("{remedy}, or give the job more RAM or swap.")
}

fn huge_request(fatal: &Fatal, diagnosis: &Diagnosis) -> String {
    let Diagnosis {
        phase,
        figures,
        setup,
        ..
    } = diagnosis;
    let keys = match setup.framework {
        Some("detectron2" | "maskal") => {
            "raise the score threshold (SCORE_THRESH_TEST) or lower TEST.DETECTIONS_PER_IMAGE"
        }
        Some("ultralytics") => "raise the score threshold (conf) or lower max_det",
        Some("yolov5" | "yolov7") => "raise the score threshold (conf_thres)",
        Some("mmdet") => "raise the score threshold (score_thr) or lower nms_pre",
        _ => "raise the score threshold (score_thr, conf) or lower nms_pre",
    };
    let candidates = format!("keep fewer candidates: {keys}. A higher threshold can lower AP.");
    // Even one image's share of the tensor is too much.
    let share = figures
        .capacity
        .zip(setup.batch)
        .map(|(capacity, batch)| capacity * batch.into());
    let is_beyond_batch = share.is_some() && figures.requested > share;
    match phase {
        Some(Phase::Eval) if phase::ends_in_convolution(&fatal.traceback) => {
            in_evaluation(fatal, setup).into()
        }
        Some(Phase::Eval) if validates_by_training_batch(setup) => {
            format!("In evaluation, {candidates}")
        }
        Some(Phase::Eval) => {
            format!("A smaller training batch will not help. In evaluation, {candidates}")
        }
        Some(Phase::Loss) => in_assigner(fatal, setup).unwrap_or_else(|| crowded(setup)),
        None => format!(
            "A smaller batch is unlikely to help: such a tensor grows with the number of candidates, objects or \
             classes. If it happened in evaluation, {candidates}"
        ),
        _ if is_beyond_batch => {
            "A smaller batch will not help. Check the input size and the layers' widths.".into()
        }
        _ => {
            "Check the input size, the batch and the layers' widths: one of them is far too large."
                .into()
        }
    }
}

/// The cure for the step that matches objects to anchors, if the run died in it.
fn in_assigner(fatal: &Fatal, setup: &Setup) -> Option<String> {
    let traceback = &fatal.traceback;
    let is_plain_loss = setup.clues.is_ota_off || traceback.contains("compute_loss(");
    let remedy = match setup.framework {
        Some("yolov7") if !is_plain_loss => "Set loss_ota: 0 in the hyp file",
        // No other assigner has that key.
        Some("mmdet") if traceback.contains("max_iou_assigner") => {
            "Set gpu_assign_thr in the assigner, which moves crowded images to the CPU"
        }
        _ => return ASSIGNER.is_in(traceback).then(|| crowded(setup)),
    };
    Some(format!("{remedy}. {GROWS_WITH_OBJECTS}"))
}

fn crowded(setup: &Setup) -> String {
    let remedy = if setup.batch_per_gpu == Some(1) {
        "Lower the image size"
    } else {
        "Lower the batch"
    };
    format!("{remedy}, or tile the most crowded images. {GROWS_WITH_OBJECTS}")
}

fn defragment(setup: &Setup) -> String {
    // Expandable segments came with 2.1, and are not built on Windows.
    let is_old = setup
        .torch
        .or(setup.torch_at_most)
        .is_some_and(|release| release < TorchVersion(2, 1));
    let is_windows = setup.os == Some(Os::Windows) && !setup.clues.is_wsl;
    let option = if is_old || is_windows {
        "max_split_size_mb:128"
    } else {
        "expandable_segments:True"
    };
    format!(
        "Set PYTORCH_CUDA_ALLOC_CONF={option} before starting. Inputs of one size also fragment less."
    )
}

fn too_large(fatal: &Fatal, diagnosis: &Diagnosis, when: &str) -> (String, String) {
    let Diagnosis { figures, setup, .. } = diagnosis;
    let Figures {
        requested,
        capacity,
        allocated,
        allowed,
        ..
    } = *figures;
    let is_starved = fatal.failure == Failure::Starved;
    let refused = match (requested, allocated) {
        (Some(requested), Some(allocated)) => {
            format!(": {requested} was refused{when} with {allocated} in use")
        }
        (Some(requested), None) => format!(": {requested} was refused{when}"),
        (None, _) if is_starved => {
            format!(": a CUDA library failed{when}, as it does on a full card")
        }
        (None, _) => format!(": memory ran out{when}"),
    };
    if let Some(allowed) = allowed {
        let advice = "Raise or remove the per-process memory fraction (torch.cuda.set_per_process_memory_fraction). \
                      That cap is the limit here, not the card.";
        return (
            format!("The run is too large for the {allowed} that it is allowed{refused}"),
            advice.into(),
        );
    }
    let card = capacity.map_or("the card".into(), |size| format!("this {size} card"));
    let mut advice = shrink(fatal, diagnosis);
    if is_starved {
        advice += " This error is not proof: if a tiny run fails too, check that CUDA, cuDNN and the driver match.";
    }
    if setup.os == Some(Os::Windows)
        && requested.is_some_and(|requested| Some(requested * 2) < figures.free)
    {
        advice += " The card reports room for the request, so look at RAM too: Windows backs GPU memory with it and \
                   with the paging file.";
    }
    if let Some(used) = figures.used.filter(|&used| Some(used * 10) > capacity) {
        advice += &format!(" Other programs hold {used}, which closing them would free.");
    }
    if setup.clues.is_resized
        && let Some(size) = setup.input_size
    {
        advice += &format!(
            " With random=1 the network had been resized to {size}; random=0 keeps it at the cfg's size."
        );
    }
    let verb = if is_starved { "is probably" } else { "is" };
    (
        format!("The run {verb} too large for {card}{refused}"),
        advice,
    )
}

fn shrink(
    fatal: &Fatal,
    Diagnosis {
        phase,
        figures,
        setup,
        ..
    }: &Diagnosis,
) -> String {
    let is_one_image = setup.batch_per_gpu == Some(1);
    let fills_card_itself =
        figures.capacity.is_some() && figures.reserved.map(|own| own * 2) > figures.capacity;
    let advice = match (setup.framework, phase) {
        (Some("darknet"), _) if setup.batch == Some(1) => {
            "Lower width and height. Each pass already takes one image, so more subdivisions will not help."
        }
        (Some("darknet"), _) => {
            "Raise subdivisions in the cfg, which keeps the batch and takes fewer images a pass."
        }
        (_, Some(Phase::Eval)) => in_evaluation(fatal, setup),
        (_, Some(Phase::Loss)) if let Some(advice) = in_assigner(fatal, setup) => return advice,
        (_, Some(Phase::Startup)) if fatal.traceback.contains("autobatch") => {
            "Give the batch as a number, since it was AutoBatch's trial that ran out."
        }
        (_, Some(Phase::Startup)) if fills_card_itself => {
            "Use a smaller model: the run filled the card before its first step. In a notebook, restart the kernel, \
             which may still hold an earlier run."
        }
        (_, Some(Phase::Startup)) => {
            "Check with nvidia-smi that the card is free, since no step had run yet. If it is, use a smaller model."
        }
        (_, Some(Phase::Step)) if setup.clues.uses_sgd => {
            "Use a smaller model. The batch hardly changes this step."
        }
        (_, Some(Phase::Step)) => {
            "Use a smaller model, or SGD in place of Adam. The batch hardly changes this step."
        }
        (Some("maskal"), _) => {
            "Name a smaller backbone in network_config, or lower INPUT.MIN_SIZE_TRAIN."
        }
        _ if is_one_image => {
            "Lower the image size or use a smaller backbone: the batch is already 1."
        }
        (Some("detectron2"), _) => {
            "Lower SOLVER.IMS_PER_BATCH or, if it is already 1, INPUT.MIN_SIZE_TRAIN."
        }
        _ => "Lower the batch or, if it is already 1, the image size.",
    };
    advice.into()
}

fn validates_by_training_batch(setup: &Setup) -> bool {
    matches!(setup.framework, Some("ultralytics" | "yolov5" | "yolov7"))
}

fn in_evaluation(fatal: &Fatal, setup: &Setup) -> &'static str {
    match setup.framework {
        Some("detectron2" | "maskal") => {
            "Lower INPUT.MIN_SIZE_TEST and MAX_SIZE_TEST, or TEST.DETECTIONS_PER_IMAGE. Evaluation already takes one \
             image at a time."
        }
        Some("mmdet" | "visualdet3d") => {
            "Lower the image size of validation, or keep fewer detections. Validation takes one image at a time, \
             unless the config says otherwise."
        }
        _ if !validates_by_training_batch(setup) => {
            "Lower the batch or the image size of validation. Training is not what ran out."
        }
        _ if setup.batch_per_gpu == Some(1) => {
            "Lower the image size or use a smaller model: the batch is already 1."
        }
        Some("ultralytics") if phase::is_in_training(&fatal.traceback) => {
            "Lower batch: validation takes twice as many images, and has no key of its own. val=False only puts it off."
        }
        Some("ultralytics") => {
            "Lower batch or imgsz. A training run validates with twice its batch."
        }
        _ => {
            "Lower --batch-size. A training run validates with twice its batch, and has no other flag for that."
        }
    }
}
