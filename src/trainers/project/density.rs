//! How crowded images are taken to be where no labels were read.

use crate::dataset::Known;

/// The counts per image are assumed to fall off exponentially. A run is assumed to meet the most crowded of this
/// many images.
pub(crate) const IMAGES_MET: f64 = 10_000.0;
/// A mosaic joins four files and crops them, which multiplies the objects by this on average. It was counted over
/// 1,000 draws from Ultralytics' loader with its default hyperparameters.
const MOSAIC_GAIN: f64 = 1.7;
/// About one mosaic in a hundred shows its four files nearly whole, so 100 of `IMAGES_MET` do. The largest of 100
/// normal draws lies this many standard deviations over their mean.
const FULLEST_OF_100: f64 = 2.5;

/// The objects that an image brings to the loss.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Density {
    pub(super) mean: f64,
    /// In the most crowded image.
    most: u64,
    /// How many files can be pasted into one image.
    pub(super) files: u64,
    pub(super) known: Option<&'static Known>,
    growth: Growth,
}

/// How the most crowded image grows when the user raises the mean.
#[derive(Clone, Copy, Debug)]
enum Growth {
    InProportion,
    /// Data that is denser than COCO is mostly dense in every file, as players on a pitch or goods on a shelf are. Its
    /// fullest image is a mosaic that shows four ordinary files whole.
    ByWholeMosaics,
}

impl Density {
    /// For data of which only a usual mean is known. Up to `files` are pasted into one image.
    pub fn exponential(mean: f64, files: u64) -> Self {
        let most = (mean * IMAGES_MET.ln()).ceil() as u64;
        Self {
            mean,
            most,
            files,
            known: None,
            growth: Growth::InProportion,
        }
    }

    /// For a loader that pastes `files` together without cropping any. Data that is not `known` is like COCO.
    pub fn uncropped(known: Option<&'static Known>, files: u64) -> Self {
        let counts = known.unwrap_or(&Known::COCO).train;
        let mean = to_tenths(counts.mean * files as f64);
        // The most crowded file is pasted together with ordinary ones.
        let most = counts.most + (counts.mean * (files - 1) as f64).ceil() as u64;
        Self {
            mean,
            most,
            files,
            known,
            growth: Growth::InProportion,
        }
    }

    /// `self` is a loader's density on COCO. This gives the same loader's density on another public dataset.
    pub fn on(self, known: Option<&'static Known>) -> Self {
        let Some(dataset) = known else { return self };
        let mean = to_tenths(self.mean * dataset.train.mean / Known::COCO.train.mean);
        Self {
            mean,
            ..Self::uncropped(known, self.files)
        }
    }

    /// For a loader of which every image is a mosaic of four.
    pub fn of_mosaics(self) -> Self {
        if self.known.is_some() {
            self
        } else {
            Self {
                growth: Growth::ByWholeMosaics,
                ..self
            }
        }
    }

    /// The most crowded image at another mean. It never falls as the mean rises.
    pub(super) fn most_at(&self, mean: f64) -> u64 {
        let in_proportion = (self.most as f64 * (mean / self.mean)).round() as u64;
        match self.growth {
            Growth::InProportion => in_proportion,
            Growth::ByWholeMosaics => {
                let four_files = 4.0 * mean / MOSAIC_GAIN;
                // The standard deviation of a count is at least about its square root.
                let whole_mosaic = (four_files + FULLEST_OF_100 * four_files.sqrt()).ceil() as u64;
                in_proportion.min(self.most).max(whole_mosaic)
            }
        }
    }
}

pub(super) fn to_tenths(number: f64) -> f64 {
    (10.0 * number).round() / 10.0
}
