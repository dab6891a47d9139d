//! What a tensor is without its gradient: a view of a storage. One `Rc` holds both, so tensors are cheap to move.

use std::rc::Rc;

use super::{DType, Shape, Torch};
use crate::timeline::Handle;

pub struct View {
    pub(super) shape: Shape,
    pub(super) dtype: DType,
    pub(super) strides: Shape,
    pub(super) torch: Torch,
    pub(super) storage: Storage,
}

pub(super) enum Storage {
    /// The view has its own allocation, or none if it is empty.
    Own(Option<Handle>),
    /// The view shares this other view's allocation.
    Of(Rc<View>),
}

impl View {
    pub(super) fn owner(self: &Rc<Self>) -> &Rc<Self> {
        if let Storage::Of(owner) = &self.storage {
            owner
        } else {
            self
        }
    }

    /// Whether anything else keeps its storage alive.
    pub(super) fn is_shared(self: &Rc<Self>) -> bool {
        Rc::strong_count(self) > 1 || Rc::strong_count(self.owner()) > 1
    }
}

impl Drop for View {
    fn drop(&mut self) {
        if let Storage::Own(Some(handle)) = self.storage {
            self.torch.release(handle);
        }
    }
}
