//! `FPN` (Lin et al., 2017) and `ChannelMapper`.

use super::Neck;
use super::conv_module::ConvModule;
use super::maps::{check_channels, size_of_map};
use crate::tensor::{Operator, Scope, Tensor, Window};

/// `add_extra_convs`: how the levels above the backbone's are made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExtraLevels {
    Pooled,
    OnInput,
    OnLateral,
    OnOutput,
}

pub struct Fpn {
    /// The channels of the levels that it uses, from `start_level` on.
    pub in_channels: Vec<u64>,
    pub start_level: usize,
    pub out_channels: u64,
    pub num_outs: usize,
    pub extra_levels: ExtraLevels,
    pub relu_before_extra_convs: bool,
    pub lateral_conv: ConvModule,
    pub conv: ConvModule,
}

impl Fpn {
    /// The lateral convolutions, with each level added to the one below it.
    fn laterals(&self, m: Scope, inputs: &[Tensor]) -> Vec<Tensor> {
        let mut laterals = Vec::with_capacity(inputs.len());
        for (level, x) in inputs.iter().enumerate() {
            let scope = m.child("lateral_convs").item(level);
            laterals.push(
                self.lateral_conv
                    .pointwise(scope, x.clone(), self.out_channels),
            );
        }
        for level in (1..inputs.len()).rev() {
            let size = size_of_map(&laterals[level - 1]);
            let upsampled = laterals[level]
                .clone()
                .interpolate(Operator::UpsampleNearest, size);
            laterals[level - 1] = laterals[level - 1].clone() + upsampled;
        }
        laterals
    }

    fn fpn_conv(&self, m: Scope, level: usize, x: Tensor, stride: u64) -> Tensor {
        let scope = m.child("fpn_convs").item(level);
        self.conv
            .forward(scope, x, self.out_channels, Window::same(3, stride))
    }
}

impl Neck for Fpn {
    fn forward(&self, m: Scope, all: &[Tensor]) -> Vec<Tensor> {
        let used = self.in_channels.len();
        let inputs = all
            .get(self.start_level..self.start_level + used)
            .unwrap_or(all);
        if !check_channels(inputs, "model.neck.in_channels", &self.in_channels) {
            return all.into();
        }
        let laterals = self.laterals(m, inputs);
        let mut outs = Vec::with_capacity(self.num_outs);
        for (level, lateral) in laterals.iter().enumerate() {
            outs.push(self.fpn_conv(m, level, lateral.clone(), 1));
        }
        for level in used..self.num_outs {
            let last = outs[level - 1].clone();
            let is_first = level == used;
            let halve = |x| self.fpn_conv(m, level, x, 2);
            outs.push(match self.extra_levels {
                ExtraLevels::Pooled => last.max_pool(Window::same(1, 2)),
                ExtraLevels::OnInput if is_first => halve(inputs[used - 1].clone()),
                ExtraLevels::OnLateral if is_first => halve(laterals[used - 1].clone()),
                _ if !is_first && self.relu_before_extra_convs => halve(last.map(Operator::Relu)),
                _ => halve(last),
            });
        }
        outs
    }
}

pub struct ChannelMapper {
    pub in_channels: Vec<u64>,
    pub out_channels: u64,
    pub kernel_size: u64,
    pub num_outs: usize,
    pub conv: ConvModule,
}

impl Neck for ChannelMapper {
    fn forward(&self, m: Scope, inputs: &[Tensor]) -> Vec<Tensor> {
        if !check_channels(inputs, "model.neck.in_channels", &self.in_channels) {
            return inputs.into();
        }
        let conv = |level, x: &Tensor, window| {
            self.conv
                .forward(m.item(level), x.clone(), self.out_channels, window)
        };
        let mut outs = Vec::new();
        for (level, x) in inputs.iter().enumerate() {
            outs.push(conv(level, x, Window::same(self.kernel_size, 1)));
        }
        // The first of the `extra_convs` takes the last input, and each later one the output before it.
        for level in inputs.len()..self.num_outs {
            let x = inputs.get(level - 1).unwrap_or(&outs[level - 1]);
            outs.push(conv(level, x, Window::same(3, 2)));
        }
        outs
    }
}
