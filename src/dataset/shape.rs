//! The shape of an image as a trainer loads it. Only the start of its file is read.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use exif::{In, Tag};
use imagesize::ImageType;

/// A JPEG's EXIF segment has at most 64 KiB, and comes first or after the short JFIF segment.
const HEADER: u64 = 72 << 10;

/// The width and the height. Phones save an upright photo on its side, with an EXIF tag by which OpenCV turns it.
pub(super) fn shape_of(image: &Path) -> Option<[u32; 2]> {
    if !image.is_file() {
        return None;
    }
    let size = imagesize::size(image).ok()?;
    let width = size.width.try_into().ok()?;
    let height = size.height.try_into().ok()?;
    // The orientations from 5 to 8 make a quarter turn.
    Some(if matches!(orientation(image), Some(5..=8)) {
        [height, width]
    } else {
        [width, height]
    })
}

fn orientation(image: &Path) -> Option<u32> {
    let mut header = Vec::new();
    File::open(image)
        .ok()?
        .take(HEADER)
        .read_to_end(&mut header)
        .ok()?;
    // The size of a HEIF or AVIF image already allows for its rotation.
    if matches!(imagesize::image_type(&header), Ok(ImageType::Heif(_))) {
        return None;
    }
    let reading = exif::Reader::new()
        .continue_on_error(true)
        .read_from_container(&mut Cursor::new(header));
    // A maker's broken field elsewhere does not hide the orientation from the trainers.
    let fields = reading
        .or_else(|error| error.distill_partial_result(|_| {}))
        .ok()?;
    fields
        .get_field(Tag::Orientation, In::PRIMARY)?
        .value
        .get_uint(0)
}
