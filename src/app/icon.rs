//! The program's icon, drawn from the file that the desktop entry uses.
#![allow(
    clippy::disallowed_methods,
    reason = "the icon is the same in both themes"
)]

use eframe::egui::{Color32, IconData, Painter, Pos2, Rect, Vec2, pos2, vec2};

/// The side of the drawing's `viewBox`.
const SIDE: f32 = 64.0;
const PIXELS: u32 = 64;

/// Each rectangle with the radius of its corners, from the back to the front.
fn shapes() -> Vec<(Rect, f32, Color32)> {
    let Ok(svg) = roxmltree::Document::parse(include_str!("../../assets/vramtune.svg")) else {
        return Vec::new();
    };
    let shape = |node: roxmltree::Node| {
        let number = |name| node.attribute(name)?.parse::<f32>().ok();
        let rect = Rect::from_min_size(
            pos2(number("x")?, number("y")?),
            vec2(number("width")?, number("height")?),
        );
        Some((
            rect,
            number("rx")?,
            Color32::from_hex(node.attribute("fill")?).ok()?,
        ))
    };
    svg.descendants().filter_map(shape).collect()
}

pub fn paint(painter: &Painter, area: Rect) {
    let scale = area.width() / SIDE;
    for (rect, radius, colour) in shapes() {
        painter.rect_filled(
            (rect * scale).translate(area.min.to_vec2()),
            radius * scale,
            colour,
        );
    }
}

pub fn pixels() -> IconData {
    let shapes = shapes();
    let scale = SIDE / PIXELS as f32;
    let colour = |centre: Pos2| {
        shapes
            .iter()
            .fold(Color32::TRANSPARENT, |behind, &(rect, radius, colour)| {
                let outside = rect.shrink(radius).signed_distance_to_pos(centre) - radius;
                behind.lerp_to_gamma(colour, (0.5 - outside / scale).clamp(0.0, 1.0))
            })
    };
    let centre =
        |at: u32| (pos2((at % PIXELS) as f32, (at / PIXELS) as f32) + Vec2::splat(0.5)) * scale;
    let rgba = (0..PIXELS * PIXELS)
        .flat_map(|at| colour(centre(at)).to_srgba_unmultiplied())
        .collect();
    IconData {
        rgba,
        width: PIXELS,
        height: PIXELS,
    }
}
