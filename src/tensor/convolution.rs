//! Convolution and pooling, on maps of shape (batch, channels, height, width).

use smallvec::SmallVec;

use super::layout::Layout;
use super::tape::Detail;
use super::{DType, Operator, Scope, Shape, Tensor};
use crate::timeline::{Convolution, Pass};

/// The window that a convolution or a pooling slides over a map. Pairs are (height, width). Kernel, stride and dilation are at least 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub kernel: [u64; 2],
    pub stride: [u64; 2],
    pub padding: [u64; 2],
    pub dilation: u64,
}

impl Window {
    /// Padded by half the kernel, so that stride 1 keeps the size.
    pub fn same(kernel: u64, stride: u64) -> Self {
        Self {
            kernel: [kernel; 2],
            stride: [stride; 2],
            padding: [kernel / 2; 2],
            dilation: 1,
        }
    }

    /// With a stride as large as the kernel, and no padding.
    pub fn tiled(kernel: u64) -> Self {
        Self {
            padding: [0; 2],
            ..Self::same(kernel, kernel)
        }
    }

    /// With its padding grown to match.
    pub fn dilated(self, dilation: u64) -> Self {
        Self {
            dilation,
            padding: self.padding.map(|padding| padding * dilation),
            ..self
        }
    }

    /// The shape that it makes of `input`, with as many channels.
    pub fn output(self, input: &Tensor) -> Shape {
        let mut shape = input.shape;
        for axis in 0..2 {
            let reach = (self.kernel[axis] - 1) * self.dilation + 1;
            let padded = shape[2 + axis].saturating_add(2 * self.padding[axis]);
            if padded < reach {
                let cause = format!(
                    "its kernel {:?} is larger than the map {}",
                    self.kernel, input.shape
                );
                input.torch().refuse(cause);
            }
            shape[2 + axis] = padded.saturating_sub(reach) / self.stride[axis] + 1;
        }
        shape
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConvOptions {
    pub window: Window,
    /// At least 1.
    pub groups: u64,
    pub bias: bool,
}

impl ConvOptions {
    pub fn plain(window: Window) -> Self {
        Self {
            window,
            groups: 1,
            bias: false,
        }
    }

    pub fn biased(window: Window) -> Self {
        Self {
            window,
            groups: 1,
            bias: true,
        }
    }
}

impl Tensor {
    /// `nn.Conv2d`.
    pub fn conv2d(self, scope: Scope, out_channels: u64, options: ConvOptions) -> Self {
        let shape = options.window.output(&self).with(1, out_channels);
        self.convolve_as_module(scope, shape, options)
    }

    /// `nn.ConvTranspose2d`, with a stride as large as its kernel.
    pub fn conv_transpose2d(self, scope: Scope, out_channels: u64, kernel: u64) -> Self {
        self.conv_transposed(
            scope,
            out_channels,
            ConvOptions::biased(Window::tiled(kernel)),
        )
    }

    /// The same with any window that is not dilated.
    pub fn conv_transposed(self, scope: Scope, out_channels: u64, options: ConvOptions) -> Self {
        let Window {
            kernel,
            stride,
            padding,
            ..
        } = options.window;
        let [height, width] = [0, 1].map(|axis| {
            let reach = self.shape[2 + axis]
                .saturating_sub(1)
                .saturating_mul(stride[axis]);
            reach
                .saturating_add(kernel[axis])
                .saturating_sub(2 * padding[axis])
        });
        let shape = [self.shape[0], out_channels, height, width];
        self.convolve_as_module(scope, shape.into(), options)
    }

    /// `F.conv2d`, with a kernel that the network computes.
    pub fn conv2d_with(self, weight: Self, window: Window) -> Self {
        let shape = window.output(&self).with(1, weight.shape[0]);
        self.convolve(
            weight.cast_for(Operator::Convolution),
            None,
            shape,
            ConvOptions::plain(window),
            Layout::Contiguous,
        )
    }

    fn convolve_as_module(self, scope: Scope, shape: Shape, options: ConvOptions) -> Self {
        let in_channels = self.shape[1];
        let out_channels = shape[1];
        let groups = options.groups;
        if in_channels.min(out_channels) == 0
            || !in_channels.is_multiple_of(groups)
            || !out_channels.is_multiple_of(groups)
        {
            let cause = format!(
                "it cannot take {in_channels} channels to {out_channels} in {groups} group(s)"
            );
            self.torch().refuse(cause);
        }
        let [height, width] = options.window.kernel;
        let operator = Operator::Convolution;
        let weight = scope
            .weight([out_channels, in_channels / groups, height, width])
            .weight_for(operator);
        let bias = options
            .bias
            .then(|| scope.parameter("bias", [out_channels]).weight_for(operator));
        self.convolve(weight, bias, shape, options, scope.layout())
    }

    /// cuDNN works channels-last if the kernel or the input is.
    fn convolve(
        self,
        weight: Self,
        bias: Option<Self>,
        shape: Shape,
        options: ConvOptions,
        kernel_layout: Layout,
    ) -> Self {
        let input = self.cast_for(Operator::Convolution);
        let layout = match kernel_layout {
            Layout::ChannelsLast => Layout::ChannelsLast,
            Layout::Contiguous => input.layout(),
        };
        let copy = input.copy_for_kernel(layout);
        let output = input.torch().empty_in(layout, shape, input.dtype);
        let convolution = Convolution {
            pass: Pass::Forward,
            half: input.dtype == DType::F16,
            channels_last: layout == Layout::ChannelsLast,
            batch: shape[0],
            in_channels: input.shape[1],
            out_channels: shape[1],
            groups: options.groups,
            input: [input.shape[2], input.shape[3]],
            output: [shape[2], shape[3]],
            kernel: options.window.kernel,
            stride: options.window.stride,
        };
        input.torch().convolve(convolution);
        let operands: SmallVec<[&Self; 3]> = [&input, &weight].into_iter().chain(&bias).collect();
        let detail = Detail::Convolution {
            call: Box::new(convolution),
            copies_input: copy.is_some(),
        };
        output.recorded_with(Operator::Convolution, &operands, &[], detail)
    }

    /// `nn.MaxPool2d`. CUDA's kernel makes the indices even when nothing will need them.
    pub fn max_pool(self, window: Window) -> Self {
        if (0..2).any(|axis| window.padding[axis] > window.kernel[axis] / 2) {
            let cause = format!(
                "its padding {:?} is over half its kernel {:?}",
                window.padding, window.kernel
            );
            self.torch().refuse(cause);
        }
        let shape = window.output(&self);
        self.max_pool_to([shape[2], shape[3]])
    }

    /// The same to a given (height, width), as with `ceil_mode`.
    pub fn max_pool_to(self, [height, width]: [u64; 2]) -> Self {
        let output = self.empty_map(self.shape.with(2, height).with(3, width), self.dtype);
        let indices = self.torch().empty(output.shape, DType::I64);
        let _contiguous = self.copy_for_kernel(self.layout());
        output.recorded_with(Operator::MaxPool, &[&self], &[&indices], Detail::None)
    }

    /// `nn.AvgPool2d` or `nn.AdaptiveAvgPool2d`, to a given (height, width).
    pub fn avg_pool_to(self, size: [u64; 2]) -> Self {
        self.resized(Operator::AvgPool, size)
    }
}
