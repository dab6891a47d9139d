//! The device buffers of each layer: the `make_*_layer` functions of a `CUDNN=1` build. Comments name their fields.

use self::Mode::{Inference, Training};
use super::layer::{Conv, HeadKind, Layer, Weights, Window, product};
use super::map::Map;
use super::network::Network;
use super::shape::Shape;
use crate::bytes::Bytes;
use crate::timeline::Category::{self, Activations, Gradients, Loss, Optimizer};
use crate::timeline::{Convolution, Pass};

/// A `float` or an `int`.
pub const VALUE: Bytes = Bytes(4);
/// `sizeof(contrastive_params)`, in values.
const CONTRASTIVE_PAIR: u64 = 7;

/// How a network is being built.
#[derive(Clone, Copy)]
pub struct Build {
    pub images: u64,
    pub time_steps: u64,
    /// False for the network that `-map` adds.
    pub train: bool,
    pub cudnn_half: bool,
    /// Whether the buffers are those after `resize_network`.
    pub resized: bool,
}

/// What `optimized_memory` and `free_layer` do with a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Output,
    /// `x_gpu` and `activation_input_gpu`, which the backward pass reads.
    Saved,
    /// `output_avg_gpu`.
    Average,
    Delta,
    /// `free_layer` forgets it.
    Leaked,
    Other,
}

#[derive(Clone, Copy)]
pub struct Buffer {
    pub layer: usize,
    /// Zero where the layer goes without it, so that a network's list is equally long at every size.
    pub bytes: Bytes,
    pub category: Category,
    pub role: Role,
}

/// A convolution that cuDNN sizes a workspace for.
pub struct CudnnCall {
    pub layer: usize,
    pub forward: Convolution,
    pub train: bool,
}

#[derive(Default)]
pub struct Buffers {
    /// Layer by layer. Each layer has exactly one `Role::Delta`.
    pub list: Vec<Buffer>,
    pub calls: Vec<CudnnCall>,
    /// Weights, biases and batch-norm scales. Shared weights count once.
    pub parameters: u64,
}

/// Whether a part of a layer gets the buffers that only training needs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Training,
    Inference,
}

/// Lists the buffers of one layer. Sizes are in values.
struct Maker<'a> {
    made: &'a mut Buffers,
    build: Build,
    layer: usize,
    /// `Inference` for a frozen layer too. Many kinds of layer ignore it, and always get training's buffers.
    mode: Mode,
    adam: bool,
}

impl Mode {
    /// The size of a buffer that only training needs.
    fn if_training(self, values: u64) -> u64 {
        when(self == Training, values)
    }
}

/// The size of a buffer that may not exist.
fn when(exists: bool, values: u64) -> u64 {
    if exists { values } else { 0 }
}

impl Network<'_> {
    pub fn buffers(&self, shapes: &[Shape], build: Build) -> Buffers {
        let mut made = Buffers::default();
        let adam = self.net.flag("adam");
        for (layer, shape) in shapes.iter().enumerate() {
            let mode = if build.train && layer >= self.frozen {
                Training
            } else {
                Inference
            };
            let mut maker = Maker {
                made: &mut made,
                build,
                layer,
                mode,
                adam,
            };
            maker.make(&self.layers, shape);
            if let Some(window) = self.layers[layer].blur() {
                maker.blur(window, shape);
            }
        }
        made
    }
}

impl Maker<'_> {
    fn make(&mut self, layers: &[Layer], shape: &Shape) {
        let Shape { input, output, .. } = *shape;
        let images = self.build.images;
        let mode = self.mode;
        let outputs = output.values * images;
        match &layers[self.layer] {
            Layer::Convolutional(conv) => self.convolution(conv, input, output, images),
            Layer::Crnn(convs) => self.crnn(convs, input, output),
            Layer::Connected {
                batch_normalize, ..
            } => self.connected(input, output, *batch_normalize),
            Layer::Local { filters, window } => {
                let columns = output.values / filters * input.channels * window.size.pow(2);
                self.parameters(columns * filters, Training); // weights
                self.parameters(output.values, Training); // biases
                self.push(columns, Activations, Role::Leaked); // col_image
                self.output_and_delta(outputs, Activations, Training);
            }
            Layer::Pool { keeps_indexes, .. } => {
                let indexes = when(*keeps_indexes, outputs);
                self.plain([mode.if_training(indexes)], Activations);
                self.output_and_delta(outputs, Activations, mode);
            }
            Layer::Shortcut {
                sources,
                weights,
                keeps_input,
            } => {
                self.push(when(*keeps_input, outputs), Activations, Role::Saved); // activation_input
                self.shortcut(sources.len() as u64, *weights, output);
            }
            Layer::Crop { .. } => {
                self.output_and_delta(outputs, Activations, Inference);
                self.plain([8 * images], Activations); // rand
            }
            Layer::Dropout { dropblock } => {
                self.plain([outputs, when(*dropblock, images)], Activations); // rand, drop_blocks_scale
                self.output_and_delta(0, Activations, Inference);
            }
            Layer::Empty => self.output_and_delta(0, Activations, Inference),
            Layer::Head(head) => {
                self.output_and_delta(outputs, Loss, Training);
                self.push(
                    when(head.kind == HeadKind::Yolo, outputs),
                    Loss,
                    Role::Average,
                );
            }
            Layer::Contrastive { yolo } => {
                let boxes = layers[*yolo]
                    .head()
                    .map_or(0, |head| head.max_boxes * images);
                self.output_and_delta(outputs, Loss, Training);
                self.plain([product([boxes, boxes, CONTRASTIVE_PAIR])], Loss);
            }
            Layer::Softmax { .. } => {
                self.output_and_delta(outputs, Loss, Training);
                self.push(outputs, Loss, Role::Leaked); // loss
            }
            Layer::Cost => self.output_and_delta(outputs, Loss, Training),
            Layer::Implicit { .. } => {
                self.output_and_delta(outputs, Activations, Training);
                self.parameters(output.values, Training); // weights
            }
            Layer::Batchnorm => {
                self.output_and_delta(outputs, Activations, mode);
                self.parameters(output.channels, mode); // biases
                self.batch_norm(output.channels, output.channels, mode);
                self.push(mode.if_training(outputs), Activations, Role::Saved); // x
            }
            Layer::Normalization => {
                self.output_and_delta(outputs, Activations, Training);
                self.plain([outputs, outputs], Activations); // squared, norms
            }
            Layer::Avgpool
            | Layer::Route { .. }
            | Layer::ScaleChannels { .. }
            | Layer::Sam { .. }
            | Layer::Upsample { .. }
            | Layer::Reorg { .. }
            | Layer::Activation => self.output_and_delta(outputs, Activations, Training),
        }
    }

    /// `batch` is the images of one time step.
    fn convolution(&mut self, conv: &Conv, input: Map, output: Map, batch: u64) {
        let weights = conv.weights(input.channels);
        let outputs = output.values * self.build.images;
        // Resizing allocates these two even for a frozen layer, which has no use for them.
        let saved = when(self.mode == Training || self.build.resized, outputs);
        self.push(when(conv.keeps_input, saved), Activations, Role::Saved); // activation_input
        self.push(when(conv.batch_normalize, saved), Activations, Role::Saved); // x
        if self.adam {
            self.plain([weights, weights], Optimizer); // m, v
            for _ in 0..4 {
                self.push(conv.filters, Optimizer, Role::Leaked); // m and v of biases and scales
            }
        }
        if conv.share.is_none() {
            self.convolution_parameters(conv, weights);
        }
        self.output_and_delta(outputs, Activations, self.mode);
        if conv.deform {
            self.plain([weights], Category::Weights);
        }
        if conv.binary {
            // With `xnor` the pointer is overwritten.
            let role = if conv.xnor { Role::Leaked } else { Role::Other };
            self.push(weights, Category::Weights, role); // binary_weights
        }
        if conv.xnor {
            self.plain([weights, conv.filters], Category::Weights); // binary_weights, mean_arr
            self.plain([input.values * batch], Activations); // binary_input
        }
        if conv.assisted_excitation {
            let pixels = output.width * output.height * batch;
            self.plain([pixels, pixels], Activations); // gt, a_avg
        }
        self.ask_cudnn(conv, input, output, batch, self.mode);
    }

    fn convolution_parameters(&mut self, conv: &Conv, weights: u64) {
        let mode = self.mode;
        self.parameters(weights, mode);
        if self.build.cudnn_half {
            self.with_updates(weights / 2 + 1, mode); // the copy in half precision
        }
        self.parameters(conv.filters, mode); // biases
        if conv.batch_normalize {
            self.batch_norm(conv.filters, mode.if_training(conv.filters), mode);
        }
    }

    /// A convolution inside another layer. Adam does not reach it, and `optimized_memory` reaches only the buffers
    /// that the outer layer presents as its own.
    fn inner_convolution(
        &mut self,
        conv: &Conv,
        input: Map,
        output: Map,
        batch: u64,
        presented: &[Role],
    ) {
        let first = self.made.list.len();
        self.adam = false;
        self.convolution(conv, input, output, batch);
        for buffer in &mut self.made.list[first..] {
            if !presented.contains(&buffer.role) {
                buffer.role = Role::Other;
            }
        }
    }

    /// The convolution that `antialiasing` adds.
    fn blur(&mut self, window: Window, shape: &Shape) {
        let Shape { output, next, .. } = *shape;
        let images = self.build.images;
        let parameters = self.made.parameters;
        let calls = self.made.calls.len();
        let conv = Conv::plain(output.channels, output.channels, window);
        self.inner_convolution(&conv, output, next, images, &[]);
        // Its weights are fixed, and cuDNN's workspace is not sized for it.
        self.made.parameters = parameters;
        self.made.calls.truncate(calls);
        self.plain([output.values * images], Activations); // input_antialiasing
    }

    fn crnn(&mut self, [first, recurrent, last]: &[Conv; 3], input: Map, output: Map) {
        let steps = self.build.time_steps;
        let batch = self.build.images / steps;
        let hidden = input.with_channels(first.filters);
        self.inner_convolution(first, input, hidden, batch, &[]);
        self.inner_convolution(recurrent, hidden, hidden, batch, &[]);
        self.inner_convolution(last, hidden, output, batch, &[Role::Output, Role::Delta]);
        self.plain([product([batch, hidden.values, steps + 1])], Activations); // state
    }

    fn connected(&mut self, input: Map, output: Map, batch_normalize: bool) {
        let images = self.build.images;
        let units = output.values;
        self.parameters(input.values * units, Training); // weights
        self.parameters(units, Training); // biases
        self.output_and_delta(units * images, Activations, Training);
        if batch_normalize {
            self.batch_norm(units, units, Training);
            self.push(units * images, Activations, Role::Saved); // x
            self.plain([units * images], Activations); // x_norm
        }
        // cuDNN is asked about it as a 1 × 1 convolution that is not trained.
        let conv = Conv::plain(units, 1, Window::POINT);
        self.ask_cudnn(
            &conv,
            Map::new(1, 1, input.values),
            output,
            images,
            Inference,
        );
    }

    fn shortcut(&mut self, sources: u64, weights: Weights, output: Map) {
        match weights {
            Weights::None => {}
            Weights::PerFeature => self.parameters(sources + 1, self.mode),
            Weights::PerChannel => self.parameters((sources + 1) * output.channels, self.mode),
        }
        self.output_and_delta(output.values * self.build.images, Activations, self.mode);
        // The sources' sizes, and 8-byte pointers to their outputs and deltas.
        self.plain([sources, 2 * sources, 2 * sources], Activations);
    }

    /// `statistics` is the size of the batch's own mean, and of its variance.
    fn batch_norm(&mut self, channels: u64, statistics: u64, mode: Mode) {
        self.parameters(channels, mode); // scales
        self.plain([channels; 2], Category::Weights); // rolling_mean, rolling_variance
        self.plain([statistics; 2], Category::Weights); // mean, variance
        self.plain([mode.if_training(channels); 2], Gradients); // their deltas, or in a convolution their cbn averages
    }

    fn ask_cudnn(&mut self, conv: &Conv, input: Map, output: Map, batch: u64, mode: Mode) {
        let [across, down] = conv.window.stride;
        let forward = Convolution {
            channels_last: false,
            pass: Pass::Forward,
            half: false,
            batch,
            in_channels: input.channels,
            out_channels: output.channels,
            groups: conv.groups,
            input: [input.height, input.width],
            output: [output.height, output.width],
            kernel: [conv.window.size; 2],
            stride: [down, across],
        };
        self.made.calls.push(CudnnCall {
            layer: self.layer,
            forward,
            train: mode == Training,
        });
    }

    fn output_and_delta(&mut self, values: u64, category: Category, mode: Mode) {
        self.push(values, category, Role::Output);
        self.push(mode.if_training(values), category, Role::Delta);
    }

    fn parameters(&mut self, values: u64, mode: Mode) {
        self.made.parameters += values;
        self.with_updates(values, mode);
    }

    fn with_updates(&mut self, values: u64, mode: Mode) {
        self.plain([values], Category::Weights);
        self.plain([mode.if_training(values)], Gradients);
    }

    /// Buffers without a special role.
    fn plain<const N: usize>(&mut self, sizes: [u64; N], category: Category) {
        for values in sizes {
            self.push(values, category, Role::Other);
        }
    }

    fn push(&mut self, values: u64, category: Category, role: Role) {
        self.made.list.push(Buffer {
            layer: self.layer,
            bytes: VALUE * values,
            category,
            role,
        });
    }
}
