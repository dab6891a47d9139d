use serde_json::json;

use crate::common::{Scratch, assert_contains, fixture_text, notes_on};
use crate::labels::{coco, tally, yolo};

#[test]
fn the_yolo_commands_follow_their_data_file() {
    let scratch = Scratch::with(
        "data.yaml",
        "train: images\nval: images\nnames: [bolt, nut]\n",
    );
    yolo(&scratch, ["images", "labels"], [3, 3, 3, 2000]);
    let estimate =
        |command: &str| scratch.json(&format!("estimate --command '{command}' --gpu T4"));
    for command in [
        "yolo train model=yolo11n.pt data=data.yaml",
        "python train.py --weights yolov5n.pt --data data.yaml",
    ] {
        let answer = estimate(command);
        assert_eq!(
            (tally(&answer), &answer["classes"]),
            ([4, 2009, 2000], &json!(2)),
            "{command}"
        );
        assert!(
            answer["objects"]["most"].as_u64().unwrap() > 4000,
            "{command}"
        );
    }
    let plain = estimate("yolo train model=yolo11n.pt data=data.yaml mosaic=0");
    assert_eq!(plain["objects"]["most"], 2000);
}

#[test]
fn detectron2_finds_its_own_datasets_and_pads_to_their_shapes() {
    let config = "_BASE_: COCO-Detection/faster_rcnn_R_50_FPN_1x.yaml\nDATASETS:\n  TRAIN: (\"coco_2017_train\",)\n";
    let scratch = Scratch::with("configs/mine.yaml", config);
    assert_eq!(
        scratch.json("estimate configs/mine.yaml")["input_size"],
        json!([1344, 800])
    );
    let file = coco(&[(640, 480, 3), (600, 600, 400), (2000, 500, 0)]);
    scratch.write(
        "datasets/coco/annotations/instances_train2017.json",
        file.to_string(),
    );
    let answer = scratch.json("estimate configs/mine.yaml");
    assert_eq!(
        (tally(&answer), &answer["objects"]["most"]),
        ([2, 403, 400], &json!(400))
    );
    assert_eq!(answer["input_size"], json!([1088, 800]));
    let unfiltered =
        scratch.json("estimate configs/mine.yaml --set DATALOADER.FILTER_EMPTY_ANNOTATIONS=False");
    assert_eq!(unfiltered["input_size"], json!([1344, 800]));
}

#[test]
fn maskal_reads_the_images_that_it_gathered() {
    let network = "network_config: COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_3x.yaml\n";
    let rest =
        "dataroot: ./data\nclasses: [bolt]\ntrain_batch_size: 1\ndropout_probability: 0.25\n";
    let scratch = Scratch::with("maskAL.yaml", format!("{network}{rest}"));
    scratch.write("data/train.json", coco(&[(640, 480, 120)]).to_string());
    let answer = scratch.json("estimate maskAL.yaml");
    assert_eq!(answer["objects"]["most"], 120);
    assert_contains(
        &notes_on(&answer, "--dataset"),
        &["has 3 classes, and the model 1"],
    );
}

fn mmdet(dataset: &str) -> Scratch {
    let scratch = Scratch::with("mask.py", fixture_text("mmdet/mask.py"));
    scratch.write(
        "mine.py",
        format!("_base_ = 'mask.py'\ntrain_dataloader = dict(dataset=dict({dataset}))\n"),
    );
    scratch
}

#[test]
fn mmdetection_follows_its_annotation_file() {
    let scratch =
        mmdet("data_root='data/', ann_file='train.json', metainfo=dict(classes=('bolt', 'nut'))");
    let assumed = scratch.json("estimate mine.py");
    assert_contains(
        &notes_on(&assumed, "train_dataloader.batch_sampler"),
        &["both landscape and portrait"],
    );

    scratch.write(
        "data/train.json",
        coco(&[(640, 480, 3), (640, 480, 1500)]).to_string(),
    );
    let answer = scratch.json("estimate mine.py");
    assert_eq!(
        (tally(&answer), &answer["input_size"]),
        ([2, 1002, 1000], &json!([640, 480]))
    );
    assert_eq!(notes_on(&answer, "train_dataloader.batch_sampler"), "");
    assert_contains(
        answer["summary"].as_str().unwrap(),
        &["1.jpg has 1000 labels"],
    );

    // A resolution means the same whatever the files' shapes.
    scratch.json("apply mine.py --size 400x240 --output half.py");
    assert_eq!(
        scratch.json("estimate half.py")["input_size"],
        json!([320, 256])
    );

    scratch.write("data/train.json", "{\"images\": [");
    let broken = scratch.json("estimate mine.py");
    assert_eq!(broken["required_bytes"], assumed["required_bytes"]);
    assert_contains(
        &notes_on(&broken, "--dataset"),
        &["not read", "train.json:1"],
    );
}

#[test]
fn mmdetection_pastes_as_its_pipeline_says() {
    let most = |steps: &str| {
        let scratch = mmdet(&format!("ann_file='train.json', pipeline=[{steps}]"));
        scratch.write("train.json", coco(&[(640, 640, 50); 4]).to_string());
        scratch.json("estimate mine.py")["objects"]["most"]
            .as_u64()
            .unwrap()
    };
    assert_eq!(most(""), 50);
    assert!((190..=205).contains(&most("dict(type='Mosaic')")));
    assert!((240..=255).contains(&most("dict(type='Mosaic'), dict(type='MixUp')")));
    let cropped = "dict(type='Mosaic'), dict(type='RandomAffine', scaling_ratio_range=(1, 2), border=(-320, -320))";
    assert!((50..70).contains(&most(cropped)));
}

#[test]
fn visualdet3d_counts_its_own_types_in_its_split() {
    let paths =
        "cfg.path.data_path = 'kitti/training'\ncfg.data.train_split_file = 'splits/train.txt'\n";
    let scratch = Scratch::with("mono.py", fixture_text("visualdet3d/mono.py") + paths);
    let row = |name: &str| format!("{name} 0 0 -1.2 100 120 160 180 1.5 1.6 3.9 2 1.5 20 -1.1\n");
    scratch.write(
        "kitti/training/label_2/000001.txt",
        row("Car").repeat(70) + &row("Tram"),
    );
    scratch.write("kitti/training/label_2/000002.txt", row("Car").repeat(99));
    scratch.write("splits/train.txt", "000001\n");
    let answer = scratch.json("estimate mono.py");
    assert_eq!(
        (tally(&answer), &answer["objects"]["most"]),
        ([1, 70, 70], &json!(70))
    );
}

#[test]
fn darknet_needs_no_more_for_a_crowd_but_drops_it() {
    let scratch = Scratch::with("net.cfg", fixture_text("darknet/detector.cfg"));
    yolo(&scratch, ["obj", "obj"], [3, 900]);
    let answer = scratch.json("estimate net.cfg --dataset obj");
    assert_eq!(
        answer["required_bytes"],
        scratch.json("estimate net.cfg")["required_bytes"]
    );
    assert_contains(&notes_on(&answer, "max"), &["room for 200", "max=900"]);
}

#[test]
fn a_detectron2_script_leads_to_the_labels_that_it_registers() {
    let script = "import os\nfrom detectron2 import model_zoo\nfrom detectron2.data.datasets import register_coco_instances\n\
        for part in ['train', 'val']:\n    \
        register_coco_instances('bolts_' + part, {}, os.path.join('/content/bolts', part, 'labels.json'), part)\n\
        cfg = model_zoo.get_config('COCO-Detection/faster_rcnn_R_50_FPN_1x.yaml')\n\
        cfg.DATASETS.TRAIN = ('bolts_train',)\ncfg.DATASETS.TEST = ('bolts_val',)\n\
        cfg.SOLVER.MAX_ITER = len(os.listdir('train')) * 20\nDefaultTrainer(cfg).train()\n";
    let scratch = Scratch::with("learn.py", script);
    scratch.write(
        "bolts/train/labels.json",
        coco(&[(640, 480, 3), (600, 600, 400)]).to_string(),
    );
    scratch.write("bolts/val/labels.json", coco(&[(640, 480, 5)]).to_string());
    let answer = scratch.json("estimate learn.py");
    assert_eq!(tally(&answer), [2, 403, 400]);
    assert_contains(&notes_on(&answer, "SOLVER.MAX_ITER"), &["90000 iterations"]);
}
