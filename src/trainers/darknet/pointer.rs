//! A device pointer, as Darknet's layers hold one for each buffer.

use super::buffers::{Buffer, Role, VALUE};
use super::network::Network;
use super::shape::Shape;
use crate::bytes::Bytes;
use crate::timeline::{self, Category, Handle, Label, Timeline};

/// It may be null.
#[derive(Clone, Copy, Default)]
pub struct Pointer(Option<Handle>);

/// The network at one input size.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub network: &'a Network<'a>,
    pub shapes: &'a [Shape],
    /// In one forward pass.
    pub images: u64,
}

impl Pointer {
    pub fn bytes(self, timeline: &Timeline) -> Bytes {
        self.0
            .map_or(Bytes::ZERO, |handle| timeline.allocations[handle.0].bytes)
    }

    pub fn free(&mut self, timeline: &mut Timeline) {
        if let Some(handle) = self.0.take() {
            timeline.release(handle);
        }
    }

    /// Darknet frees before it allocates, so the old and the new buffer never exist together.
    pub fn replace(&mut self, timeline: &mut Timeline, bytes: Bytes, category: Category) {
        self.free(timeline);
        if bytes > Bytes::ZERO {
            self.0 = Some(timeline.allocate(bytes, category));
        }
    }

    /// The same for a layer's own buffer, which gets the layer's name.
    pub fn renew(&mut self, timeline: &mut Timeline, buffer: Buffer, layout: Layout) {
        self.replace(timeline, buffer.bytes, buffer.category);
        if self.0.is_some() {
            timeline.label(|| label(buffer, layout));
        }
    }

    /// Replaces the buffer if it is too small.
    pub fn grow(&mut self, timeline: &mut Timeline, bytes: Bytes, category: Category) {
        if self.bytes(timeline) < bytes {
            self.replace(timeline, bytes, category);
        }
    }
}

fn label(buffer: Buffer, layout: Layout) -> Label {
    let index = buffer.layer;
    let name = layout.network.sections[index].name();
    let output = layout.shapes[index].output;
    let values = buffer.bytes.0 / VALUE.0;
    let is_map = values == layout.images * output.values
        && matches!(buffer.category, Category::Activations | Category::Loss);
    Label {
        layer: timeline::Layer::NONE.child(format_args!("{index} {name}")),
        shape: if is_map {
            vec![layout.images, output.channels, output.height, output.width]
        } else {
            vec![values]
        },
        kind: match buffer.role {
            Role::Output => "output",
            Role::Delta => "delta",
            Role::Saved => "saved",
            Role::Average => "average",
            Role::Leaked | Role::Other => "f32",
        },
    }
}
