//! The backward pass, after `torch/csrc/autograd/engine.cpp` and `input_buffer.cpp`.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::rc::Rc;

use smallvec::SmallVec;

use super::operator::Gradient;
use super::tape::{Detail, Held, Node};
use super::{DType, Tensor};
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
    let (Some(rule), torch) = (node.gradient_rule, incoming.torch().clone()) else {
        return;
    };
    if let (Detail::Part, [Some(whole)]) = (&detail, &operands[..]) {
        return waiting.extend(incoming.wait_at(whole).then(|| Waiting(whole.clone())));
    }
    torch.visit(node.layer, node.layer);
    let wanting = || {
        operands
            .iter()
            .enumerate()
            .filter_map(|(index, to)| Some((index, to.as_ref()?)))
    };
    // A gradient counts with what it is for, and a parameter's as a gradient.
    let category = |to: &Node| {
        if to.category == Category::Weights {
            Category::Gradients
        } else {
            to.category
        }
    };

    let mut outgoing = SmallVec::<[Tensor; 3]>::new();
    if let Detail::Recompute(recompute) = detail {
        outgoing.extend(recompute(incoming.clone()));
    } else {
        let _scratch = torch.counting_as(node.category, || match detail {
            Detail::Scratch(bytes) => Some(torch.empty([bytes.0], DType::U8)),
            _ if rule == Gradient::NewFromContiguous => incoming.copy_in(node.channels_last),
            _ => None,
        });
        let _input = match detail {
            Detail::Convolution {
                ref call,
                copies_input: true,
            } => Some(torch.empty(
                [call.batch, call.in_channels, call.input[0], call.input[1]],
                incoming.dtype,
            )),
            _ => None,
        };
        let channels_last = rule == Gradient::NewFromContiguous && node.channels_last;
        for (index, to) in wanting() {
            // Parameters are kept plain here, so their gradients are too.
            let make = || {
                gradient(
                    rule,
                    &detail,
                    &incoming,
                    index,
                    to,
                    channels_last && index == 0,
                )
            };
            outgoing.push(torch.counting_as(category(to), make));
        }
        if matches!(detail, Detail::Product) {
            torch.use_cublas();
        }
    }

    // The engine sums away what was broadcast, then casts to the operand's type.
    for (gradient, (_, to)) in outgoing.iter_mut().zip(wanting()) {
        if gradient.shape != to.shape {
            *gradient = torch.counting_as(category(to), || torch.empty(to.shape, gradient.dtype));
        }
        if gradient.dtype != to.dtype {
            *gradient = torch.counting_as(category(to), || gradient.empty_as(to.dtype));
        }
    }
    drop((incoming, saved));
    for (gradient, (_, to)) in outgoing.into_iter().zip(wanting()) {
        torch.counting_as(category(to), || deliver(gradient, to, waiting));
    }
}

/// The gradient for operand number `index`, which `to` made.
fn gradient(
    rule: Gradient,
    detail: &Detail,
    incoming: &Tensor,
    index: usize,
    to: &Node,
    channels_last: bool,
) -> Tensor {
    match (rule, detail) {
        (_, Detail::Whole) => incoming.empty_map(to.shape, to.dtype),
        (Gradient::PassedAndNegated, _) if index == 1 => incoming.empty_like(),
        (Gradient::Elementwise(temporaries), _) => {
            let _held: SmallVec<[Tensor; 3]> = (0..temporaries[index])
                .map(|_| incoming.empty_like())
                .collect();
            incoming.empty_like()
        }
        (Gradient::New | Gradient::NewFromContiguous, _) => {
            let gradient = incoming.torch().empty_in(channels_last, to.shape, to.dtype);
            if let (Detail::Convolution { call, .. }, 0 | 1) = (detail, index) {
                let pass = if index == 0 {
                    Pass::BackwardData
                } else {
                    Pass::BackwardFilter
                };
                incoming.torch().convolve(Convolution { pass, ..**call });
            }
            gradient
        }
        (Gradient::Narrowed, _) => incoming.alias(to.shape, incoming.strides),
        (Gradient::Expanded, _) => incoming.alias(to.shape, to.shape.iter().map(|_| 0).collect()),
        (Gradient::Reshaped, _) => incoming.clone().reshape(to.shape),
        (Gradient::Permuted, Detail::Order(places)) => incoming.alias(
            to.shape,
            places
                .iter()
                .map(|&place| incoming.strides[place as usize])
                .collect(),
        ),
        (Gradient::Passed | Gradient::PassedAndNegated | Gradient::Permuted, _) => incoming.clone(),
    }
}

fn deliver(gradient: Tensor, to: &Rc<Node>, waiting: &mut BinaryHeap<Waiting>) {
    let is_parameter = to.gradient_rule.is_none();
    match &mut to.held.borrow_mut().gradient {
        Some(sum) if is_parameter || sum.is_sole_owner() => {}
        Some(sum) => *sum = sum.empty_like(),
        first if is_parameter => {
            let is_kept = gradient.is_sole_owner() && gradient.is_contiguous_in(false);
            *first = Some(if is_kept {
                gradient
            } else {
                gradient.torch().empty(to.shape, to.dtype)
            });
        }
        first => {
            *first = Some(gradient);
            waiting.push(Waiting(to.clone()));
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
