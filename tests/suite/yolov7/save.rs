use std::fs;

use serde_json::{Value, json};

use crate::common::assert_contains;
use crate::yolov7::{HYP, models};

fn command(saved: &Value) -> Vec<String> {
    shell_words::split(saved["command"].as_str().unwrap()).unwrap()
}

#[test]
fn batch_and_size_become_flags_and_touch_no_file() {
    let scratch = models();
    let saved =
        scratch.json("apply small.yaml --batch 6 --gpus 2 --size 500 --set adam=true --in-place");
    assert_eq!(saved["files"], json!([]));
    let model = scratch.path("small.yaml").canonicalize().unwrap();
    let wanted = format!(
        "python -m torch.distributed.launch --nproc_per_node 2 train.py --cfg {} --batch-size 12 --img-size 512 512 --adam",
        model.display()
    );
    assert_eq!(command(&saved).join(" "), wanted);
    assert_eq!(
        command(&scratch.json("apply auxiliary.yaml --batch 2 --in-place"))[1],
        "train_aux.py"
    );
}

#[test]
fn a_changed_hyp_goes_to_a_copy_that_keeps_every_other_byte() {
    let scratch = models();
    scratch.write("hyp.yaml", HYP);
    scratch.write("out-hyp.yaml", "someone else's");
    let saved = scratch
        .json("apply small.yaml hyp.yaml --set loss_ota=0 --set mixup=0.05 --output out.yaml");
    assert_eq!(saved["files"], json!(["out.yaml", "out-hyp-2.yaml"]));
    assert_eq!(
        scratch.read("out-hyp-2.yaml"),
        HYP.replace("loss_ota: 1", "loss_ota: 0") + "mixup: 0.05\r\n"
    );
    assert_eq!(
        (scratch.read("hyp.yaml"), scratch.read("out-hyp.yaml")),
        (HYP.into(), "someone else's".into())
    );
    assert!(
        command(&saved)
            .windows(2)
            .any(|pair| pair[0] == "--hyp" && pair[1].ends_with("out-hyp-2.yaml"))
    );
}

#[test]
fn without_a_hyp_file_the_copy_has_every_key_that_the_trainer_reads() {
    let scratch = models();
    scratch.json("apply small.yaml --set loss_ota=0 --output out.yaml");
    let hyp: serde_yaml::Mapping = serde_yaml::from_str(&scratch.read("out-hyp.yaml")).unwrap();
    assert_eq!(
        (
            hyp.len(),
            hyp["loss_ota"].as_u64(),
            hyp["weight_decay"].as_f64()
        ),
        (30, Some(0), Some(0.0005))
    );
}

#[test]
fn an_edit_keeps_the_encoding_and_changes_the_key_that_counts() {
    let scratch = models();
    let text = format!("nc: 5\n{}", scratch.read("small.yaml")).replace('\n', "\r\n");
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}# 车辆\r\n{text}").into(),
        |text| {
            format!("\u{feff}# 车辆\r\n{text}")
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect()
        },
        |text| [b"# \xb3\xb5\xc1\xbe \xe9t\xe9\r\n", text.as_bytes()].concat(),
    ];
    for encode in encodings {
        let path = scratch.write("m.yaml", encode(&text));
        scratch.json("apply m.yaml --classes 3 --in-place");
        assert_eq!(
            fs::read(path).unwrap(),
            encode(&text.replace("nc: 12", "nc: 3"))
        );
    }
}

#[test]
fn a_path_stays_one_word_of_the_command() {
    let name = "it's $(rm x) \"here\".yaml";
    let saved = models().json(&format!(
        "apply small.yaml --classes 2 --output {}",
        shell_words::quote(name)
    ));
    assert!(command(&saved)[3].ends_with(name));
}

#[test]
fn a_refused_save_writes_nothing() {
    let scratch = models();
    assert_contains(
        &scratch.refusal("apply small.yaml --no-amp --output out.yaml"),
        &["mixed precision"],
    );
    assert_contains(
        &scratch.refusal("apply small.yaml --set 'lr0=1\nx: y' --output out.yaml"),
        &["lr0"],
    );
    assert_contains(
        &scratch.refusal("apply small.yaml --classes 2 --output absent/out.yaml"),
        &["Cannot write"],
    );
    assert_contains(
        &scratch.refusal("apply small.yaml --classes 2"),
        &["--output", "--in-place"],
    );
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 3);
}
