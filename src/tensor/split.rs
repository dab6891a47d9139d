//! `split` and `chunk`: views whose gradients wait for each other, and are then joined.

use std::rc::Rc;

use super::layout::Layout;
use super::tape::{Detail, Node};
use super::{Operator, Tensor};

/// A tensor that is being split.
pub struct Splitting(Tensor);

impl Tensor {
    pub fn splitting(self) -> Splitting {
        Splitting(self.clone().detach().recorded_with(
            Operator::Split,
            &[&self],
            &[],
            Detail::Whole,
        ))
    }

    /// Leaves a part's gradient with the whole. Tells whether it is the first.
    pub(super) fn wait_at(self, whole: &Rc<Node>) -> bool {
        let held = &mut *whole.held.borrow_mut();
        held.saved.push(self.view.clone());
        let is_first = held.gradient.is_none();
        // The joined gradient is channels-last only if every part's is.
        if is_first || self.layout() == Layout::Contiguous {
            held.gradient = Some(self);
        }
        is_first
    }
}

impl Splitting {
    /// The next `length` entries of one dimension.
    pub fn part(&self, dimension: usize, length: u64) -> Tensor {
        let part = self
            .0
            .alias(self.0.shape.with(dimension, length), self.0.strides);
        part.recorded_with(Operator::Split, &[&self.0], &[], Detail::Part)
    }
}
