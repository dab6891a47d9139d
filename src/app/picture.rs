//! A picture of part of the window, as a PNG.

use eframe::egui::{ColorImage, Context, Rect};

use super::background::Background;
use super::command::Command;
use crate::error::{Error, Result};

/// Takes `area` as this frame paints it.
pub fn take(ctx: &Context, area: Rect, background: &Background) {
    let area = area * ctx.pixels_per_point();
    let background = background.clone();
    ctx.request_screenshot(move |window| {
        background.start(move || {
            let whole = Rect::from_min_size(
                Default::default(),
                [window.width() as f32, window.height() as f32].into(),
            );
            encode(&window.region(&area.intersect(whole), None))
                .map_or_else(Command::Failed, Command::Pictured)
        });
    });
}

fn encode(image: &ColorImage) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, image.width() as u32, image.height() as u32);
    encoder.set_color(png::ColorType::Rgb);
    let pixels: Vec<_> = image
        .pixels()
        .iter()
        .flat_map(|pixel| [pixel.r(), pixel.g(), pixel.b()])
        .collect();
    let written = encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&pixels));
    written.map_err(|error| {
        Error::new(
            format!("Cannot make the picture: {error}"),
            "Enlarge the window",
        )
    })?;
    Ok(bytes)
}
