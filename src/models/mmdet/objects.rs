//! Where a loss depends on the objects' sizes, they are taken to be squares placed anywhere inside the image,
//! with sides that grow geometrically from 4% to 70% of its short side.

const SMALLEST: f64 = 0.04;
const LARGEST: f64 = 0.7;
/// More objects than this share their sizes.
const MOST_SIZES: u64 = 64;
/// Coverage is sampled on a grid of this many points a side, in one quarter of the image.
const SAMPLES: u32 = 6;

/// Each side in pixels, and how many of `count` objects have it.
pub(super) fn sides(count: u64, [height, width]: [u64; 2]) -> impl Iterator<Item = (f64, f64)> {
    let (sizes, short) = (count.min(MOST_SIZES), height.min(width) as f64);
    (0..sizes).map(move |index| {
        let step = index as f64 / (sizes - 1).max(1) as f64;
        (
            short * SMALLEST * (LARGEST / SMALLEST).powf(step),
            count as f64 / sizes as f64,
        )
    })
}

/// The expected share of the image that lies in some object, if none counts as smaller than `least_side`.
pub(super) fn coverage(count: u64, image: [u64; 2], least_side: f64) -> f64 {
    let objects: Vec<(f64, f64)> = sides(count, image).collect();
    let spans = |side: f64, axis: usize, sample: u32| {
        let length = image[axis] as f64;
        let place = length * (f64::from(sample) + 0.5) / f64::from(2 * SAMPLES);
        (side
            .max(least_side)
            .min(place + (least_side - side).max(0.0) / 2.0)
            / (length - side))
            .min(1.0)
    };
    let is_free = |point: u32| -> f64 {
        let missed = |&(side, count): &(f64, f64)| {
            (1.0 - spans(side, 0, point / SAMPLES) * spans(side, 1, point % SAMPLES)).powf(count)
        };
        objects.iter().map(missed).product()
    };
    1.0 - (0..SAMPLES * SAMPLES).map(is_free).sum::<f64>() / f64::from(SAMPLES * SAMPLES)
}
