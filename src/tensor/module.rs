//! A model's parameters and buffers, under PyTorch's own names.
//!
//! There is no constructor to keep in step with the forward function: the first forward pass, on a `Torch` that
//! stands for the CPU, creates what it asks for, and `copy_to` then puts it all on the GPU.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::tape::Detail;
use super::{DType, Operator, Shape, Tensor, Torch};
use crate::timeline::{Category, Layer};

#[derive(Clone)]
pub struct Module(Rc<Parts>);

struct Parts {
    torch: Torch,
    training: Cell<bool>,
    tree: RefCell<Tree>,
}

#[derive(Clone, Default)]
struct Tree {
    /// The root comes first.
    branches: Vec<Branch>,
    entries: Vec<Entry>,
    channels_last: bool,
}

/// Children index `Tree::branches`, and entries `Tree::entries`.
#[derive(Clone, Default)]
struct Branch {
    named: Vec<(&'static str, usize)>,
    numbered: Vec<Option<usize>>,
    entries: Vec<(&'static str, usize)>,
}

#[derive(Clone)]
struct Entry {
    tensor: Tensor,
    role: Role,
    layer: Layer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The kernel of a convolution or linear layer. Some trainers give weight decay to these alone.
    Weight,
    Parameter,
    Buffer,
}

/// One submodule, such as `model.3.cv1`.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    module: &'a Module,
    branch: usize,
    is_frozen: bool,
    layer: Layer,
    parent: Layer,
}

impl Module {
    pub fn new(torch: &Torch) -> Self {
        let tree = Tree {
            branches: vec![Branch::default()],
            ..Tree::default()
        };
        Self(Rc::new(Parts {
            torch: torch.clone(),
            training: Cell::new(true),
            tree: RefCell::new(tree),
        }))
    }

    pub fn root(&self) -> Scope<'_> {
        Scope {
            module: self,
            branch: 0,
            is_frozen: false,
            layer: Layer::NONE,
            parent: Layer::NONE,
        }
    }

    /// `copy.deepcopy(self).to(device)`.
    pub fn copy_to(&self, torch: &Torch, category: Category) -> Self {
        let copy = Self(Rc::new(Parts {
            torch: torch.clone(),
            training: self.0.training.clone(),
            tree: self.0.tree.clone(),
        }));
        copy.replace_each(category, |old| Some(old.dtype));
        copy
    }

    /// `.half()` or `.float()`.
    pub fn convert(&self, dtype: DType, category: Category) {
        self.replace_each(category, |old| old.dtype.is_float().then_some(dtype));
    }

    /// `.to(memory_format=torch.channels_last)`: from now on its convolutions give channels-last maps.
    pub fn set_channels_last(&self) {
        self.0.tree.borrow_mut().channels_last = true;
    }

    /// `.train(mode)`.
    pub fn set_training(&self, mode: bool) {
        self.0.training.set(mode);
    }

    /// `.eval()`, with nothing trained.
    pub fn for_inference(self) -> Self {
        self.set_training(false);
        self.root().freeze();
        self
    }

    /// Frozen ones too.
    pub fn parameter_count(&self) -> u64 {
        let tree = self.0.tree.borrow();
        let parameters = tree
            .entries
            .iter()
            .filter(|entry| entry.role != Role::Buffer);
        parameters.fold(0, |count, entry| {
            count.saturating_add(entry.tensor.shape.count())
        })
    }

    /// The parameters that are trained: kernels, or else all others.
    pub(super) fn trained(&self, weights: bool) -> Vec<Tensor> {
        let tree = self.0.tree.borrow();
        let wanted = |entry: &&Entry| {
            entry.tensor.requires_grad() && (entry.role == Role::Weight) == weights
        };
        tree.entries
            .iter()
            .filter(wanted)
            .map(|entry| entry.tensor.clone())
            .collect()
    }

    /// `ModelEMA.update` scales one tensor at a time, so only the largest temporary counts.
    pub fn update_average(&self) {
        let tree = self.0.tree.borrow();
        let largest = tree
            .entries
            .iter()
            .map(|entry| &entry.tensor)
            .max_by_key(|tensor| tensor.bytes());
        self.0
            .torch
            .counting_as(Category::Ema, || drop(largest.map(Tensor::empty_like)));
    }

    fn replace_each(&self, category: Category, dtype: impl Fn(&Tensor) -> Option<DType>) {
        self.0.torch.counting_as(category, || {
            for Entry { tensor, layer, .. } in &mut self.0.tree.borrow_mut().entries {
                if let Some(dtype) = dtype(tensor) {
                    self.0.torch.visit(*layer, Layer::NONE);
                    let new = self.0.torch.empty(tensor.shape, dtype);
                    *tensor = if tensor.requires_grad() {
                        new.requiring_grad()
                    } else {
                        new
                    };
                }
            }
            self.0.torch.visit(Layer::NONE, Layer::NONE);
        });
    }
}

impl Scope<'_> {
    pub fn child(self, name: &'static str) -> Self {
        let branches = &mut self.module.0.tree.borrow_mut().branches;
        let branch = find(&branches[self.branch].named, name).unwrap_or_else(|| {
            let new = branches.len();
            branches[self.branch].named.push((name, new));
            branches.push(Branch::default());
            new
        });
        self.descend(branch, self.layer.child(name))
    }

    /// An item of an `nn.Sequential` or `nn.ModuleList`.
    pub fn item(self, index: usize) -> Self {
        let branches = &mut self.module.0.tree.borrow_mut().branches;
        let new = branches.len();
        let numbered = &mut branches[self.branch].numbered;
        numbered.resize(numbered.len().max(index + 1), None);
        let branch = *numbered[index].get_or_insert(new);
        if branch == new {
            branches.push(Branch::default());
        }
        // The YOLO trainers keep their list of layers in an attribute of this name.
        let list = if self.branch == 0 {
            Layer::NONE.child("model")
        } else {
            self.layer
        };
        self.descend(branch, list.child(index))
    }

    /// A child whose name ends in a number, such as `layer1`.
    pub fn numbered(self, name: &'static str, number: usize) -> Self {
        let branch = self.child(name).item(number).branch;
        self.descend(branch, self.layer.child(format_args!("{name}{number}")))
    }

    /// An item of a list of `count`, where a single one stands without a list.
    pub fn among(self, index: usize, count: usize) -> Self {
        if count == 1 { self } else { self.item(index) }
    }

    /// Counts what `work` allocates as this module's, for one that has no parameters.
    pub fn running<T>(self, work: impl FnOnce() -> T) -> T {
        self.module.0.torch.within(self.layer, work)
    }

    fn descend(self, branch: usize, layer: Layer) -> Self {
        self.module.0.torch.visit(layer, layer);
        Self {
            branch,
            layer,
            parent: self.layer,
            ..self
        }
    }

    /// This scope, but if `frozen`, the parameters that are made in it are not trained.
    pub fn frozen_if(self, frozen: bool) -> Self {
        Self {
            is_frozen: self.is_frozen || frozen,
            ..self
        }
    }

    /// `torch.utils.checkpoint`, in its reentrant form: keeps only `x`, and runs `forward` again during backward.
    pub fn checkpoint(
        self,
        x: Tensor,
        forward: impl Fn(Scope, Tensor) -> Tensor + 'static,
    ) -> Tensor {
        if !Tensor::is_recorded(&[&x]) {
            return forward(self, x);
        }
        let result = x.torch().no_grad(|| forward(self, x.clone())).detach();
        let (
            module,
            Self {
                branch,
                is_frozen,
                layer,
                parent,
                ..
            },
        ) = (self.module.clone(), self);
        let (input, autocasts) = (x.clone().detach(), x.torch().0.autocasts.get());
        let recompute = move |gradient| {
            let (input, scope) = (
                input.requiring_grad(),
                Scope {
                    module: &module,
                    branch,
                    is_frozen,
                    layer,
                    parent,
                },
            );
            input
                .torch()
                .autocast(autocasts, || forward(scope, input.clone()))
                .backward_from(gradient);
            input.take_gradient()
        };
        result.recorded_with(
            Operator::Custom,
            &[&x],
            &[],
            Detail::Recompute(Box::new(recompute)),
        )
    }

    pub fn is_training(self) -> bool {
        self.module.0.training.get()
    }

    pub(super) fn is_channels_last(self) -> bool {
        self.module.0.tree.borrow().channels_last
    }

    pub fn parameter(self, name: &'static str, shape: impl Into<Shape>) -> Tensor {
        self.tensor(self.entry(name, shape.into(), DType::F32, Role::Parameter))
    }

    pub fn buffer(self, name: &'static str, shape: impl Into<Shape>, dtype: DType) {
        self.entry(name, shape.into(), dtype, Role::Buffer);
    }

    /// `requires_grad_(False)` on all that is in it.
    pub fn freeze(self) {
        self.visit(|tensor| tensor.node = None);
    }

    /// Every parameter and buffer in it.
    pub(super) fn visit(self, mut work: impl FnMut(&mut Tensor)) {
        let Tree {
            branches, entries, ..
        } = &mut *self.module.0.tree.borrow_mut();
        let mut pending = vec![self.branch];
        while let Some(branch) = pending.pop().map(|index| &branches[index]) {
            branch
                .entries
                .iter()
                .for_each(|&(_, index)| work(&mut entries[index].tensor));
            pending.extend(
                branch
                    .named
                    .iter()
                    .map(|&(_, child)| child)
                    .chain(branch.numbered.iter().flatten().copied()),
            );
        }
    }

    /// A kernel, named `weight`.
    pub fn weight(self, shape: impl Into<Shape>) -> Tensor {
        self.tensor(self.entry("weight", shape.into(), DType::F32, Role::Weight))
    }

    fn tensor(self, index: usize) -> Tensor {
        self.module.0.tree.borrow().entries[index].tensor.clone()
    }

    fn entry(self, name: &'static str, shape: Shape, dtype: DType, role: Role) -> usize {
        let (
            torch,
            Tree {
                branches, entries, ..
            },
        ) = (&self.module.0.torch, &mut *self.module.0.tree.borrow_mut());
        torch.visit(self.layer, self.parent);
        find(&branches[self.branch].entries, name).unwrap_or_else(|| {
            let tensor = torch.counting_as(Category::Weights, || {
                let tensor = torch.empty(shape, dtype);
                if role == Role::Buffer || self.is_frozen {
                    tensor
                } else {
                    tensor.requiring_grad()
                }
            });
            branches[self.branch].entries.push((name, entries.len()));
            entries.push(Entry {
                tensor,
                role,
                layer: self.layer,
            });
            entries.len() - 1
        })
    }
}

fn find(names: &[(&'static str, usize)], name: &str) -> Option<usize> {
    names
        .iter()
        .find(|&&(known, _)| known == name)
        .map(|&(_, index)| index)
}
