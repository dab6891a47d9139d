//! The device buffers of each layer: the `make_*_layer` functions of a `CUDNN=1` build. Comments name their fields.

use super::layer::{Conv, HeadKind, Layer, Weights, Window, product};
use super::network::Network;
use super::shape::{Map, Shape};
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
pub struct Call {
    pub layer: usize,
    pub forward: Convolution,
    pub train: bool,
}

#[derive(Default)]
pub struct Buffers {
    /// Layer by layer. Each layer has exactly one `Role::Delta`.
    pub list: Vec<Buffer>,
    pub calls: Vec<Call>,
    /// Weights, biases and batch-norm scales. Shared weights count once.
    pub parameters: u64,
}

struct Maker<'a> {
    made: &'a mut Buffers,
    build: Build,
    layer: usize,
    train: bool,
    adam: bool,
}

impl Network<'_> {
    pub fn buffers(&self, shapes: &[Shape], build: Build) -> Buffers {
        let mut made = Buffers::default();
        let adam = self.net.flag("adam");
        for (layer, shape) in shapes.iter().enumerate() {
            let train = build.train && layer >= self.frozen;
            Maker {
                made: &mut made,
                build,
                layer,
                train,
                adam,
            }
            .make(&self.layers, shape);
        }
        made
    }
}

impl Maker<'_> {
    fn make(
        &mut self,
        layers: &[Layer],
        &Shape {
            input,
            output,
            next,
        }: &Shape,
    ) {
        let images = self.build.images;
        let map = output.values * images;
        let layer = &layers[self.layer];
        match layer {
            Layer::Convolutional(conv) => self.convolution(conv, input, output, images),
            Layer::Crnn(convs) => self.crnn(convs, input, output),
            Layer::Connected {
                outputs,
                batch_normalize,
            } => self.connected(input.values, *outputs, *batch_normalize),
            Layer::Local { filters, window } => {
                let columns = output.values / filters * input.channels * window.size.pow(2);
                self.learned(columns * filters, true);
                self.learned(output.values, true);
                self.push(columns, Activations, Role::Leaked); // col_image
                self.maps(map, Activations, true);
            }
            Layer::Pool { keeps_indexes, .. } => {
                self.other(when(self.train && *keeps_indexes, map), Activations);
                self.maps(map, Activations, self.train);
            }
            Layer::Shortcut {
                sources,
                weights,
                keeps_input,
            } => {
                let sources = sources.len() as u64;
                self.push(when(*keeps_input, map), Activations, Role::Saved);
                match weights {
                    Weights::None => {}
                    Weights::PerFeature => self.learned(sources + 1, self.train),
                    Weights::PerChannel => {
                        self.learned((sources + 1) * output.channels, self.train)
                    }
                }
                self.maps(map, Activations, self.train);
                // The sources' sizes, and 8-byte pointers to their outputs and deltas.
                self.others([sources, 2 * sources, 2 * sources], Activations);
            }
            Layer::Crop { .. } => {
                self.maps(map, Activations, false);
                self.other(8 * images, Activations); // rand
            }
            Layer::Dropout { dropblock } => {
                self.others([map, when(*dropblock, images)], Activations); // rand, drop_blocks_scale
                self.maps(0, Activations, false);
            }
            Layer::Empty => self.maps(0, Activations, false),
            Layer::Head(head) => {
                self.maps(map, Loss, true);
                self.push(when(head.kind == HeadKind::Yolo, map), Loss, Role::Average);
            }
            Layer::Contrastive { yolo } => {
                let boxes = layers[*yolo]
                    .head()
                    .map_or(0, |head| head.max_boxes * images);
                self.maps(map, Loss, true);
                self.other(product([boxes, boxes, CONTRASTIVE_PAIR]), Loss);
            }
            Layer::Softmax { .. } => {
                self.maps(map, Loss, true);
                self.push(map, Loss, Role::Leaked); // loss
            }
            Layer::Cost => self.maps(map, Loss, true),
            Layer::Implicit { .. } => {
                self.maps(map, Activations, true);
                self.learned(output.values, true);
            }
            Layer::Batchnorm => {
                self.maps(map, Activations, self.train);
                self.learned(output.channels, self.train); // biases
                self.batch_norm(output.channels, true, self.train);
                self.push(when(self.train, map), Activations, Role::Saved); // x
            }
            Layer::Normalization => {
                self.maps(map, Activations, true);
                self.others([map, map], Activations); // squared, norms
            }
            Layer::Avgpool
            | Layer::Route { .. }
            | Layer::ScaleChannels { .. }
            | Layer::Sam { .. }
            | Layer::Upsample { .. }
            | Layer::Reorg { .. }
            | Layer::Activation => self.maps(map, Activations, true),
        }
        if let Some(window) = layer.blur() {
            // The blur's weights are fixed, and cuDNN's workspace is not sized for it.
            let (parameters, calls) = (self.made.parameters, self.made.calls.len());
            self.inner(
                &Conv::plain(output.channels, output.channels, window),
                output,
                next,
                images,
                &[],
            );
            self.made.parameters = parameters;
            self.made.calls.truncate(calls);
            self.other(map, Activations); // input_antialiasing
        }
    }

    /// `batch` is the images of one time step.
    fn convolution(&mut self, conv: &Conv, input: Map, output: Map, batch: u64) {
        let (weights, filters, map) = (
            conv.weights(input.channels),
            conv.filters,
            output.values * self.build.images,
        );
        // Resizing forgets that a frozen layer has no use for these two.
        let keeps = self.train || self.build.resized;
        self.push(
            when(keeps && conv.keeps_input, map),
            Activations,
            Role::Saved,
        ); // activation_input
        self.push(
            when(keeps && conv.batch_normalize, map),
            Activations,
            Role::Saved,
        ); // x
        if self.adam {
            self.others([weights; 2], Optimizer);
            (0..4).for_each(|_| self.push(filters, Optimizer, Role::Leaked)); // m and v of biases and scales
        }
        if conv.share.is_none() {
            self.learned(weights, self.train);
            if self.build.cudnn_half {
                self.with_updates(weights / 2 + 1, self.train);
            }
            self.learned(filters, self.train);
            if conv.batch_normalize {
                self.batch_norm(filters, self.train, self.train);
            }
        }
        self.maps(map, Activations, self.train);
        if conv.deform {
            self.other(weights, Category::Weights);
        }
        if conv.binary {
            // With `xnor` the pointer is overwritten.
            self.push(
                weights,
                Category::Weights,
                if conv.xnor { Role::Leaked } else { Role::Other },
            );
        }
        if conv.xnor {
            self.others([weights, filters], Category::Weights); // binary_weights, mean_arr
            self.other(input.values * batch, Activations); // binary_input
        }
        if conv.assisted_excitation {
            self.others([output.width * output.height * batch; 2], Activations); // gt, a_avg
        }
        self.call(conv, input, output, batch, self.train);
    }

    /// A convolution inside another layer, which neither Adam nor `optimized_memory` reaches, apart from the
    /// buffers that the outer layer presents as its own.
    fn inner(&mut self, conv: &Conv, input: Map, output: Map, batch: u64, presented: &[Role]) {
        let first = self.made.list.len();
        self.adam = false;
        self.convolution(conv, input, output, batch);
        for buffer in self.made.list[first..]
            .iter_mut()
            .filter(|buffer| !presented.contains(&buffer.role))
        {
            buffer.role = Role::Other;
        }
    }

    fn crnn(&mut self, [first, recurrent, last]: &[Conv; 3], input: Map, output: Map) {
        let (steps, hidden) = (self.build.time_steps, input.with_channels(first.filters));
        let batch = self.build.images / steps;
        self.inner(first, input, hidden, batch, &[]);
        self.inner(recurrent, hidden, hidden, batch, &[]);
        self.inner(last, hidden, output, batch, &[Role::Output, Role::Delta]);
        self.other(product([batch, hidden.values, steps + 1]), Activations); // state
    }

    fn connected(&mut self, inputs: u64, outputs: u64, batch_normalize: bool) {
        let images = self.build.images;
        self.learned(inputs * outputs, true);
        self.learned(outputs, true);
        self.maps(outputs * images, Activations, true);
        if batch_normalize {
            self.batch_norm(outputs, true, true);
            self.push(outputs * images, Activations, Role::Saved); // x
            self.other(outputs * images, Activations); // x_norm
        }
        // cuDNN is asked about it as a 1 × 1 convolution that is not trained.
        let conv = Conv::plain(
            outputs,
            1,
            Window {
                size: 1,
                stride: [1, 1],
                padding: 0,
            },
        );
        self.call(
            &conv,
            Map::new(1, 1, inputs),
            Map::new(1, 1, outputs),
            images,
            false,
        );
    }

    fn batch_norm(&mut self, channels: u64, has_statistics: bool, train: bool) {
        self.learned(channels, train); // scales
        self.others([channels; 2], Category::Weights); // rolling_mean, rolling_variance
        self.others([when(has_statistics, channels); 2], Category::Weights); // mean, variance
        self.others([when(train, channels); 2], Gradients); // their deltas, or in a convolution their cbn averages
    }

    fn call(&mut self, conv: &Conv, input: Map, output: Map, batch: u64, train: bool) {
        let Window {
            size,
            stride: [across, down],
            ..
        } = conv.window;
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
            kernel: [size, size],
            stride: [down, across],
        };
        self.made.calls.push(Call {
            layer: self.layer,
            forward,
            train,
        });
    }

    fn maps(&mut self, values: u64, category: Category, has_delta: bool) {
        self.push(values, category, Role::Output);
        self.push(when(has_delta, values), category, Role::Delta);
    }

    fn learned(&mut self, values: u64, train: bool) {
        self.made.parameters += values;
        self.with_updates(values, train);
    }

    fn with_updates(&mut self, values: u64, train: bool) {
        self.other(values, Category::Weights);
        self.other(when(train, values), Gradients);
    }

    fn others<const N: usize>(&mut self, sizes: [u64; N], category: Category) {
        sizes
            .into_iter()
            .for_each(|values| self.other(values, category));
    }

    fn other(&mut self, values: u64, category: Category) {
        self.push(values, category, Role::Other);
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

fn when(exists: bool, values: u64) -> u64 {
    if exists { values } else { 0 }
}
