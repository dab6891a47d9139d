//! What a loss knows about a batch: how many images it has, how large they are, and how many objects they show.

/// Every image has the `usual` number of objects, except the last, which is the most crowded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Batch {
    /// At least 1.
    pub images: u64,
    /// The images' (height, width).
    pub size: [u64; 2],
    /// The objects in each image but the last.
    pub usual: u64,
    /// The objects in the last image.
    pub most: u64,
    /// The smallest and the largest side of a box, as shares of the image's side. `None` if no dataset tells.
    pub box_sides: Option<[f64; 2]>,
}

impl Batch {
    /// A batch without objects.
    pub const fn new(images: u64, size: [u64; 2]) -> Self {
        Self {
            images,
            size,
            usual: 0,
            most: 0,
            box_sides: None,
        }
    }

    pub const fn with_objects(self, usual: u64, most: u64) -> Self {
        Self {
            usual,
            most,
            ..self
        }
    }

    pub const fn with_images(self, images: u64) -> Self {
        Self { images, ..self }
    }

    pub const fn with_size(self, size: [u64; 2]) -> Self {
        Self { size, ..self }
    }

    /// The objects in all images together.
    pub fn objects(&self) -> u64 {
        self.usual * (self.images - 1) + self.most
    }

    /// The number of objects in each image, in order.
    pub fn objects_by_image(self) -> impl Iterator<Item = u64> {
        (1..self.images).map(move |_| self.usual).chain([self.most])
    }

    /// The shape of the images as one tensor.
    pub fn shape(&self, channels: u64) -> [u64; 4] {
        let [height, width] = self.size;
        [self.images, channels, height, width]
    }
}
