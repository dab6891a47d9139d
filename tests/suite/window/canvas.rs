//! Paints a frame's triangles as egui's OpenGL shader does, so that pictures need no GPU and no display.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use eframe::egui::epaint::{Primitive, Vertex};
use eframe::egui::{
    Color32, ColorImage, Context, FullOutput, ImageData, Pos2, Rect, TextureId, TexturesDelta,
};
use egui_kittest::TestRenderer;

/// Clones share their textures.
#[derive(Clone, Default)]
pub struct Canvas(Rc<RefCell<HashMap<TextureId, ColorImage>>>);

impl TestRenderer for Canvas {
    fn handle_delta(&mut self, delta: &mut TexturesDelta) {
        let mut textures = self.0.borrow_mut();
        for (id, changes) in delta.set.drain() {
            for change in changes {
                let ImageData::Color(image) = change.image;
                let Some([left, top]) = change.pos else {
                    textures.insert(id, (*image).clone());
                    continue;
                };
                let texture = textures.get_mut(&id).unwrap();
                for (y, row) in image.pixels().chunks(image.width()).enumerate() {
                    let start = (top + y) * texture.width() + left;
                    texture.pixels_mut()[start..start + row.len()].copy_from_slice(row);
                }
            }
        }
        delta.clear();
    }
}

impl Canvas {
    pub fn paint(&self, ctx: &Context, output: &FullOutput) -> ColorImage {
        let scale = output.pixels_per_point;
        let screen = ctx.viewport_rect() * scale;
        let mut image = ColorImage::filled(
            [screen.width(), screen.height()].map(|side| side as usize),
            Color32::BLACK,
        );
        let textures = self.0.borrow();
        for clipped in ctx.tessellate(output.shapes.clone(), scale) {
            let Primitive::Mesh(mesh) = clipped.primitive else {
                continue;
            };
            let clip = (clipped.clip_rect * scale).intersect(screen);
            for corners in mesh.indices.chunks(3) {
                let corners = [0, 1, 2].map(|at| mesh.vertices[corners[at] as usize]);
                let corners = corners.map(|corner| Vertex {
                    pos: corner.pos * scale,
                    ..corner
                });
                triangle(&mut image, clip, corners, &textures[&mesh.texture_id]);
            }
        }
        image
    }
}

/// Covers the pixels whose centres are inside, counting the top and left edges in.
fn triangle(image: &mut ColorImage, clip: Rect, mut corners: [Vertex; 3], texture: &ColorImage) {
    corners.sort_by(|a, b| a.pos.y.total_cmp(&b.pos.y));
    let [a, b, c] = corners.map(|corner| corner.pos);
    let area = |p: Pos2, q: Pos2, r: Pos2| (q.x - p.x) * (r.y - p.y) - (q.y - p.y) * (r.x - p.x);
    let shade = |at: Pos2| {
        let weights =
            [area(at, b, c), area(a, at, c), area(a, b, at)].map(|part| part / area(a, b, c));
        let mix = |value: &dyn Fn(&Vertex) -> f32| {
            (0..3)
                .map(|at| value(&corners[at]) * weights[at])
                .sum::<f32>()
        };
        // Letters lie on whole pixels, so the nearest texel is the right one.
        let x = (mix(&|corner| corner.uv.x) * texture.width() as f32) as usize;
        let y = (mix(&|corner| corner.uv.y) * texture.height() as f32) as usize;
        let texel = texture[(x.min(texture.width() - 1), y.min(texture.height() - 1))];
        let channel = |at: usize| {
            (mix(&|corner| corner.color[at].into()) * f32::from(texel[at]) / 255.0).round() as u8
        };
        [0, 1, 2, 3].map(channel)
    };
    let is_flat = corners
        .iter()
        .all(|corner| (corner.color, corner.uv) == (corners[0].color, corners[0].uv));
    let flat = is_flat.then(|| shade(a));
    let span = |from: f32, to: f32, least: f32, most: f32| {
        (from - 0.5).ceil().max(least.round()) as usize
            ..(to - 0.5).ceil().min(most.round()) as usize
    };
    let width = image.width();
    for y in span(a.y, c.y, clip.top(), clip.bottom()) {
        let centre = y as f32 + 0.5;
        let crossing = |p: Pos2, q: Pos2| p.x + (q.x - p.x) * (centre - p.y) / (q.y - p.y);
        let long = crossing(a, c);
        let short = if centre < b.y {
            crossing(a, b)
        } else {
            crossing(b, c)
        };
        let row = &mut image.pixels_mut()[y * width..][..width];
        for x in span(long.min(short), long.max(short), clip.left(), clip.right()) {
            let [red, green, blue, alpha] =
                flat.unwrap_or_else(|| shade(Pos2::new(x as f32 + 0.5, centre)));
            #[expect(clippy::disallowed_methods, reason = "this makes no new colour")]
            let colour = Color32::from_rgba_premultiplied(red, green, blue, alpha);
            row[x] = if alpha == 255 {
                colour
            } else {
                row[x].blend(colour)
            };
        }
    }
}
