//! The backward pass, after `torch/csrc/autograd/engine.cpp` and `input_buffer.cpp`.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::rc::Rc;

use smallvec::SmallVec;

use super::layout::Layout;
use super::operator::Gradient;
use super::tape::{Detail, Held, Node};
use super::{DType, Tensor, Torch};
use crate::timeline::{Category, Convolution, Pass};

/// A node that has a gradient. Every user of a result comes after it, so the latest is always ready to run.
struct Waiting(Rc<Node>);

impl Tensor {
    pub fn backward(&self) {
        self.backward_from(self.empty_like());
    }

    pub(super) fn backward_from(&self, gradient: Self) {
        let Some(root) = &self.node else { return };
        let mut waiting = BinaryHeap::new();
        deliver(gradient, root, &mut waiting);
        while let Some(Waiting(node)) = waiting.pop() {
            run(&node, &mut waiting);
        }
    }

    /// Whether autograd may write over it or keep it as it is.
    fn is_sole_owner(&self) -> bool {
        !self.view.is_shared() && self.is_dense()
    }
}

/// One gradient for each operand that needs one.
type Gradients = SmallVec<[Tensor; 3]>;

/// Turns the gradient of a node's result into gradients for its operands, and frees what the node saved.
fn run(node: &Node, waiting: &mut BinaryHeap<Waiting>) {
    let Held {
        detail,
        operands,
        saved,
        gradient: Some(incoming),
        ..
    } = node.held.take()
    else {
        return;
    };
    let Some(rule) = node.gradient_rule else {
        return;
    };
    if let (Detail::Part, [Some(whole)]) = (&detail, &operands[..]) {
        let is_first_part = incoming.wait_at(whole);
        if is_first_part {
            waiting.push(Waiting(whole.clone()));
        }
        return;
    }
    let torch = incoming.torch().clone();
    torch.visit(node.layer, node.layer);

    let mut outgoing: Gradients = match detail {
        Detail::Recompute(recompute) => recompute(incoming.clone()).into_iter().collect(),
        detail => {
            let derivative = Derivative {
                node,
                rule,
                detail: &detail,
                incoming: &incoming,
            };
            derivative.gradients(&operands)
        }
    };
    for (gradient, operand) in outgoing.iter_mut().zip(operands.iter().flatten()) {
        fit_to_operand(&torch, gradient, operand);
    }
    drop((incoming, saved));
    for (gradient, operand) in outgoing.into_iter().zip(operands.iter().flatten()) {
        torch.counting_as(category_for(operand), || {
            deliver(gradient, operand, waiting)
        });
    }
}

/// A gradient counts in its operand's category, except that a parameter's counts as `Gradients`.
fn category_for(operand: &Node) -> Category {
    if operand.category == Category::Weights {
        Category::Gradients
    } else {
        operand.category
    }
}

/// The engine sums over the dimensions that were broadcast, and then casts to the operand's type.
fn fit_to_operand(torch: &Torch, gradient: &mut Tensor, operand: &Node) {
    let category = category_for(operand);
    if gradient.shape != operand.shape {
        *gradient = torch.counting_as(category, || torch.empty(operand.shape, gradient.dtype));
    }
    if gradient.dtype != operand.dtype {
        *gradient = torch.counting_as(category, || gradient.empty_as(operand.dtype));
    }
}

/// The backward function of one node.
struct Derivative<'a> {
    node: &'a Node,
    rule: Gradient,
    detail: &'a Detail,
    /// The gradient of the node's result.
    incoming: &'a Tensor,
}

impl Derivative<'_> {
    fn gradients(&self, operands: &[Option<Rc<Node>>]) -> Gradients {
        let torch = self.incoming.torch();
        let _scratch = torch.counting_as(self.node.category, || self.scratch());
        let _input_copy = self.input_copy();
        let mut gradients = Gradients::new();
        for (index, operand) in operands.iter().enumerate() {
            if let Some(operand) = operand {
                gradients.push(
                    torch.counting_as(category_for(operand), || self.gradient(index, operand)),
                );
            }
        }
        if matches!(self.detail, Detail::Product) {
            torch.use_cublas();
        }
        gradients
    }

    fn scratch(&self) -> Option<Tensor> {
        if let Detail::Scratch(bytes) = self.detail {
            Some(self.incoming.torch().empty([bytes.0], DType::U8))
        } else if self.rule == Gradient::NewFromContiguous {
            self.incoming.copy_for_kernel(self.node.layout)
        } else {
            None
        }
    }

    /// A convolution that copied its input in the forward pass copies it again.
    fn input_copy(&self) -> Option<Tensor> {
        let Detail::Convolution {
            call,
            copies_input: true,
        } = self.detail
        else {
            return None;
        };
        let shape = [call.batch, call.in_channels, call.input[0], call.input[1]];
        Some(self.incoming.torch().empty(shape, self.incoming.dtype))
    }

    /// The gradient for operand number `index`.
    fn gradient(&self, index: usize, operand: &Node) -> Tensor {
        let incoming = self.incoming;
        let shape = operand.shape;
        match (self.rule, self.detail) {
            (_, Detail::Whole) => incoming.empty_map(shape, operand.dtype),
            (Gradient::PassedAndNegated, _) if index == 1 => incoming.empty_like(),
            (Gradient::Elementwise(temporaries), _) => {
                let _temporaries: Gradients = (0..temporaries[index])
                    .map(|_| incoming.empty_like())
                    .collect();
                incoming.empty_like()
            }
            (Gradient::New | Gradient::NewFromContiguous, _) => self.new_gradient(index, operand),
            (Gradient::Narrowed, _) => incoming.alias(shape, incoming.strides),
            (Gradient::Expanded, _) => incoming.alias(shape, shape.iter().map(|_| 0).collect()),
            (Gradient::Reshaped, _) => incoming.clone().reshape(shape),
            (Gradient::Permuted, Detail::Order(places)) => {
                let strides = places.iter().map(|&place| incoming.strides[place as usize]);
                incoming.alias(shape, strides.collect())
            }
            (Gradient::Passed | Gradient::PassedAndNegated | Gradient::Permuted, _) => {
                incoming.clone()
            }
        }
    }

    fn new_gradient(&self, index: usize, operand: &Node) -> Tensor {
        let torch = self.incoming.torch();
        // Only the first operand is a map. Parameters are always contiguous here, and so are their gradients.
        let layout = if self.rule == Gradient::NewFromContiguous && index == 0 {
            self.node.layout
        } else {
            Layout::Contiguous
        };
        let gradient = torch.empty_in(layout, operand.shape, operand.dtype);
        if let Detail::Convolution { call, .. } = self.detail
            && let Some(&pass) = [Pass::BackwardData, Pass::BackwardFilter].get(index)
        {
            torch.convolve(Convolution { pass, ..**call });
        }
        gradient
    }
}

/// Adds `gradient` to what `node` has received so far.
fn deliver(gradient: Tensor, node: &Rc<Node>, waiting: &mut BinaryHeap<Waiting>) {
    let is_parameter = node.gradient_rule.is_none();
    match &mut node.held.borrow_mut().gradient {
        // The sum is made in place.
        Some(sum) if is_parameter || sum.is_sole_owner() => {}
        Some(sum) => *sum = sum.empty_like(),
        first if is_parameter => {
            let is_kept = gradient.is_sole_owner() && gradient.is_contiguous_in(Layout::Contiguous);
            *first = Some(if is_kept {
                gradient
            } else {
                gradient.torch().empty(node.shape, node.dtype)
            });
        }
        first => {
            *first = Some(gradient);
            waiting.push(Waiting(node.clone()));
        }
    }
}

impl Ord for Waiting {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.sequence.cmp(&other.0.sequence)
    }
}

impl PartialOrd for Waiting {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Waiting {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Waiting {}
