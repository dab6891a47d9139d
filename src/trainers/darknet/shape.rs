//! Every layer's input and output at one image size, or why Darknet cannot build the network at that size.

use super::map::Map;
use super::network::Network;
use super::outputs::{self, Fault};
use crate::error::{Error, Result};
use crate::trainers::Size;

/// Darknet warns about a detector whose sides are not multiples of this.
pub const USUAL_STRIDE: u32 = 32;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub input: Map,
    /// What a route or shortcut reads. With `antialiasing` that is the map before the blur.
    pub output: Map,
    /// What the next layer gets.
    pub next: Map,
}

impl Network<'_> {
    pub fn shapes(&self, size: Size) -> Result<Vec<Shape>> {
        self.propagate(size)
            .map_err(|(index, fault)| self.explain(index, fault, size))
    }

    pub fn builds_at(&self, size: Size) -> bool {
        self.propagate(size).is_ok()
    }

    /// What the sides must be multiples of. `None` if the network builds at no such size.
    pub fn stride(&self) -> Option<u32> {
        // An odd multiple is the hard case, because it can be halved only as often as the stride itself.
        (0..5)
            .map(|doublings| USUAL_STRIDE << doublings)
            .find(|stride| self.builds_at(Size::square(9 * stride)))
    }

    fn explain(&self, index: usize, fault: Fault, size: Size) -> Error {
        let section = &self.sections[index];
        match fault {
            Fault::Other {
                key,
                cause,
                next_step,
            } => section.error(key, cause, next_step),
            Fault::Join { key, first, second } => {
                let cause = format!("cannot join {first} with {second} when the input is {size}");
                let next_step = match self.stride() {
                    Some(stride) => format!("Make `width` and `height` multiples of {stride}"),
                    None => format!("Check that `{key}` names layers of one width and height"),
                };
                section.error(key, cause, next_step)
            }
        }
    }

    /// A fault comes with the index of its layer.
    fn propagate(&self, size: Size) -> Result<Vec<Shape>, (usize, Fault)> {
        let mut shapes = Vec::with_capacity(self.layers.len());
        let mut input = Map::new(size.width.into(), size.height.into(), self.channels);
        for index in 0..self.layers.len() {
            let shape = outputs::next_shape(&self.layers, &shapes, input)
                .map_err(|fault| (index, fault))?;
            input = shape.next;
            shapes.push(shape);
        }
        Ok(shapes)
    }
}
