//! CUDA's automatic mixed precision.

use super::operator::Autocast;
use super::torch::with;
use super::{DType, Operator, Tensor, Torch};
use crate::timeline::Category;

impl Torch {
    /// `with torch.autocast("cuda", enabled=enabled)`.
    pub fn autocast<T>(&self, enabled: bool, work: impl FnOnce() -> T) -> T {
        let result = with(&self.0.autocasts, enabled, work);
        if !self.0.autocasts.get() {
            for parameter in self.0.cast_parameters.take() {
                parameter.held.borrow_mut().cast = None;
            }
        }
        result
    }

    fn autocast_of(&self, operator: Operator) -> Autocast {
        if self.0.autocasts.get() {
            operator.rule(self.version()).autocast
        } else {
            Autocast::Unchanged
        }
    }
}

impl Tensor {
    /// This tensor as `operator` receives it.
    pub(super) fn cast_for(&self, operator: Operator) -> Self {
        match (self.torch().autocast_of(operator), self.dtype) {
            (Autocast::Float, DType::F16) => self.clone().to(DType::F32),
            (Autocast::Half, DType::F32) => self.clone().to(DType::F16),
            _ => self.clone(),
        }
    }

    /// The same for a weight. A trained one is cast once, and the copy is kept until autocast ends.
    pub(super) fn weight_for(&self, operator: Operator) -> Self {
        let torch = self.torch();
        let cast = || torch.counting_as(Category::Weights, || self.cast_for(operator));
        let is_cached = self.dtype == DType::F32 && torch.autocast_of(operator) == Autocast::Half;
        let parameter = match &self.node {
            Some(node) if is_cached && node.gradient_rule.is_none() => node,
            _ => return cast(),
        };
        let mut held = parameter.held.borrow_mut();
        let copy = held.cast.get_or_insert_with(|| {
            torch.0.cast_parameters.borrow_mut().push(parameter.clone());
            cast()
        });
        copy.clone()
    }

    /// The type of a reduction of this tensor.
    pub(super) fn reduced_dtype(&self, operator: Operator) -> DType {
        match self.dtype {
            DType::F16 if self.torch().autocast_of(operator) == Autocast::FloatResult => DType::F32,
            dtype => dtype.max(DType::I64),
        }
    }
}
