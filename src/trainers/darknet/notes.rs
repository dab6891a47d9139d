//! What the user should know about a run.

use super::buffers::{Buffers, VALUE};
use super::config::INT_MAX;
use super::layer::Layer;
use super::ledger::TENSOR_CORES;
use super::lint;
use super::network::{Batching, Network};
use super::random::Random;
use super::shape::USUAL_STRIDE;
use crate::config::cfg::Value;
use crate::device::Chip;
use crate::trainers::{Note, Settings, Size};

/// Must come after the run is scheduled, to tell which edits it read.
pub fn of_run(
    network: &Network,
    settings: &Settings,
    random: Option<Random>,
    buffers: &Buffers,
    chip: Chip,
) -> Vec<Note> {
    let mut notes = Vec::new();
    if let Some(random) = random {
        notes.extend(resizing(network, random));
    } else if settings.input.is_none() {
        notes.extend(overruled_random(network));
    }
    notes.extend(batching(network));
    notes.extend(sizing(network, settings));
    notes.extend(overflow(network, buffers));
    notes.extend(streams(network));
    notes.extend(savings(network));
    notes.extend(truncation(network, settings));
    if let Some(gpus) = settings.gpus.filter(|&gpus| gpus > 1) {
        let text = format!(
            "Each of the {gpus} GPUs holds a full copy and a mini-batch of its own. The figures are for one."
        );
        notes.push(Note::finding("-gpus", text));
    }
    notes.push(build(settings, chip));
    notes.extend(unread_edits(network));
    notes.extend(settings.set.iter().filter_map(|(path, typed)| {
        let why = lint::misreading(path.split_once('.')?.1, &Value::new(typed))?;
        Some(Note::warning(
            path,
            format!("Darknet ignores `{path}={typed}`: {why}."),
        ))
    }));
    notes
}

/// The loader takes `max` from the last layer.
fn truncation(network: &Network, settings: &Settings) -> Option<Note> {
    let (train, most) = (
        &settings.labels.as_ref()?.train,
        network.layers.last()?.head()?.max_boxes,
    );
    let room = format!(
        "Darknet has room for {most} objects an image, so crowded labels take no more memory"
    );
    Some(match train.images_over(most.try_into().ok()?) {
        0 => Note::finding("max", format!("{room}.")),
        over => {
            let loss = format!("It drops the rest at random, in {over} of the images");
            Note::warning(
                "max",
                format!(
                    "{room}. {loss}. Set max={} in every head to keep them.",
                    train.most()
                ),
            )
        }
    })
}

fn resizing(network: &Network, random: Random) -> Vec<Note> {
    let (size, value) = (network.size, random.value);
    let text = format!(
        "random={value} makes {size} train at up to {}. Darknet draws a new size every 10 iterations, from {} up, \
         and the largest decides what fits.",
        random.largest(size),
        random.smallest(size),
    );
    let mut notes = vec![Note::finding("random", text)];
    if network.optimized_memory() == Ok(1) {
        let text = "With `random`, optimized_memory=1 saves nothing and Darknet frees buffers twice. Turn one of them off.";
        notes.push(Note::unread(
            "optimized_memory",
            text,
            Some(network.net.place("optimized_memory")),
        ));
    }
    let is_left_small = |(layer, kept): (&Layer, bool)| {
        kept && matches!(
            layer,
            Layer::Convolutional(_) | Layer::Shortcut { .. } | Layer::Pool { .. }
        )
    };
    if network.layers[..network.frozen]
        .iter()
        .zip(network.kept_deltas())
        .any(is_left_small)
    {
        let text = "Darknet does not resize the gradients of frozen layers that trained ones read, so with `random` \
                    it writes past their end. Set random=0.";
        let place = network.sections[network.frozen].place("stopbackward");
        notes.push(Note::unread("stopbackward", text, Some(place)));
    }
    if network.net.flag("dynamic_minibatch") {
        let text = "Smaller sizes get larger mini-batches, which are taken to need no more than the largest size.";
        notes.push(Note::assumption("dynamic_minibatch", text));
    }
    notes
}

fn overruled_random(network: &Network) -> Option<Note> {
    let mut earlier = network
        .sections
        .iter()
        .zip(&network.layers)
        .take(network.last_head()?);
    let (options, _) = earlier
        .find(|(options, layer)| layer.head().is_some() && options.float("random", 0.0) != 0.0)?;
    let line = options.place("random").line?;
    Some(Note::warning(
        "random",
        format!("`random` on line {line} does nothing: only the last detection layer's counts."),
    ))
}

fn batching(network: &Network) -> Option<Note> {
    let batching @ Batching {
        batch,
        subdivisions,
        ..
    } = network.batching;
    let (mini_batch, effective) = (batching.mini_batch(), batching.mini_batch() * subdivisions);
    if network.is_only_for_testing() {
        let text = "batch=1 with subdivisions=1 is for testing, and Darknet refuses to train a detector with it. \
                    So the batch of a training run is not known. Choose a batch here, or set batch=64 and a \
                    `subdivisions` that fits.";
        return Some(Note::unread(
            "batch",
            text,
            Some(network.net.place("batch")),
        ));
    }
    (effective != batch).then(|| {
        let text = format!(
            "subdivisions={subdivisions} does not divide batch={batch}, so Darknet trains on batches of {effective}, \
             {mini_batch} at a time."
        );
        Note::warning("subdivisions", text)
    })
}

fn sizing(network: &Network, settings: &Settings) -> Vec<Note> {
    let size @ Size { width, height } = network.size;
    let mut notes = Vec::new();
    if network.is_detector()
        && !(width.is_multiple_of(USUAL_STRIDE) && height.is_multiple_of(USUAL_STRIDE))
    {
        let text = format!(
            "Darknet warns that a detector's sides should be multiples of {USUAL_STRIDE}, unlike {size}."
        );
        notes.push(Note::warning("width", text));
    }
    let is_changed = network
        .net
        .edits
        .iter()
        .any(|edit| edit.key == "width" || edit.key == "height");
    if settings.input.is_some() {
        notes.push(Note::assumption(
            "--input",
            format!("Every input is {size}, and `random` resizes nothing."),
        ));
    } else if is_changed
        && network
            .sections
            .iter()
            .any(|options| options.value("anchors").is_some())
    {
        let text = format!(
            "Darknet does not rescale the anchors to {size}. Work out new ones with `darknet detector calc_anchors`."
        );
        notes.push(Note::finding("anchors", text));
    }
    notes
}

/// This is no error, because such a run is nearly always too large as well, and plans can mend both.
fn overflow(network: &Network, buffers: &Buffers) -> Option<Note> {
    let buffer = buffers
        .list
        .iter()
        .find(|buffer| buffer.bytes > VALUE * INT_MAX)?;
    let text = format!(
        "Layer {}, {}, needs a buffer of {}, more values than Darknet can count. It fails on any GPU until the \
         mini-batch or the size is smaller.",
        buffer.layer, network.sections[buffer.layer].section.header, buffer.bytes
    );
    Some(Note::unread(
        "subdivisions",
        text,
        Some(network.net.place("subdivisions")),
    ))
}

/// `switch_stream` makes a cuDNN handle for each stream, and what a handle takes is not published.
fn streams(network: &Network) -> impl Iterator<Item = Note> {
    let layer = network
        .sections
        .iter()
        .find(|options| options.int("stream", -1) >= 0);
    let stream = layer.map(|options| {
        let text = "Each `stream` gets a cuDNN handle of its own, whose memory is not modelled.";
        Note::unread("stream", text, Some(options.place("stream")))
    });
    let graph = (network.net.int("use_cuda_graph", 0) == 1).then(|| {
        let text = "With use_cuda_graph=1, -map makes 16 streams with a cuDNN handle each, and a graph. Their memory \
                    is not modelled.";
        Note::unread("use_cuda_graph", text, Some(network.net.place("use_cuda_graph")))
    });
    stream.into_iter().chain(graph)
}

fn savings(network: &Network) -> impl Iterator<Item = Note> {
    let frozen = (network.frozen > 0).then(|| {
        let text = format!(
            "stopbackward=1 freezes the {} layers before it, which keep almost no gradients.",
            network.frozen
        );
        Note::finding("stopbackward", text)
    });
    let pinned = network
        .optimized_memory()
        .is_ok_and(|level| level >= 2)
        .then(|| {
            Note::finding(
                "optimized_memory",
                "Maps live in 8 GiB or more of the host's pinned memory, which is not counted.",
            )
        });
    frozen.into_iter().chain(pinned)
}

fn build(settings: &Settings, chip: Chip) -> Note {
    const KEY: &str = "CUDNN_HALF";
    match settings.amp {
        Some(true) if chip.capability < TENSOR_CORES => Note::finding(
            KEY,
            "This GPU has no tensor cores, so CUDNN_HALF=1 only adds unused copies of the weights.",
        ),
        Some(true) => Note::finding(
            KEY,
            "CUDNN_HALF=1 adds memory: its half-precision copies replace nothing.",
        ),
        _ => Note::assumption(
            KEY,
            "AlexeyAB's Darknet is taken to be built with CUDNN=1 and CUDNN_HALF=0.",
        ),
    }
}

fn unread_edits(network: &Network) -> Vec<Note> {
    let mut paths = Vec::new();
    let mut read = Vec::new();
    for options in [&network.net].into_iter().chain(&network.sections) {
        for edit in &options.edits {
            let is_known = edit.was_read.get() || options.section.find(&edit.key).is_some();
            if is_known { &mut read } else { &mut paths }.push((options.name(), &edit.key));
        }
    }
    paths.sort_unstable();
    paths.dedup();
    let unknown = paths.into_iter().filter(|path| !read.contains(path));
    let note = |(section, key)| {
        let text = format!(
            "`{key}` is new to [{section}] and changes nothing in this estimate. Check its spelling."
        );
        Note::assumption(format!("{section}.{key}"), text)
    };
    unknown.map(note).collect()
}
