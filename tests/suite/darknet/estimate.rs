//! Darknet's memory, the parser's rules, and what is refused.

use serde_json::{Value, json};

use crate::common::{Scratch, assert_contains, fixture_text, notes_on};

fn detector() -> String {
    fixture_text("darknet/detector.cfg")
}

fn estimate(config: impl AsRef<[u8]>, flags: &str) -> Value {
    Scratch::with("a.cfg", config).json(&format!("estimate a.cfg {flags}"))
}

/// (weights, filters) of detector.cfg's convolutions. The first two have batch norm.
const KERNELS: [(u64, u64); 5] = [
    (3 * 8 * 9, 8),
    (8 * 8 * 9, 8),
    (8 * 16 * 9, 16),
    (16 * 14, 14),
    (24 * 7, 7),
];

/// The bytes of detector.cfg, worked out on paper.
fn on_paper(images: u64, width: u64, height: u64) -> u64 {
    // For each layer: (stride, channels, maps).
    let layers = [
        (2, 8, 4),
        (16, 8, 3),
        (16, 8, 3),
        (16, 8, 2),
        (32, 16, 2),
        (32, 14, 2),
        (32, 14, 3),
        (32, 16, 2),
        (16, 16, 2),
        (16, 24, 2),
        (16, 7, 2),
        (16, 7, 3),
    ];
    let maps: u64 = layers
        .iter()
        .map(|(stride, channels, maps)| width / stride * height / stride * channels * maps)
        .sum();
    let (input, labels) = (2 * 3 * width * height, 6 * 200);
    let learned: u64 = KERNELS
        .iter()
        .map(|(weights, filters)| 2 * (weights + filters))
        .sum();
    let (batch_norm, shortcut_tables) = (2 * 8 * 8, 5);
    4 * (images * (maps + input + labels) + learned + batch_norm + shortcut_tables)
}

#[test]
fn a_detector_costs_what_its_layers_allocate() {
    let answer = estimate(detector(), "");
    assert_eq!(
        (&answer["framework"], &answer["classes"], &answer["batch"]),
        (&json!("darknet"), &json!(2), &json!(4))
    );
    assert_eq!(
        answer["parameters"],
        KERNELS
            .iter()
            .map(|(weights, filters)| weights + filters)
            .sum::<u64>()
            + 2 * 8
    );

    let adam: u64 = KERNELS
        .iter()
        .map(|(weights, filters)| 4 * (2 * weights + 4 * filters))
        .sum();
    for (flags, bytes) in [
        ("", on_paper(4, 96, 64)),
        ("--batch 12 --size 160x128", on_paper(12, 160, 128)),
        ("--gpus 4", on_paper(4, 96, 64)),
        ("--set network.adam=1", on_paper(4, 96, 64) + adam),
        ("--set yolo.random=1", on_paper(4, 160, 128)),
        ("--set yolo.random=1 --input 64x32", on_paper(4, 64, 32)),
        (
            "--set yolo.random=2 --set net.resize_step=64",
            on_paper(4, 256, 192),
        ),
        ("--set yolo.random=.5", on_paper(4, 224, 160)),
        ("--set map=true --phase train", on_paper(4, 96, 64)),
    ] {
        assert_eq!(
            estimate(detector(), flags)["tensor_peak_bytes"],
            bytes,
            "{flags}"
        );
    }
}

#[test]
fn cudnn_half_adds_copies_and_on_tensor_cores_two_scratch_maps() {
    let copies: u64 = KERNELS
        .iter()
        .map(|(weights, _)| 2 * 4 * (weights / 2 + 1))
        .sum();
    let added = |flags: &str| {
        let bytes = |amp| {
            estimate(detector(), &format!("{flags} {amp}"))["tensor_peak_bytes"]
                .as_u64()
                .unwrap()
        };
        bytes("--amp") - bytes("--no-amp")
    };
    assert_eq!(added("--gpu 'GeForce GTX 1080'"), copies);
    let (image, first_map) = (96 * 64 * 3, 48 * 32 * 8);
    assert_eq!(added("--gpu 'Tesla T4'"), copies + 2 * (image + first_map));

    // Layer 2 is the largest that runs in half precision, and it does so only if loss-scaled or frozen.
    let batch_of_maps = 256 * 6 * 4 * 8;
    assert_eq!(added("--batch 256"), copies + 2 * (image + first_map));
    assert_eq!(
        added("--batch 256 --set net.loss_scale=128"),
        copies + 2 * 2 * batch_of_maps
    );
    let frozen_updates = 4 * (216 / 2 + 1 + 576 / 2 + 1);
    assert_eq!(
        added("--batch 256 --set shortcut.stopbackward=1"),
        copies - frozen_updates + 2 * 2 * batch_of_maps
    );
}

/// The figures are counts of `cudaMalloc` in Darknet's own parser, `resize_network` and `free_layer`, run on these files.
#[test]
fn rarer_layers_and_options_match_darknets_own_allocations() {
    for (file, flags, bytes) in [
        ("classifier", "", 29_736),
        ("fixed", "", 481_688),
        ("fixed", "--amp --set net.adam=1", 497_512),
        ("blocks", "", 1_321_952),
        ("blocks", "--set Gaussian_yolo.random=1", 5_145_824),
        ("blocks", "--set net.time_steps=3", 3_875_120),
        ("blocks", "--set map=true", 1_388_448),
        ("detector", "--phase eval", 1_572_444),
        (
            "detector",
            "--set map=true --set net.adam=1 --amp",
            1_725_092,
        ),
        ("detector", "--set shortcut.stopbackward=1", 894_108),
        (
            "detector",
            "--set shortcut.stopbackward=1 --set yolo.random=1",
            4_211_804,
        ),
        ("detector", "--set net.optimized_memory=1", 1_675_452),
        ("detector", "--set net.optimized_memory=2", 1_046_844),
        ("detector", "--set net.optimized_memory=3", 1_028_988),
    ] {
        let answer = estimate(fixture_text(&format!("darknet/{file}.cfg")), flags);
        assert_eq!(answer["tensor_peak_bytes"], bytes, "{file} {flags}");
    }
}

#[test]
fn contrastive_loss_keeps_every_pair_of_boxes() {
    let config = |boxes| {
        format!(
            "{}max={boxes}\nembedding_layer=2\n[route]\nlayers=2\n[contrastive]\nyolo_layer=-2\n",
            detector()
        )
    };
    let bytes = |boxes| {
        estimate(config(boxes), "")["tensor_peak_bytes"]
            .as_u64()
            .unwrap()
    };
    let (pairs, labels) = (28 * (80 * 80 - 40 * 40), 4 * 6 * (80 - 40));
    assert_eq!(bytes(20) - bytes(10), pairs + labels);
}

#[test]
fn random_is_named_as_the_reason() {
    let scratch = Scratch::with("a.cfg", detector());
    let words = "estimate a.cfg --size 608 --batch 64 --set yolo.random=1 --vram 2GB";
    let answer = scratch.json(words);
    assert_eq!(
        (&answer["input_size"], &answer["verdict"]),
        (&json!([896, 896]), &json!("out-of-memory"))
    );
    assert_contains(&notes_on(&answer, "random"), &["608 × 608", "896 × 896"]);
    assert_contains(
        &scratch.run(words).stdout,
        &["random=1 trains at up to 896 × 896"],
    );
}

#[test]
fn only_the_last_heads_random_counts() {
    let answer = estimate(
        detector().replacen("classes=2", "classes=2\nrandom=1", 1),
        "",
    );
    assert_eq!(answer["input_size"], json!([96, 64]));
    assert_contains(&notes_on(&answer, "random"), &["does nothing"]);
}

#[test]
fn a_draw_that_breaks_a_join_is_an_error() {
    let flags = "--set yolo.random=1 --set net.resize_step=16";
    let later =
        Scratch::with("a.cfg", detector()).refusal(&format!("estimate a.cfg {flags} --size 128"));
    assert_contains(&later, &["draws 176 × 176", "resize_step=32"]);
    let message =
        Scratch::with("a.cfg", detector()).refusal(&format!("estimate a.cfg {flags} --size 96"));
    assert_contains(&message, &["144 × 144", "random=1", "resize_step=32"]);
}

#[test]
fn the_workspace_limit_holds_only_with_optimized_memory_2() {
    let workspace = |level| {
        let flags = format!(
            "--size 640 --set net.workspace_size_limit_MB=1 --set net.optimized_memory={level}"
        );
        estimate(detector(), &flags)["breakdown"]["workspace"]
            .as_u64()
            .unwrap()
    };
    assert!(workspace(0) > 1 << 20);
    assert_eq!(workspace(2), 1 << 20);
}

#[test]
fn keys_are_read_as_darknet_reads_them() {
    for (lines, batch, key, note) in [
        ("sub divisions =\t1 2 images", 2, "subdivisions", ""),
        (
            "subdivisions=8\nsubdivisions=24",
            3,
            "subdivisions",
            "`subdivisions=24` on line 5",
        ),
        (
            "subdivisions=\nsubdivisions=12",
            2,
            "subdivisions",
            "no value",
        ),
        (
            "subdivisions\nsubdivisions=12",
            24,
            "subdivisions",
            "default",
        ),
        ("Subdivisions=12", 24, "Subdivisions", "lower-case"),
        ("subdivisions=5", 4, "subdivisions", "batches of 20"),
        ("subdivisions=32", 1, "subdivisions", "batches of 32"),
    ] {
        let answer = estimate(detector().replace("subdivisions = 6", lines), "");
        assert_eq!(answer["batch"], batch, "{lines}");
        assert_contains(&notes_on(&answer, key), &[note]);
    }
}

#[test]
fn what_darknet_will_not_do_is_a_warning() {
    for (flags, key, note) in [
        ("--set net.widht=128", "net.widht", "spelling"),
        ("--set yolo.random=true", "yolo.random", "reads as 0"),
        ("--size 94", "width", "multiples of 32"),
    ] {
        assert_contains(&notes_on(&estimate(detector(), flags), key), &[note]);
    }
}

#[test]
fn an_activation_that_darknet_does_not_know_is_relu() {
    let activation_input = 4 * 4 * 48 * 32 * 8;
    for typed in ["Mish", "mish # smooth"] {
        let answer = estimate(detector().replace("mish", typed), "");
        assert_eq!(
            answer["tensor_peak_bytes"],
            on_paper(4, 96, 64) - activation_input
        );
        assert_contains(&notes_on(&answer, "activation"), &["line 16", "relu"]);
    }
}

#[test]
fn carriage_returns_alone_are_named_as_the_cause() {
    let scratch = Scratch::with("a.cfg", detector().replace('\n', "\r"));
    assert_contains(&scratch.refusal("estimate a.cfg"), &["carriage returns"]);
}

#[test]
fn a_byte_order_mark_changes_no_figure_but_gets_a_warning() {
    let marked = format!("\u{feff}{}", detector());
    for bytes in [
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.clone().into_bytes(),
    ] {
        let answer = estimate(bytes, "");
        assert_eq!(answer["tensor_peak_bytes"], on_paper(4, 96, 64));
        assert_contains(&notes_on(&answer, "encoding"), &["byte-order mark"]);
    }
}

#[test]
fn a_file_that_darknet_cannot_load_is_refused_at_its_line() {
    let cases: [(&str, &str, &[&str]); 17] = [
        (
            "subdivisions = 6",
            "subdivisions=0",
            &["subdivisions=0", "1 or more"],
        ),
        ("stride=8", "stride=none", &["reads as 0"]),
        ("width=96", "width=99999999999", &["1 to 65536"]),
        ("layers=4", "layers=7", &["layer 7", "earlier"]),
        ("layers=4", "layers=-8", &["-8"]),
        ("layers=4", "layers=4 # coarse, fine", &["comma"]),
        (
            "layers=-1, 3",
            "layers=-1, 4",
            &["6 × 4 × 16", "3 × 2 × 16"],
        ),
        ("from=-2", "from=0", &["6 × 4 × 8", "48 × 32 × 8"]),
        (
            "classes=2",
            "classes=3",
            &["3 × 2 × 16", "3 × 2 × 14", "filters=16"],
        ),
        ("activation=mish", "groups=2", &["96 × 64 × 3", "2 groups"]),
        (
            "activation=leaky",
            "share_index=0",
            &["6 × 4 × 8", "96 × 64 × 3"],
        ),
        (
            "num=3",
            "counters_per_class=5,6,7\nnum=3",
            &["3 `counters_per_class` for 2"],
        ),
        ("channels=3", "policy=steps\nchannels=3", &["`scales`"]),
        (
            "[upsample]",
            "[conv_lstm]",
            &["[conv_lstm]", "does not model"],
        ),
        ("[upsample]", "[Upsample]", &["[Upsample]", "spelling"]),
        ("[upsample]", "[upsample] # twice", &["square brackets"]),
        ("[net]", "batch=2\n[net]", &["before the first section"]),
    ];
    for (old, new, parts) in cases {
        let line = detector()[..detector().find(old).unwrap()]
            .matches('\n')
            .count()
            + 1;
        let message =
            Scratch::with("a.cfg", detector().replacen(old, new, 1)).refusal("estimate a.cfg");
        assert_contains(&message, &[&format!("a.cfg:{line}: ")]);
        assert_contains(&message, parts);
    }
}

#[test]
fn settings_that_darknet_cannot_take_are_refused() {
    for (file, flags, part) in [
        ("detector", "--size 80", "multiples of 32"),
        ("detector", "--size 65536", "more than Darknet can count"),
        ("detector", "--set region.random=1", "no [region] section"),
        ("detector", "--set width=32", "net.width"),
        ("detector", "--set 'net.width=32\n[yolo]'", "one line"),
        ("detector", "--set map=often", "map=true"),
        ("detector", "--set yolo.random=-1", "no usable size"),
        (
            "detector",
            "--set net.time_steps=3 --batch 4",
            "multiple of `time_steps`",
        ),
        ("fixed", "--set detection.random=1", "antialiasing"),
        ("classifier", "--phase eval", "no detection layer"),
    ] {
        let scratch = Scratch::with("a.cfg", fixture_text(&format!("darknet/{file}.cfg")));
        assert_contains(
            &scratch.refusal(&format!("estimate a.cfg {flags}")),
            &[part],
        );
    }
}
