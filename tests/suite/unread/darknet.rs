//! Darknet.

use crate::common::{Scratch, assert_contains};
use crate::unread::{assert_fits, assert_withheld, estimate, unread};

/// Its shortcut joins only where a side is a multiple of 4.
const CFG: &str = "[net]\nbatch=8\nsubdivisions=2\nwidth=64\nheight=64\nchannels=3\n\
    [convolutional]\nfilters=6\nsize=1\nactivation=leaky\n\
    [convolutional]\nfilters=6\nsize=1\nstride=4\nactivation=leaky\n\
    [upsample]\nstride=4\n\
    [shortcut]\nfrom=0\nactivation=linear\n\
    [yolo]\nmask=0\nnum=1\nanchors=8,8\nclasses=1\n";

fn changed(old: &str, new: &str) -> Scratch {
    Scratch::with("own.cfg", CFG.replacen(old, new, 1))
}

#[test]
fn a_file_that_is_set_up_for_testing_needs_a_batch() {
    let scratch = changed("batch=8\nsubdivisions=2", "batch=1\nsubdivisions=1");
    assert_withheld(&estimate(&scratch, "own.cfg"), &["batch at own.cfg:2"]);
    assert_fits(&estimate(&scratch, "own.cfg --batch 1"));
    let command = "--command './darknet detector train obj.data own.cfg'";
    assert_contains(
        &scratch.refusal(&format!("estimate {command}")),
        &["own.cfg:2", "refuses to train"],
    );
    assert_fits(&estimate(&scratch, &format!("{command} --batch 1")));
}

#[test]
fn a_size_that_random_can_draw_and_the_network_cannot_take_is_an_error() {
    let scratch = changed("channels=3", "channels=3\nresize_step=2");
    assert_fits(&estimate(&scratch, "own.cfg"));
    let refusal = scratch.refusal("estimate own.cfg --set yolo.random=1");
    assert_contains(&refusal, &["own.cfg:", "will stop", "random=0"]);
}

#[test]
fn what_corrupts_memory_under_random_gets_no_fits() {
    let sharing = changed("channels=3", "channels=3\noptimized_memory=1");
    assert_fits(&estimate(&sharing, "own.cfg"));
    assert_withheld(
        &estimate(&sharing, "own.cfg --set yolo.random=1"),
        &["optimized_memory at own.cfg:7"],
    );
    let frozen = changed("stride=4", "stride=4\nstopbackward=1");
    assert_fits(&estimate(&frozen, "own.cfg"));
    assert_withheld(
        &estimate(&frozen, "own.cfg --set yolo.random=1"),
        &["stopbackward at own.cfg:15"],
    );
}

#[test]
fn a_buffer_that_darknet_cannot_count_fits_no_card() {
    let answer =
        Scratch::with("own.cfg", CFG).json("estimate own.cfg --size 4096 --batch 32 --vram 900GB");
    assert_eq!(unread(&answer), ["subdivisions at own.cfg:3"]);
    assert_eq!(answer["verdict"], "unknown");
}

#[test]
fn streams_are_unread() {
    assert_withheld(
        &estimate(&changed("size=1", "size=1\nstream=1"), "own.cfg"),
        &["stream at own.cfg:10"],
    );
    let graph = changed("channels=3", "channels=3\nuse_cuda_graph=1");
    assert_withheld(
        &estimate(&graph, "own.cfg"),
        &["use_cuda_graph at own.cfg:7"],
    );
}

#[test]
fn darknet_passes_over_keys_and_flags_that_it_does_not_know() {
    let scratch = changed("channels=3", "channels=3\nturbo=1");
    assert_fits(&estimate(
        &scratch,
        "--command './darknet detector train obj.data own.cfg -turbo'",
    ));
}
