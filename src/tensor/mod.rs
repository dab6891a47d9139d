//! Tensors that have a shape but no values. They allocate and release on a timeline as PyTorch's do on a GPU.
//!
//! Operators take their operands by value, so a temporary dies where Python's would, and a clone stands for a
//! Python name that keeps it alive. Shadowing a Rust variable frees nothing: assign to it instead.
//!
//! A variable whose name starts with `_` stands for a Python variable that is only held, until its function returns.

mod autocast;
mod backward;
mod convolution;
mod layers;
mod layout;
mod math;
mod matmul;
mod module;
mod muon;
mod operator;
mod optimizer;
mod resize;
mod scope;
mod shape;
mod split;
mod storage;
mod tape;
mod torch;
mod views;

use std::ops::Deref;
use std::rc::Rc;

pub use convolution::{ConvOptions, Window};
pub use layers::Reduction;
pub use module::Module;
pub use operator::Operator;
pub use optimizer::{Algorithm, Groups, Optimizer};
pub use scope::Scope;
pub use shape::{DType, Shape};
pub use torch::Torch;

use self::storage::{Storage, View};
use self::tape::Node;
use crate::bytes::Bytes;

#[derive(Clone)]
pub struct Tensor {
    view: Rc<View>,
    /// Where its gradient goes. `None` if it needs none.
    node: Option<Rc<Node>>,
}

impl Deref for Tensor {
    type Target = View;
    fn deref(&self) -> &View {
        &self.view
    }
}

impl Tensor {
    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn torch(&self) -> &Torch {
        &self.torch
    }

    pub fn requires_grad(&self) -> bool {
        self.node.is_some()
    }

    pub fn detach(self) -> Self {
        Self { node: None, ..self }
    }

    /// A new tensor of this shape, type and order of dimensions, as `torch.zeros_like` makes.
    pub fn empty_like(&self) -> Self {
        self.empty_as(self.dtype)
    }

    /// The same in another type, such as the result of a comparison.
    pub fn empty_as(&self, dtype: DType) -> Self {
        self.torch
            .empty_strided(self.shape, self.shape.strides_like(self.strides), dtype)
    }

    fn bytes(&self) -> Bytes {
        self.dtype.size() * self.shape.count()
    }

    /// Whether its values fill its storage without gaps or repeats, in any order.
    fn is_dense(&self) -> bool {
        self.shape
            .strides_agree(self.strides, self.shape.strides_like(self.strides))
    }

    /// A view of the same storage, which autograd does not know about.
    fn alias(&self, shape: Shape, strides: Shape) -> Self {
        let torch = self.torch.clone();
        let storage = Storage::Of(self.view.owner().clone());
        Self {
            view: Rc::new(View {
                shape,
                dtype: self.dtype,
                strides,
                torch,
                storage,
            }),
            node: None,
        }
    }
}
