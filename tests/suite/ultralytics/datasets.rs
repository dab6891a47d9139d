//! `data` leads to the dataset that the trainer would load.

use serde_json::json;

use crate::common::{Scratch, assert_contains, notes_on};
use crate::ultralytics::{DATA, small_run, unread_keys};

/// The header of a JPEG that is stored 400 wide and 100 high, with this EXIF orientation.
fn photo(orientation: u8) -> Vec<u8> {
    let exif =
        b"\xff\xd8\xff\xe1\x00\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0";
    let frame = b"\xff\xc0\x00\x0b\x08\x00\x64\x01\x90\x01\x01\x11\x00\xff\xd9";
    [&exif[..], &[orientation], &[0; 6], &frame[..]].concat()
}

/// `birds/` with a data file, and one labelled photo for each of the `orientations`.
fn birds(orientations: &[u8]) -> Scratch {
    let scratch = Scratch::with("birds/data.yaml", DATA);
    for (index, &orientation) in orientations.iter().enumerate() {
        scratch.write(
            &format!("birds/images/train/{index}.jpg"),
            photo(orientation),
        );
        scratch.write(
            &format!("birds/labels/train/{index}.txt"),
            "0 0.5 0.5 0.2 0.2\n",
        );
    }
    scratch
}

#[test]
fn a_folder_or_a_name_without_its_ending_leads_to_the_data_file() {
    let scratch = birds(&[1, 1]);
    for data in ["birds", "birds/", "birds/data", "."] {
        let answer = scratch.json(&small_run(&format!("data={data}")));
        assert_eq!(
            [&answer["classes"], &answer["dataset"]["images"]],
            [3, 2],
            "{data}"
        );
    }
    scratch.write("birds/other.yaml", DATA);
    assert_contains(
        &scratch.refusal(&small_run("data=birds")),
        &["birds", "2 YAML files"],
    );
    scratch.write(
        "birds/birds.yaml",
        "train: images/train\nval: images/train\nnames: [gull]\n",
    );
    assert_eq!(scratch.json(&small_run("data=birds"))["classes"], 1);
    assert_contains(
        &scratch.refusal(&small_run("data=birds/images")),
        &["No data YAML"],
    );
    assert_eq!(
        scratch.json(&small_run("data=birds/images model=yolo11n-cls.pt"))["verdict"],
        "fits"
    );
}

#[test]
fn a_missing_training_folder_is_named_and_the_others_are_counted() {
    let scratch = birds(&[1, 1]);
    scratch.write(
        "birds/data.yaml",
        "train:\n  - images/train\n  - images/winter\nval: images/val\nnames: [gull]\n",
    );
    let answer = scratch.json(&small_run("data=birds/data.yaml"));
    assert_eq!(
        (&answer["dataset"]["images"], &answer["verdict"]),
        (&json!(2), &json!("unknown"))
    );
    assert_eq!(
        (unread_keys(&answer), &answer["unread"][0]["line"]),
        (vec!["labels"], &json!(3))
    );
    assert_contains(
        answer["unread"][0]["text"].as_str().unwrap(),
        &["images/winter"],
    );
}

#[test]
fn photos_are_turned_as_their_exif_says() {
    let words = small_run("data=birds rect imgsz=128");
    for (orientations, size) in [
        (&[1, 3], [128, 32]),
        (&[6, 8], [32, 128]),
        (&[1, 6], [128, 128]),
    ] {
        let answer = birds(orientations).json(&words);
        assert_eq!(answer["input_size"], json!(size), "{orientations:?}");
        assert_eq!(notes_on(&answer, "rect"), "");
    }
    assert_contains(
        &notes_on(&Scratch::new().json(&words), "rect"),
        &["square", "worst case"],
    );
}

#[test]
fn the_data_file_sets_the_channels() {
    let parameters = |channels: u32, release: &str| {
        let scratch = Scratch::with("data.yaml", format!("{DATA}channels: {channels}\n"));
        let answer = scratch.json(&format!(
            "{} --trainer-version {release}",
            small_run("data=data.yaml")
        ));
        answer["parameters"].as_u64().unwrap()
    };
    // The first convolution has 16 filters of 3 × 3.
    assert_eq!(
        parameters(10, "8.3.112") - parameters(3, "8.3.112"),
        7 * 16 * 9
    );
    assert_eq!(parameters(10, "8.3.111"), parameters(3, "8.3.111"));
}
