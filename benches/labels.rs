//! The readers of large files, on datasets and a checkpoint that it writes to a temporary folder.
#![allow(clippy::unwrap_used)]

mod table;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use tempfile::TempDir;
use vramtune::dataset::{Dataset, Location, Progress, Rules};
use vramtune::document::Document;
use zip::write::SimpleFileOptions;

use self::table::{Table, time};

fn main() {
    let columns = [
        ("450 MB of COCO, ms", Some(3000.0)),
        ("Its memory, MB", Some(300.0)),
        ("100,000 label files, ms", Some(2000.0)),
        ("500 MB checkpoint, ms", Some(100.0)),
    ];
    let figures = [
        coco_450_mb(),
        most_resident_mb(),
        yolo_100_000_files(),
        checkpoint_500_mb(),
    ];
    Table::new("Large files", columns).row("Measured", figures);
}

/// Of this whole process so far. Only Linux tells it.
fn most_resident_mb() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mut words = status
        .split_whitespace()
        .skip_while(|&word| word != "VmHWM:");
    words
        .nth(1)
        .map_or(f64::NAN, |kib| kib.parse::<f64>().unwrap() * 1024.0 / 1e6)
}

/// As COCO's: about 7, with a long tail.
fn objects(random: &mut fastrand::Rng) -> u32 {
    1 + (-6.8 * (1.0 - random.f64()).ln()) as u32
}

fn read(path: &Path, images: u64) -> f64 {
    let read =
        || Dataset::read(&Location::at(path), &Rules::default(), &Progress::default()).unwrap();
    time(|| assert_eq!(read().train.images(), images))
}

fn yolo_100_000_files() -> f64 {
    let folder = TempDir::new().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let [images, labels] = ["images", "labels"].map(|name| folder.path().join(name));
    for folder in [&images, &labels] {
        fs::create_dir(folder).unwrap();
    }
    for index in 0..100_000 {
        let row = |_| {
            let [x, y, width, height] = [(); 4].map(|()| fastrand::f32());
            format!("{} {x:.6} {y:.6} {width:.6} {height:.6}\n", index % 80)
        };
        let rows: String = (0..objects(&mut random)).map(row).collect();
        fs::write(labels.join(format!("{index:012}.txt")), rows).unwrap();
        File::create(images.join(format!("{index:012}.jpg"))).unwrap();
    }
    read(&images, 100_000)
}

fn coco_450_mb() -> f64 {
    const IMAGES: u64 = 118_287;
    let folder = TempDir::new().unwrap();
    let mut random = fastrand::Rng::with_seed(2);
    let path = folder.path().join("instances_train.json");
    let mut file = BufWriter::new(File::create(&path).unwrap());
    let image =
        |id| format!(r#"{{"file_name": "{id:012}.jpg", "height": 480, "width": 640, "id": {id}}}"#);
    write!(
        file,
        r#"{{"images": [{}], "annotations": ["#,
        (0..IMAGES).map(image).collect::<Vec<_>>().join(",")
    )
    .unwrap();
    for id in 0..860_001 {
        let outline: Vec<_> = (0..58)
            .map(|_| format!("{:.2}", 640.0 * random.f32()))
            .collect();
        let comma = if id == 0 { "" } else { "," };
        let outline = outline.join(",");
        let image = random.u64(..IMAGES);
        let rest = format!(
            r#""image_id": {image}, "bbox": [12.5,40.25,88.0,61.75], "category_id": {}"#,
            id % 80
        );
        write!(file, r#"{comma}{{"segmentation": [[{outline}]], "area": 2765.14, "iscrowd": 0, {rest}, "id": {id}}}"#)
            .unwrap();
    }
    write!(file, "]}}").unwrap();
    assert!(file.into_inner().unwrap().metadata().unwrap().len() >= 450_000_000);
    read(&path, IMAGES)
}

/// More than YOLOv9-E has with its optimizer.
const TENSORS: usize = 5000;

/// A pickled string.
fn text(text: &str) -> Vec<u8> {
    let length = (text.len() as u32).to_le_bytes();
    [b"X", &length[..], text.as_bytes()].concat()
}

/// A parameter's name and value, as `torch.save` writes them.
fn pickled_tensor(index: usize) -> Vec<u8> {
    let storage = [
        &text("storage")[..],
        b"ctorch\nHalfStorage\n",
        &text(&index.to_string()),
        &text("cpu"),
    ]
    .concat();
    let rest =
        b"MP\xc3tQK\0(K2K(K\x05K\x05t(M\xe8\x03K\x19K\x05K\x01t\x89ccollections\nOrderedDict\n)RtR";
    [
        &text(&format!("{index}.weight"))[..],
        b"ctorch._utils\n_rebuild_tensor_v2\n((",
        &storage,
        rest,
    ]
    .concat()
}

fn pickled_model() -> Vec<u8> {
    let pickle: [&[u8]; _] = [
        b"\x80\x02}(",
        &text("model"),
        b"cultralytics.nn.tasks\nDetectionModel\n)\x81}(",
        &text("_parameters"),
        b"}(",
        &(0..TENSORS).flat_map(pickled_tensor).collect::<Vec<_>>(),
        b"u",
        &text("yaml"),
        b"}(",
        &[&text("nc")[..], b"K\x05", &text("backbone")].concat(),
        &[
            b"](](J\xff\xff\xff\xffK\x01",
            &text("Conv")[..],
            b"](K@K\x03K\x08eee",
            &text("head"),
        ]
        .concat(),
        &[
            b"](](](K\0eK\x01",
            &text("Detect")[..],
            b"](",
            &text("nc"),
            b"eee",
        ]
        .concat(),
        b"uubu.",
    ];
    pickle.concat()
}

/// From opening to an answer.
fn checkpoint_500_mb() -> f64 {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("best.pt");
    let mut zip = zip::ZipWriter::new(BufWriter::new(File::create(&path).unwrap()));
    let values = (0..TENSORS).map(|index| (format!("data/{index}"), vec![1; 100_000]));
    for (name, bytes) in [("data.pkl".into(), pickled_model())]
        .into_iter()
        .chain(values)
    {
        zip.start_file(format!("best/{name}"), SimpleFileOptions::default())
            .unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap().flush().unwrap();
    time(|| {
        assert_eq!(
            Document::open(std::slice::from_ref(&path))
                .unwrap()
                .answer(None)
                .unwrap()
                .classes,
            Some(5)
        )
    })
}
