//! The objects that are assumed where a loss depends on their sizes.
//!
//! They are squares, placed anywhere inside the image. Their sides grow geometrically from 4% to 70% of the image's
//! short side.

const SMALLEST: f64 = 0.04;
const LARGEST: f64 = 0.7;
/// With more objects than this, several have the same size.
const MOST_SIZES: u64 = 64;
/// Coverage is sampled on a grid with this many points along each side, in one quarter of the image.
const SAMPLES: u32 = 6;

/// The objects of one size.
#[derive(Clone, Copy)]
pub struct Squares {
    /// In pixels.
    pub side: f64,
    pub count: f64,
}

/// Divides `count` objects among the sizes.
pub fn by_size(count: u64, [height, width]: [u64; 2]) -> impl Iterator<Item = Squares> {
    let sizes = count.min(MOST_SIZES);
    let short_side = height.min(width) as f64;
    (0..sizes).map(move |index| {
        let step = index as f64 / (sizes - 1).max(1) as f64;
        Squares {
            side: short_side * SMALLEST * (LARGEST / SMALLEST).powf(step),
            count: count as f64 / sizes as f64,
        }
    })
}

/// The expected share of the image that lies in some object. Smaller objects count as if they had `least_side`.
pub fn coverage(count: u64, image: [u64; 2], least_side: f64) -> f64 {
    let objects: Vec<Squares> = by_size(count, image).collect();
    // The chance that one object covers a sample point along one axis.
    let covers = |side: f64, axis: usize, sample: u32| {
        let length = image[axis] as f64;
        let position = length * (f64::from(sample) + 0.5) / f64::from(2 * SAMPLES);
        let margin = (least_side - side).max(0.0) / 2.0;
        let covering_places = side.max(least_side).min(position + margin);
        (covering_places / (length - side)).min(1.0)
    };
    let chance_of_no_object = |point: u32| -> f64 {
        let all_miss = |&Squares { side, count }: &Squares| {
            let hit = covers(side, 0, point / SAMPLES) * covers(side, 1, point % SAMPLES);
            (1.0 - hit).powf(count)
        };
        objects.iter().map(all_miss).product()
    };
    let points = SAMPLES * SAMPLES;
    1.0 - (0..points).map(chance_of_no_object).sum::<f64>() / f64::from(points)
}
