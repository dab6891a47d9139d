//! The annotation file of COCO and LVIS. Its lists come in any order.

use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::field::Field;
use super::json::Stream;
use super::kind::has_byte_order_mark;
use super::reading::Found;
use super::{Image, MOST_CLASSES, Progress, Rules};
use crate::error::{Error, Result};

/// Exporters write ids and numbers as text too.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Picture {
    id: Field,
    file_name: Option<String>,
    /// LVIS v1 has only this.
    coco_url: Option<String>,
    width: Field,
    height: Field,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Annotation {
    image_id: Field,
    category_id: Field,
    bbox: Field<4>,
    iscrowd: Field,
    ignore: Field,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Category {
    id: Field,
    name: Field,
}

fn number(value: &Value) -> Option<f64> {
    value
        .as_f64()
        .or_else(|| value.as_str()?.parse().ok())
        .or(value.as_bool().map(f64::from))
}

pub(super) fn read(path: &Path, rules: &Rules, progress: &Progress) -> Result<Found> {
    let mut images = IndexMap::<Value, Option<Image>>::new();
    let (mut ids, mut categories) = (IndexSet::new(), Vec::new());
    // The image, the category and the area of each.
    let mut boxes = Vec::<(u32, u32, f32)>::new();
    Stream::open(path, progress)?.entries(|stream, key| match key {
        "images" => stream.items(
            |Picture {
                 id: Field(id),
                 file_name,
                 coco_url,
                 width,
                 height,
             }| {
                let name =
                    file_name.or(coco_url.and_then(|url| url.rsplit('/').next().map(String::from)));
                let shape = number(&width.0)
                    .zip(number(&height.0))
                    .map(|(width, height)| [width as u32, height as u32]);
                let image = Image {
                    name: name.unwrap_or_else(|| format!("image {id}")),
                    shape,
                    ..Image::default()
                };
                images.insert(id, Some(image));
            },
        ),
        // No trainer passes a crowd or an empty box to its loss.
        "annotations" => stream.items(
            |Annotation {
                 image_id,
                 category_id,
                 bbox,
                 iscrowd,
                 ignore,
             }| {
                let is_left_out = [iscrowd, ignore]
                    .iter()
                    .any(|flag| number(&flag.0).is_some_and(|flag| flag != 0.0));
                let [width, height] = [2, 3].map(|index| number(&bbox.0[index]).unwrap_or(0.0));
                if width > 0.0 && height > 0.0 && !is_left_out {
                    let image = images.entry(image_id.0);
                    boxes.push((
                        image.index() as u32,
                        ids.insert_full(category_id.0).0 as u32,
                        (width * height) as f32,
                    ));
                    image.or_default();
                }
            },
        ),
        "categories" => stream.items(|category: Category| {
            categories.extend((categories.len() <= MOST_CLASSES as usize).then_some(category));
        }),
        _ => stream.items(|IgnoredAny| {}),
    })?;

    if categories.len() > MOST_CLASSES as usize {
        let cause = format!("It has over {MOST_CLASSES} categories");
        return Err(Error::new(cause, "Export the annotations again").in_file(path));
    }
    categories.retain(|category| rules.counts(category.name.0.as_str().unwrap_or_default()));
    let wanted: IndexSet<_> = categories.iter().map(|category| &category.id.0).collect();
    let counts: Vec<_> = ids
        .iter()
        .map(|id| rules.classes.is_empty() || wanted.contains(id))
        .collect();
    for (image, _, area) in boxes
        .into_iter()
        .filter(|&(_, category, _)| counts[category as usize])
    {
        images[image as usize]
            .iter_mut()
            .for_each(|image| image.add_in_pixels(area));
    }
    let mut found = Found {
        format: Some("COCO JSON"),
        marked: has_byte_order_mark(path).then(|| path.into()),
        ..Found::default()
    };
    found.declared = Some(categories.len() as u32).filter(|&count| count > 0);
    found.numbered = counts.iter().filter(|&&counts| counts).count() as u32;
    for (id, image) in images {
        let cause = || format!("It has annotations for image {id}, which is not among its images");
        match image {
            Some(image) => found.images.push(image),
            None => found
                .broken
                .push(Error::new(cause(), "Add the image, or remove them").in_file(path)),
        }
    }
    Ok(found)
}
