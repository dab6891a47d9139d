use std::path::Path;

use serde_json::json;
use vramtune::config::Source;
use vramtune::dataset::{DataFile, Dataset, Location, Progress, Repeats, Rows, Rules, is_dataset};
use vramtune::error::Result;

use crate::common::{Scratch, assert_contains};
use crate::labels::{boxes, coco, png, yolo};

fn read_by(scratch: &Scratch, name: &str, rules: &Rules) -> Result<Dataset> {
    Dataset::read(
        &Location::at(scratch.path(name)),
        rules,
        &Progress::default(),
    )
}

fn read(scratch: &Scratch, name: &str) -> Dataset {
    assert!(is_dataset(&scratch.path(name)), "{name}");
    read_by(scratch, name, &Rules::default()).unwrap()
}

/// The images and objects for training, then for validation.
fn sizes(dataset: &Dataset) -> [u64; 4] {
    let validation = dataset
        .validation
        .as_ref()
        .map_or([0; 2], |split| [split.images(), split.objects()]);
    [
        dataset.train.images(),
        dataset.train.objects(),
        validation[0],
        validation[1],
    ]
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

#[test]
fn a_data_file_leads_to_its_images_however_it_names_them() {
    let scratch = Scratch::new();
    yolo(
        &scratch,
        ["datasets/pets/train/images", "datasets/pets/train/labels"],
        [2, 3, 7],
    );
    yolo(
        &scratch,
        ["datasets/pets/valid/images", "datasets/pets/valid/labels"],
        [4],
    );
    scratch.write("datasets/pets/train/images/background.png", png(640, 480));
    scratch.write("datasets/pets/train/labels/without-image.txt", boxes(0, 50));
    let list = "./train/images/0.png\n./train/images/1.png\n./train/images/2.png\n./train/images/background.png\n";
    scratch.write("datasets/pets/train.txt", list);
    let absolute = format!(
        "path: {}\ntrain: train.txt\nval: [valid/images]",
        scratch.path("datasets/pets").display()
    );
    for (name, paths) in [
        (
            "datasets/pets/roboflow.yaml",
            "train: ../train/images\nval: ../valid/images",
        ),
        (
            "datasets/pets/moved.yaml",
            "path: C:\\Users\\me\\pets\ntrain: train\\images\nval: valid\\images",
        ),
        (
            "datasets/pets/colab.yaml",
            "train: /content/pets/train/images\nval: /content/pets/valid/images",
        ),
        (
            "yolov5/data/pets.yaml",
            "path: ../datasets/pets\ntrain: train/images\nval: valid/images",
        ),
        (
            "yolov7/data/pets.yaml",
            "train: ../datasets/pets/train.txt\nval: ../datasets/pets/valid/images/",
        ),
        (
            "ultralytics.yaml",
            "path: pets\ntrain: [train]\nvalidation: valid",
        ),
        ("absolute.yaml", &absolute),
    ] {
        scratch.write(name, format!("{paths}\nnames: [yes, no, cat]\n"));
        let dataset = read(&scratch, name);
        assert_eq!(
            (sizes(&dataset), dataset.classes()),
            ([4, 12, 1, 4], 3),
            "{name}"
        );
        assert_eq!(dataset.train.shapes, [([640, 480], 4)]);
        assert!(Path::new(&dataset.train.crowded[0].name).ends_with("train/labels/2.txt"));
    }
    assert_eq!(sizes(&read(&scratch, "datasets/pets")), [4, 12, 1, 4]);
    assert_eq!(
        sizes(&read(&scratch, "datasets/pets/train/images")),
        [4, 12, 0, 0]
    );
    assert_eq!(
        sizes(&read(&scratch, "datasets/pets/train/labels")),
        [4, 62, 0, 0]
    );
}

#[test]
fn a_data_file_gives_classes_and_keypoints() {
    let read = |text: &str| {
        DataFile::read(&Source::new("data.yaml", format!("train: images\n{text}")).into())
    };
    assert_eq!(read("nc: '7'").unwrap().classes, 7);
    let pose = read("names:\n  0: no\n  1: on\nkpt_shape: [17, 3]").unwrap();
    assert_eq!((pose.classes, pose.keypoints), (2, Some([17, 3])));
    assert_contains(
        &read("nc: many").unwrap_err().to_string(),
        &["data.yaml:2", "`nc`"],
    );
}

#[test]
fn boxes_polygons_keypoints_and_oriented_boxes_count_alike() {
    for (row, is_polygon) in [
        ("1 0.3 0.3 0.2 0.2", false),
        ("1 0.2 0.2 0.4 0.2 0.3 0.4", true),
        ("1 0.2 0.3 0.3 0.2 0.4 0.3 0.3 0.4", true),
        ("1 0.3 0.3 0.2 0.2 0.3 0.3 2 0 0 0", false),
    ] {
        let dataset = read(&Scratch::with("labels/a.txt", row), "labels");
        assert_eq!(
            (
                dataset.train.objects(),
                dataset.used_classes,
                dataset.train.has_polygons
            ),
            (1, 2, is_polygon)
        );
        assert!(
            (dataset.train.sides.typical().unwrap() - 0.2).abs() < 1e-4,
            "{row}"
        );
    }
}

#[test]
fn repeated_rows_count_as_each_trainer_counts_them() {
    let scratch = Scratch::with("labels/a.txt", boxes(0, 3) + &boxes(0, 3));
    scratch.write("labels/b.txt", boxes(0, 1));
    for (repeats, objects, broken) in [
        (Repeats::CountEach, 7, 0),
        (Repeats::CountOnce, 4, 0),
        (Repeats::SkipImage, 1, 1),
    ] {
        let dataset = read_by(
            &scratch,
            "labels",
            &Rules {
                rows: Rows {
                    repeats,
                    ..Rows::USUAL
                },
                ..Rules::default()
            },
        )
        .unwrap();
        assert_eq!(
            (dataset.train.objects(), dataset.broken_count),
            (objects, broken),
            "{repeats:?}"
        );
    }
}

#[test]
fn broken_files_are_skipped_named_and_left_alone() {
    let scratch = Scratch::with("labels/good.txt", boxes(0, 2));
    scratch.write("labels/classes.txt", "cat\ndog\n");
    let nested = format!("<annotation>{}", "<a>".repeat(100_000));
    let broken = [
        (
            "comma.txt",
            "0 0.5 0.5 0.1 0.1\n0 0,5 0,5 0,1 0,1",
            "comma.txt:2: `0,5` is not a number",
        ),
        ("cut.xml", "<annotation>\n<object>", "not valid XML"),
        ("nested.xml", &nested, "nest"),
        ("pixels.txt", "0 320 240 50 50", "320 is outside the image"),
        ("short.txt", "0 0.5 0.5", "3 columns"),
    ];
    broken
        .iter()
        .for_each(|(name, text, _)| drop(scratch.write(&format!("labels/{name}"), text)));
    let dataset = read(&scratch, "labels");
    assert_eq!((sizes(&dataset), dataset.broken_count), ([1, 2, 0, 0], 5));
    for ((name, text, cause), error) in broken.iter().zip(&dataset.broken) {
        assert_contains(&error.to_string(), &[name, cause]);
        assert_eq!(scratch.read(&format!("labels/{name}")), *text);
    }
    assert_eq!(
        std::fs::read_dir(scratch.path("labels")).unwrap().count(),
        7
    );
}

#[test]
fn darknet_files_read_the_same_as_windows_saves_them() {
    let saved: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        utf16,
    ];
    for save in saved {
        for folder in ["data/obj/", "data\\obj\\", "D:\\darknet\\data\\obj\\"] {
            let scratch = Scratch::with(
                "data/obj.data",
                save("classes = 2\ntrain = data/train.txt\nvalid=data\\test.txt\n"),
            );
            scratch.write(
                "data/train.txt",
                save(&format!(
                    "{folder}a b.jpg\n{folder}c.JPG\n\n{folder}gone.jpg\n"
                )),
            );
            scratch.write("data/test.txt", save(&format!("{folder}c.JPG\n")));
            scratch.write("data/obj/a b.txt", save(&boxes(1, 3)));
            scratch.write("data/obj/c.txt", save(&boxes(0, 2)));
            let dataset = read(&scratch, "data/obj.data");
            assert_eq!(
                (sizes(&dataset), dataset.classes(), dataset.broken_count),
                ([2, 5, 1, 2], 2, 1),
                "{folder}"
            );
        }
    }
}

#[test]
fn coco_leaves_out_crowds_and_reads_across_any_length() {
    let mut file = coco(&[(640, 480, 30_000), (480, 640, 2), (640, 480, 0)]);
    file["annotations"].as_array_mut().unwrap().extend([
        json!({"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9], "iscrowd": 1, "segmentation": {"counts": vec![12345; 400_000]}}),
        json!({"image_id": 1, "category_id": 1, "bbox": [0, 0, 0, 9]}),
        json!({"image_id": 1, "category_id": 1, "bbox": ["0", "0", "9", "9"], "iscrowd": false}),
        json!({"image_id": 99, "category_id": 1, "bbox": [0, 0, 9, 9]}),
    ]);
    let scratch = Scratch::with("coco/annotations/instances_train.json", file.to_string());
    scratch.write(
        "coco/annotations/instances_val.json",
        utf16(&format!("{:#}", coco(&[(64, 64, 5)]))),
    );
    scratch.write(
        "coco/annotations/captions_train.json",
        r#"{"annotations": [{"image_id": 0, "caption": "a"}]}"#,
    );
    let dataset = read(&scratch, "coco");
    assert_eq!(
        (sizes(&dataset), dataset.classes(), dataset.broken_count),
        ([3, 30_003, 1, 5], 3, 1)
    );
    assert_eq!(
        (
            dataset.train.crowded[0].name.as_str(),
            dataset.train.shapes[0]
        ),
        ("0.jpg", ([640, 480], 2))
    );

    let rules = Rules {
        skips_empty: true,
        classes: vec!["washer".into()],
        ..Rules::default()
    };
    assert_eq!(
        sizes(&read_by(&scratch, "coco", &rules).unwrap()),
        [1, 10_000, 1, 1]
    );
}

#[test]
fn lvis_names_its_images_by_address() {
    let file = json!({"images": [{"id": 7, "coco_url": "train2017/007.jpg"}], "annotations": [{"image_id": 7, "bbox": [0, 0, 2, 2]}]});
    assert_eq!(
        read(&Scratch::with("lvis.json", file.to_string()), "lvis.json")
            .train
            .crowded[0]
            .name,
        "007.jpg"
    );
}

#[test]
fn a_damaged_annotation_file_is_refused_with_its_line() {
    let text = format!("{:#}", coco(&[(64, 64, 2)]));
    let refusal = |text: &str| {
        read_by(&Scratch::with("a.json", text), "a.json", &Rules::default()).unwrap_err()
    };
    (30..text.len())
        .step_by(7)
        .for_each(|end| assert_contains(&refusal(&text[..end]).cause, &["not COCO JSON"]));
    let line = text.lines().position(|line| line.contains("20.5")).unwrap() + 1;
    assert_eq!(
        refusal(&text.replace("20.5", "oops")).place.unwrap().line,
        Some(line)
    );
}

#[test]
fn voc_follows_its_image_sets() {
    let object = |name: &str, difficult: u8| {
        let edges = "<xmin>0</xmin><ymin>0</ymin><xmax>50</xmax><ymax>37.5</ymax>";
        format!(
            "<object><name>{name}</name><difficult>{difficult}</difficult><bndbox>{edges}</bndbox></object>"
        )
    };
    let file = |objects: String| {
        format!(
            "<annotation><size><width>500</width><height>375</height></size>{objects}</annotation>"
        )
    };
    let scratch = Scratch::with(
        "voc/Annotations/a.xml",
        file(object("cat", 0) + &object("dog", 1)),
    );
    scratch.write("voc/Annotations/b.xml", utf16(&file(object("cat", 0))));
    assert_eq!(sizes(&read(&scratch, "voc")), [2, 3, 0, 0]);
    scratch.write("voc/ImageSets/Main/train.txt", "a\r\n");
    scratch.write("voc/ImageSets/Main/val.txt", "b\n");
    let dataset = read(&scratch, "voc");
    assert_eq!(
        (sizes(&dataset), dataset.format, dataset.classes()),
        ([1, 2, 1, 1], "VOC XML", 2)
    );
    assert!((dataset.train.sides.typical().unwrap() - 0.1).abs() < 1e-4);
    let rules = Rules {
        skips_difficult: true,
        ..Rules::default()
    };
    assert_eq!(
        sizes(&read_by(&scratch, "voc", &rules).unwrap()),
        [1, 1, 1, 1]
    );
}

#[test]
fn kitti_leaves_out_what_nobody_cares_for() {
    let row = |name: &str| format!("{name} 0 0 -1.2 100 120 160 180 1.5 1.6 3.9 2 1.5 20 -1.1\n");
    let scratch = Scratch::with(
        "kitti/training/label_2/0.txt",
        row("Car") + &row("Van") + &row("DontCare"),
    );
    scratch.write(
        "kitti/training/calib/0.txt",
        "P0: 700 0 600 0 0 700 170 0 0 0 1 0\n",
    );
    for folder in ["training/image_2", "training/image_3", "testing/image_2"] {
        scratch.write(&format!("kitti/{folder}/0.png"), png(1242, 375));
    }
    let dataset = read(&scratch, "kitti");
    assert_eq!(
        (sizes(&dataset), dataset.format, dataset.broken_count),
        ([1, 2, 0, 0], "KITTI", 0)
    );
}

#[test]
fn reading_tells_its_progress_and_can_be_cancelled() {
    let scratch = Scratch::with("a.json", coco(&[(64, 64, 2)]).to_string());
    yolo(&scratch, ["images", "labels"], [1, 2]);
    for name in ["a.json", "images"] {
        let (location, progress) = (Location::at(scratch.path(name)), Progress::default());
        assert_eq!(progress.share(), None);
        Dataset::read(&location, &Rules::default(), &progress).unwrap();
        assert_eq!(progress.share(), Some(1.0));
        progress.cancel();
        assert_contains(
            &Dataset::read(&location, &Rules::default(), &progress)
                .unwrap_err()
                .cause,
            &["cancelled"],
        );
    }
}

#[test]
fn what_holds_no_labels_is_refused() {
    let scratch = Scratch::with("notes/readme.txt", "Nothing to see here.\n");
    scratch.write("loop.yaml", "train: loop.yaml\nnc: 1\n");
    scratch.write("far.yaml", "train: /nowhere/at/all\nnc: 1\n");
    assert!(!is_dataset(&scratch.path("notes")) && !is_dataset(&scratch.path("notes/readme.txt")));
    for (name, cause) in [
        ("notes", "No labelled"),
        ("gone", "Cannot read"),
        ("loop.yaml", "another data"),
        ("far.yaml", "not on this"),
    ] {
        assert_contains(
            &read_by(&scratch, name, &Rules::default())
                .unwrap_err()
                .to_string(),
            &[name, cause],
        );
    }
}
