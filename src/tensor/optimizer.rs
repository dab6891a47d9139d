//! What `torch.optim` and `DistributedDataParallel` keep beside the parameters.

use std::rc::Rc;

use super::{DType, Module, Scope, Tensor, Torch, muon};
use crate::bytes::Bytes;
use crate::timeline::Category;
use crate::version::TorchVersion;

/// From this release `zero_grad` frees the gradients, and a step works on a whole group at once (`foreach`).
const PYTORCH_2: TorchVersion = TorchVersion(2, 0);
/// `bucket_cap_mb`, and the smaller first bucket of `reducer.hpp`.
const BUCKET: Bytes = Bytes::mib(25);
const FIRST_BUCKET: Bytes = Bytes::mib(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// With momentum.
    Sgd,
    Adam,
    /// Its weight decay works in place.
    AdamW,
    /// Adam or AdamW in one kernel, which needs no temporaries.
    FusedAdam,
    /// With momentum.
    RmsProp,
    /// Ultralytics' SGD with Muon, whose groups are `Groups::DecayedKernels`.
    MuSgd,
}

/// How a trainer sorts parameters into the optimizer's groups. A step's temporaries are as large as a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Groups {
    /// Kernels have weight decay, and the rest has none.
    DecayedKernels,
    /// One group, with weight decay or without.
    One { decays: bool },
    /// A group for each parameter, with weight decay.
    Each,
}

pub struct Optimizer {
    torch: Torch,
    algorithm: Algorithm,
    foreach: bool,
    /// Without weight decay, then with it.
    groups: [Vec<Tensor>; 2],
    /// For each group, made by its first step.
    state: [Vec<Tensor>; 2],
    buckets: Vec<Tensor>,
    /// What `set_apart` has put in a group of its own.
    apart: Vec<Tensor>,
}

impl Optimizer {
    pub fn new(torch: &Torch, model: &Module, algorithm: Algorithm, grouping: Groups) -> Self {
        let (others, kernels) = (model.trained(false), model.trained(true));
        let groups = match grouping {
            Groups::DecayedKernels => [others, kernels],
            Groups::One { decays: false } => [[others, kernels].concat(), Vec::new()],
            Groups::One { decays: true } | Groups::Each => [Vec::new(), [others, kernels].concat()],
        };
        let foreach = torch.version() >= PYTORCH_2 && grouping != Groups::Each;
        Self {
            torch: torch.clone(),
            algorithm,
            foreach,
            groups,
            state: Default::default(),
            buckets: Vec::new(),
            apart: Vec::new(),
        }
    }

    /// MuSGD steps the kernels in `scope` before the others, because they have a learning rate of their own.
    pub fn set_apart(&mut self, scope: Scope) {
        scope.visit(|tensor| self.apart.push(tensor.clone()));
    }

    /// `deepcopy(optimizer.state_dict())`.
    pub fn copy_state(&self) -> Vec<Tensor> {
        self.torch.counting_as(Category::Optimizer, || {
            self.state
                .iter()
                .flatten()
                .map(Tensor::empty_like)
                .collect()
        })
    }

    /// Wraps the model in `DistributedDataParallel`, whose buckets hold every gradient a second time.
    pub fn distribute(&mut self) {
        let mut sizes = vec![Bytes::ZERO];
        for parameter in self.groups.iter().flatten().rev() {
            let last = sizes.len() - 1;
            sizes[last] += parameter.bytes();
            if sizes[last] >= if last == 0 { FIRST_BUCKET } else { BUCKET } {
                sizes.push(Bytes::ZERO);
            }
        }
        let buckets = || {
            sizes
                .iter()
                .map(|size| self.torch.empty([size.0], DType::U8))
                .collect()
        };
        self.buckets = self.torch.counting_as(Category::Distributed, buckets);
    }

    pub fn step(&mut self) {
        let is_adam = !matches!(self.algorithm, Algorithm::Sgd | Algorithm::MuSgd);
        let copies_to_decay = self.algorithm != Algorithm::AdamW;
        let copies = |parameters: &[&Tensor], count: usize| -> Vec<Tensor> {
            let copy = |parameter: &Tensor| {
                let layer = parameter
                    .node
                    .as_ref()
                    .map(|node| node.layer)
                    .unwrap_or_default();
                self.torch.within(layer, || parameter.empty_like())
            };
            parameters
                .iter()
                .flat_map(|parameter| (0..count).map(|_| copy(parameter)))
                .collect()
        };
        self.torch.counting_as(Category::Optimizer, || {
            for (decays, (group, state)) in self.groups.iter().zip(&mut self.state).enumerate() {
                let mut updated: Vec<_> = group
                    .iter()
                    .filter(|parameter| parameter.has_gradient())
                    .collect();
                let is_muon = self.algorithm == Algorithm::MuSgd && decays == 1;
                if state.is_empty() {
                    *state = copies(&updated, if is_adam || is_muon { 2 } else { 1 });
                }
                if is_muon {
                    let is_apart = |kernel: &&Tensor| {
                        self.apart
                            .iter()
                            .any(|it| Rc::ptr_eq(&it.view, &kernel.view))
                    };
                    muon::step(updated.into_iter().partition(is_apart).into());
                    continue;
                }
                // Weight decay copies the gradients, and Adam takes a root once those copies are gone. One tensor
                // at a time they are not, and Adam's division or Nesterov's sum makes one more.
                let decay = decays == 1 && copies_to_decay;
                let mut temporaries = match self.algorithm {
                    Algorithm::FusedAdam => continue,
                    Algorithm::RmsProp => usize::from(decay) + 1,
                    _ => usize::from(decay || is_adam),
                };
                if !self.foreach {
                    updated = Vec::from_iter(
                        updated
                            .into_iter()
                            .max_by_key(|parameter| parameter.bytes()),
                    );
                    temporaries = usize::from(decay) + usize::from(is_adam) + 1;
                }
                copies(&updated, temporaries);
            }
        });
    }

    pub fn zero_grad(&self) {
        if self.torch.version() >= PYTORCH_2 {
            self.groups
                .iter()
                .flatten()
                .for_each(|parameter| drop(parameter.take_gradient()));
        }
    }
}
