//! What `fit` offers.

use serde_json::Value;

use crate::common::assert_contains;
use crate::mmdet::scratch;

/// The plans for a card that is `share` of what the run needs.
fn plans(words: &str, locks: &str, share: f64) -> Vec<Value> {
    let scratch = scratch();
    let needed = scratch.json(&format!("estimate {words}"))["required_bytes"]
        .as_f64()
        .unwrap();
    let vram = (needed * share) as u64 >> 20;
    scratch.json(&format!("fit {words} {locks} --vram {vram}MiB"))["plans"]
        .as_array()
        .unwrap()
        .clone()
}

fn titles(plans: &[Value]) -> String {
    plans
        .iter()
        .map(|plan| plan["title"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join("; ")
}

#[test]
fn a_smaller_batch_keeps_the_effective_batch_exactly() {
    // A batch of 3 fits too, but cannot add up to the file's 4.
    let plans = plans("mask.py", "--lock size --lock model", 0.97);
    let plan = plans.iter().find(|plan| plan["batch"] != 4).unwrap();
    assert_eq!(plan["batch"], 2);
    let changes = plan["changes"].to_string();
    assert!(
        changes.contains("accumulative_counts") && !changes.contains("optimizer.lr"),
        "{changes}"
    );
}

#[test]
fn only_pretrained_stages_are_frozen_and_never_all() {
    let offered = |flags: &str, share| {
        titles(&plans(
            &format!("mask.py {flags}"),
            "--lock batch --lock size",
            share,
        ))
    };
    let unfrozen =
        "--set model.backbone.frozen_stages=-1 --phase train --set model.roi_head.mask_head=None";
    assert_contains(&offered(unfrozen, 0.9), &["Frozen stages none → stem"]);
    assert!(
        !offered(
            &format!("{unfrozen} --set model.backbone.init_cfg=None"),
            0.9
        )
        .contains("Frozen")
    );
    for share in [0.4, 0.5, 0.6] {
        assert!(!offered(unfrozen, share).contains("→ all"));
    }
}

#[test]
fn a_backbone_is_swapped_only_where_its_weights_can_follow() {
    let offered = |flags: &str| {
        titles(&plans(
            &format!("detr.py {flags}"),
            "--lock batch --lock size",
            0.95,
        ))
    };
    let weights = |name| {
        format!("--set \"model.backbone.init_cfg=dict(type='Pretrained', checkpoint='{name}')\"")
    };
    let deep = "--set model.backbone.depth=101";
    assert_contains(
        &offered(&format!("{deep} {}", weights("torchvision://resnet101"))),
        &["Backbone depth 101"],
    );
    assert!(!offered(&format!("{deep} {}", weights("mine.pth"))).contains("Backbone depth"));
}
