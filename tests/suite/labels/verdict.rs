use serde_json::Value;

use crate::common::{Scratch, assert_contains, notes_on};
use crate::labels::{boxes, model, tally, yolo};

const ON_A_T4: &str = "estimate small.yaml --batch 8 --gpu T4 --dataset data.yaml";

fn with_data(counts: impl IntoIterator<Item = u32>) -> Scratch {
    let scratch = model();
    scratch.write(
        "data.yaml",
        "train: images/train\nval: images/val\nnc: 80\n",
    );
    yolo(&scratch, ["images/train", "labels/train"], counts);
    scratch
}

fn most(answer: &Value) -> u64 {
    answer["objects"]["most"].as_u64().unwrap()
}

#[test]
fn one_crowded_image_ends_a_run_that_fits_and_is_named() {
    let scratch = with_data((0..2000).map(|index| 1 + index % 8));
    let sparse = scratch.json(ON_A_T4);
    assert_eq!(
        (&sparse["verdict"], &sparse["classes"], tally(&sparse)),
        (&"fits".into(), &80.into(), [2000, 9000, 8])
    );

    scratch.write("labels/train/1234.txt", boxes(0, 900));
    let outcome = scratch.run(&format!("{ON_A_T4} --json"));
    let crowded = outcome.json();
    assert_eq!(
        (outcome.status, &crowded["verdict"]),
        (1, &"out-of-memory".into())
    );
    assert_contains(
        crowded["summary"].as_str().unwrap(),
        &["OTA", "1234.txt has 900 labels"],
    );
    assert_eq!(crowded["crowding_limit"]["images_over"], 1);

    // Thinned out to the limit it fits again, and a third more is too many.
    let limit = crowded["crowding_limit"]["labels"].as_u64().unwrap() as u32;
    for (labels, verdict) in [(limit, "fits"), (limit * 4 / 3, "out-of-memory")] {
        scratch.write("labels/train/1234.txt", boxes(0, labels));
        assert_eq!(scratch.json(ON_A_T4)["verdict"], verdict, "{labels}");
    }
}

#[test]
fn a_dataset_may_stand_beside_the_config() {
    let scratch = with_data([5, 7]);
    for words in [
        "small.yaml data.yaml",
        "labels small.yaml",
        "small.yaml images/train",
    ] {
        assert_eq!(
            tally(&scratch.json(&format!("estimate {words}"))),
            [2, 12, 7],
            "{words}"
        );
    }
    scratch.write("other.yaml", "train: labels/train\nnc: 3\n");
    assert_eq!(
        scratch.json("estimate small.yaml data.yaml --dataset other.yaml")["classes"],
        3
    );
}

#[test]
fn a_given_count_wins_over_the_labels() {
    // Half a batch is left over, as is assumed without labels.
    let scratch = with_data([5, 5, 5, 5, 5, 5, 5, 900]);
    for given in ["--objects 20", "--mean-objects 9"] {
        let words = format!("estimate small.yaml --classes 80 --phase train {given}");
        let [with, without] =
            [" --dataset data.yaml", ""].map(|dataset| scratch.json(&format!("{words}{dataset}")));
        assert_eq!(
            (&with["summary"], &with["required_bytes"]),
            (&without["summary"], &without["required_bytes"])
        );
    }
}

#[test]
fn mosaic_and_mixup_follow_the_hyperparameters() {
    let scratch = with_data([50; 40]);
    let most =
        |set: &str| most(&scratch.json(&format!("estimate small.yaml --dataset data.yaml {set}")));
    assert_eq!(most("--set mosaic=0"), 50);
    assert!(most("--set mixup=0") > 200 && most("") > most("--set mixup=0") * 3 / 2);
}

#[test]
fn labels_alone_only_raise_the_class_count() {
    let scratch = with_data([3]);
    let classes = || scratch.json("estimate small.yaml --dataset labels")["classes"].clone();
    assert_eq!(classes(), 12);
    scratch.write("labels/train/0.txt", boxes(39, 3));
    assert_eq!(classes(), 40);
    assert_contains(
        &notes_on(
            &scratch.json("estimate small.yaml --dataset labels --classes 2"),
            "--dataset",
        ),
        &["has 40 classes"],
    );
}

#[test]
fn plans_are_made_for_the_labels() {
    let scratch = with_data([4, 4, 4, 900]);
    let plans = scratch.json("fit small.yaml --batch 8 --gpu T4 --dataset data.yaml");
    assert_contains(&plans["plans"][0]["changes"].to_string(), &["loss_ota"]);
}

#[test]
fn a_preset_remembers_its_dataset_and_outlives_it() {
    let scratch = with_data([4, 60]);
    scratch.write("presets/.keep", "");
    scratch.json("preset small.yaml --dataset data.yaml --output presets/mine.yaml");
    assert_contains(
        &scratch.read("presets/mine.yaml"),
        &["dataset: ../data.yaml"],
    );
    assert_eq!(
        tally(&scratch.json("estimate presets/mine.yaml")),
        [2, 64, 60]
    );

    std::fs::remove_file(scratch.path("data.yaml")).unwrap();
    assert_contains(
        &notes_on(&scratch.json("estimate presets/mine.yaml"), "--dataset"),
        &["not read", "data.yaml"],
    );
    assert_contains(&scratch.refusal(ON_A_T4), &["data.yaml"]);
}
