use vramtune::dataset::{Augmentation, Dataset, Image, Location, Partner, Progress, Rules, Split};

use crate::common::Scratch;

fn split(counts: impl IntoIterator<Item = u32>) -> Split {
    Split::new(
        counts
            .into_iter()
            .map(|objects| Image {
                objects,
                ..Image::default()
            })
            .collect(),
    )
}

/// The figures are of 12,000 images from the loaders of YOLOv7 a207844 and Ultralytics 8.4.190, given such labels.
#[test]
fn mosaics_agree_with_the_trainers_loaders() {
    let mut random = fastrand::Rng::with_seed(4);
    let row = |_| format!("0 0.5 0.5 {0} {0}\n", 0.02 * 20f64.powf(random.f64()));
    let scratch = Scratch::with("labels/a.txt", (0..50).map(row).collect::<String>());
    let dataset = Dataset::read(
        &Location::at(scratch.path("labels")),
        &Rules::default(),
        &Progress::default(),
    )
    .unwrap();
    let p5 = |key: &str| {
        [("scale", 0.9), ("mixup", 0.15), ("translate", 0.2)]
            .iter()
            .find(|it| it.0 == key)
            .map(|it| it.1)
    };
    for (augmentation, drawn) in [
        (Augmentation::yolov7(p5), [88.3, 177.0, 279.0, 362.0]),
        (
            Augmentation::ultralytics(|_| None, 8),
            [72.0, 134.0, 175.0, 191.0],
        ),
    ] {
        let spread = dataset.train.spread(&augmentation);
        let computed = [
            spread.mean(),
            spread.exceeded(0.1),
            spread.exceeded(0.01),
            spread.exceeded(0.001),
        ];
        assert!(
            computed
                .iter()
                .zip(drawn)
                .all(|(ours, theirs)| (ours / theirs - 1.0).abs() < 0.08),
            "{computed:?}"
        );
    }
}

#[test]
fn sums_agree_with_drawn_batches() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..5 {
        let counts: Vec<u32> = (0..300)
            .map(|_| (300.0 * random.f64().powi(6)) as u32)
            .collect();
        let (batch, mixup) = (random.u64(1..24), random.f64());
        let augmentation = Augmentation {
            mixup,
            partner: Partner::File,
            ..Augmentation::NONE
        };
        let spread = split(counts.clone()).spread(&augmentation).times(batch);
        let mut image = || {
            (0..1 + u32::from(random.f64() < mixup))
                .map(|_| counts[random.usize(..300)])
                .sum::<u32>()
        };
        let mut drawn: Vec<u32> = (0..20_000)
            .map(|_| (0..batch).map(|_| image()).sum())
            .collect();
        drawn.sort_unstable();
        let (computed, drawn) = (spread.exceeded(0.01), f64::from(drawn[19_800]));
        assert!(
            (computed / drawn - 1.0).abs() < 0.04,
            "{computed} against {drawn} at a batch of {batch}"
        );
    }
}

#[test]
fn a_small_pool_brings_one_file_twice_into_a_mosaic() {
    let split = split(std::iter::repeat_n(5, 50_000).chain([900]));
    let worst = |augmentation| split.spread(&augmentation).exceeded(2e-8);
    assert!(worst(Augmentation::yolov5(|_| None)) < 950.0);
    assert!(worst(Augmentation::ultralytics(|_| None, 8)) > 1200.0);
}

#[test]
fn no_setting_or_count_is_too_odd() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..30 {
        let values = [f64::NAN, -1.0, 0.0, 0.3, 1.0, 1e30];
        let (scale, rest) = (values[random.usize(..6)], values[random.usize(..6)]);
        let hyp = |key: &str| Some(if key == "scale" { scale } else { rest });
        let augmentation = if random.bool() {
            Augmentation::yolov7(hyp)
        } else {
            Augmentation::ultralytics(hyp, 1)
        };
        let split =
            split((0..random.usize(1..20)).map(|_| [0, 1, 7, 3_000_000][random.usize(..4)]));
        let worst = split.spread(&augmentation).times(65_536).exceeded(1e-9);
        assert!(
            (0.0..=65_536.0 * 20.0 * f64::from(split.most())).contains(&worst),
            "{augmentation:?}: {worst}"
        );
    }
}
