//! One network's memory on the GPU, allocated and freed in the order of parser.c and network.c.

use super::buffers::{Buffer, Buffers, Build, Role, VALUE};
use super::layer::Layer;
use super::network::Network;
use super::shape::Shape;
use crate::bytes::Bytes;
use crate::device::Chip;
use crate::error::Result;
use crate::memory::workspace;
use crate::timeline::{self, Category, Convolution, Handle, Label, Pass, Timeline};

const HALF_VALUE: Bytes = Bytes(2);
/// The compute capability from which a `CUDNN_HALF` build computes in half precision.
pub const TENSOR_CORES: (u32, u32) = (7, 0);

/// A device pointer, which may be null.
#[derive(Clone, Copy, Default)]
struct Pointer(Option<Handle>);

impl Pointer {
    fn bytes(self, timeline: &Timeline) -> Bytes {
        self.0
            .map_or(Bytes::ZERO, |handle| timeline.allocations[handle.0].bytes)
    }

    fn free(&mut self, timeline: &mut Timeline) {
        if let Some(handle) = self.0.take() {
            timeline.release(handle);
        }
    }

    /// Darknet frees before it allocates, so a replacement adds no spike.
    fn replace(&mut self, timeline: &mut Timeline, bytes: Bytes, category: Category) {
        self.free(timeline);
        self.0 = (bytes > Bytes::ZERO).then(|| timeline.allocate(bytes, category));
    }

    /// The same for a layer's own buffer. `images` is the mini-batch.
    fn renew(
        &mut self,
        timeline: &mut Timeline,
        buffer: Buffer,
        network: &Network,
        shapes: &[Shape],
        images: u64,
    ) {
        self.replace(timeline, buffer.bytes, buffer.category);
        if self.0.is_none() {
            return;
        }
        timeline.label(|| {
            let (index, map, values) = (
                buffer.layer,
                shapes[buffer.layer].output,
                buffer.bytes.0 / VALUE.0,
            );
            let is_map = values == images * map.values
                && matches!(buffer.category, Category::Activations | Category::Loss);
            Label {
                layer: timeline::Layer::NONE
                    .child(format_args!("{index} {}", network.sections[index].name())),
                shape: if is_map {
                    vec![images, map.channels, map.height, map.width]
                } else {
                    vec![values]
                },
                kind: match buffer.role {
                    Role::Output => "output",
                    Role::Delta => "delta",
                    Role::Saved => "saved",
                    Role::Average => "average",
                    Role::Leaked | Role::Other => "f32",
                },
            }
        });
    }

    fn grow(&mut self, timeline: &mut Timeline, bytes: Bytes, category: Category) {
        if self.bytes(timeline) < bytes {
            self.replace(timeline, bytes, category);
        }
    }
}

pub struct Ledger<'a> {
    network: &'a Network<'a>,
    build: Build,
    chip: Chip,
    optimized_memory: u64,
    shapes: &'a [Shape],
    pub buffers: Buffers,
    /// One for each of `buffers.list`.
    pointers: Vec<Pointer>,
    /// `global_delta_gpu` and `state_delta_gpu`.
    shared_deltas: [Pointer; 2],
    /// `input16_gpu` and `output16_gpu`.
    halves: [Pointer; 2],
    input_state: Pointer,
    /// `input_gpu` and `truth_gpu`.
    batch: [Pointer; 2],
    workspace: Pointer,
}

impl<'a> Ledger<'a> {
    /// `parse_network_cfg_custom`.
    pub fn load(
        timeline: &mut Timeline,
        network: &'a Network<'a>,
        shapes: &'a [Shape],
        build: Build,
        chip: Chip,
    ) -> Result<Self> {
        let buffers = network.buffers(shapes, build);
        let mut ledger = Self {
            network,
            build,
            chip,
            optimized_memory: network.optimized_memory()?,
            shapes,
            pointers: vec![Pointer::default(); buffers.list.len()],
            buffers,
            shared_deltas: Default::default(),
            halves: Default::default(),
            input_state: Pointer::default(),
            batch: Default::default(),
            workspace: Pointer::default(),
        };
        ledger.make_layers(timeline);
        if build.train {
            ledger.settle_deltas(timeline);
        }
        if ledger.computes_in_half() {
            ledger.grow_halves(timeline, ledger.largest_maps());
        }
        ledger.make_input_and_workspace(timeline);
        Ok(ledger)
    }

    /// `resize_network`.
    pub fn resize(&mut self, timeline: &mut Timeline, shapes: &'a [Shape]) {
        // The first layer to be resized frees the shared delta as if it were its own.
        let unneeded = [
            &mut self.workspace,
            &mut self.input_state,
            &mut self.shared_deltas[0],
        ];
        unneeded
            .into_iter()
            .chain(&mut self.batch)
            .for_each(|pointer| pointer.free(timeline));
        self.build.resized = true;
        self.buffers = self.network.buffers(shapes, self.build);
        for (buffer, pointer) in self.buffers.list.iter().zip(&mut self.pointers) {
            let (old, new) = (self.shapes[buffer.layer].input, shapes[buffer.layer].input);
            let is_replaced = match self.network.layers[buffer.layer] {
                Layer::Convolutional(_) | Layer::Crnn(_) => {
                    old.width < new.width || old.height < new.height
                }
                Layer::Avgpool => false,
                _ => true,
            };
            if is_replaced && buffer.bytes > Bytes::ZERO && buffer.bytes != pointer.bytes(timeline)
            {
                pointer.renew(timeline, *buffer, self.network, shapes, self.build.images);
            }
        }
        self.shapes = shapes;
        self.make_input_and_workspace(timeline);
    }

    /// What training steps add to the loaded network: `forward_backward_network_gpu`.
    pub fn train(&mut self, timeline: &mut Timeline) {
        let sizes = [
            self.input_bytes(),
            VALUE * self.network.truths(self.shapes) * self.build.images,
        ];
        for (pointer, bytes) in self.batch.iter_mut().zip(sizes) {
            pointer.replace(timeline, bytes, Category::Inputs);
        }
        if self.computes_in_half() {
            self.grow_halves(timeline, self.largest_half_maps());
        }
        if self.network.net.float("adversarial_lr", 0.0) != 0.0 {
            let input_gradient = timeline.allocate(self.input_bytes(), Category::Inputs);
            timeline.release(input_gradient);
        }
    }

    /// `-map` frees all layers of its network but the last, and later borrows the trained ones (`free_layer_custom`).
    pub fn free_layers(&mut self, timeline: &mut Timeline) {
        let (kept, level) = (self.network.kept_deltas(), self.optimized_memory);
        for (&Buffer { layer, role, .. }, pointer) in
            self.buffers.list.iter().zip(&mut self.pointers)
        {
            let is_freed = match role {
                Role::Output | Role::Saved | Role::Average => level < 2,
                Role::Delta => level == 0 || (kept[layer] && level < 3),
                Role::Leaked => false,
                Role::Other => true,
            };
            let shares = matches!(&self.network.layers[layer], Layer::Convolutional(conv) if conv.share.is_some());
            if is_freed && !shares && layer + 1 < kept.len() {
                pointer.free(timeline);
            }
        }
    }

    fn make_layers(&mut self, timeline: &mut Timeline) {
        let mut first = 0;
        for buffers in self
            .buffers
            .list
            .chunk_by(|one, next| one.layer == next.layer)
        {
            let level = self.optimization(buffers[0].layer);
            let pointers = &mut self.pointers[first..][..buffers.len()];
            first += buffers.len();
            for (buffer, pointer) in buffers.iter().zip(&mut *pointers) {
                pointer.renew(
                    timeline,
                    *buffer,
                    self.network,
                    self.shapes,
                    self.build.images,
                );
            }
            for (buffer, pointer) in buffers.iter().zip(pointers) {
                if matches!(
                    (buffer.role, level),
                    (Role::Delta, 1 | 3..) | (Role::Output | Role::Saved, 2..)
                ) {
                    pointer.free(timeline);
                }
            }
        }
    }

    /// `optimized_memory`, as it applies while this layer is made.
    fn optimization(&self, layer: usize) -> u64 {
        if self.build.train && layer >= self.network.frozen {
            self.optimized_memory
        } else {
            0
        }
    }

    /// Gives a delta to each layer that must keep one, and with `optimized_memory` a shared one to the rest.
    fn settle_deltas(&mut self, timeline: &mut Timeline) {
        let (kept, level) = (self.network.kept_deltas(), self.optimized_memory);
        let mut optimized = Vec::new();
        let mut has_delta = false;
        for (slot, buffer) in self
            .buffers
            .list
            .iter()
            .enumerate()
            .filter(|(_, buffer)| buffer.role == Role::Delta)
        {
            let layer = buffer.layer;
            // These two point at the delta of the layer before them.
            if !matches!(
                self.network.layers[layer],
                Layer::Dropout { .. } | Layer::Empty
            ) {
                has_delta = buffer.bytes > Bytes::ZERO && self.optimization(layer) != 1;
            }
            let bytes = VALUE * self.shapes[layer].output.values * self.build.images;
            if kept[layer] && !has_delta && layer < self.network.frozen {
                let delta = Buffer { bytes, ..*buffer };
                self.pointers[slot].renew(
                    timeline,
                    delta,
                    self.network,
                    self.shapes,
                    self.build.images,
                );
            } else if level > 0 && !(kept[layer] && has_delta) {
                optimized.push((slot, Buffer { bytes, ..*buffer }));
            }
        }
        for (slot, delta @ Buffer { layer, bytes, .. }) in optimized {
            if kept[layer] {
                self.pointers[slot].renew(
                    timeline,
                    delta,
                    self.network,
                    self.shapes,
                    self.build.images,
                );
                continue;
            }
            self.shared_deltas
                .iter_mut()
                .for_each(|shared| shared.grow(timeline, bytes, Category::Activations));
            if level < 3 {
                self.pointers[slot].free(timeline);
            }
        }
    }

    fn computes_in_half(&self) -> bool {
        self.build.cudnn_half && self.chip.capability >= TENSOR_CORES
    }

    fn grow_halves(&mut self, timeline: &mut Timeline, values: [u64; 2]) {
        for (pointer, values) in self.halves.iter_mut().zip(values) {
            pointer.grow(timeline, HALF_VALUE * values, Category::Activations);
        }
    }

    /// The largest `inputs` and `outputs` of any layer, for one image.
    fn largest_maps(&self) -> [u64; 2] {
        largest(self.network.layers.iter().zip(self.shapes).map(
            |(layer, Shape { input, output, .. })| match layer {
                Layer::Route { .. } | Layer::ScaleChannels { .. } => [output.values; 2],
                Layer::Implicit { .. } => [1, output.values],
                _ => [input.values, output.values],
            },
        ))
    }

    /// The same for a whole batch, among the convolutions that run in half precision during training: frozen ones
    /// from the start, and the others only with a `loss_scale` (`forward_convolutional_layer_gpu`).
    fn largest_half_maps(&self) -> [u64; 2] {
        let is_scaled = self.network.net.float("loss_scale", 1.0) != 1.0;
        let layers = self
            .network
            .layers
            .iter()
            .zip(self.shapes)
            .enumerate()
            .skip(1);
        largest(
            layers.filter_map(|(index, (layer, Shape { input, output, .. }))| {
                let Layer::Convolutional(conv) = layer else {
                    return None;
                };
                let is_aligned = input.channels.is_multiple_of(8) && conv.filters.is_multiple_of(8);
                let is_suited =
                    is_aligned && !conv.xnor && conv.groups == 1 && conv.window.size > 1;
                let is_half = is_suited && (is_scaled || index < self.network.frozen);
                is_half
                    .then(|| [input.values, output.values].map(|values| values * self.build.images))
            }),
        )
    }

    fn input_bytes(&self) -> Bytes {
        VALUE * self.shapes[0].input.values * self.build.images
    }

    fn make_input_and_workspace(&mut self, timeline: &mut Timeline) {
        self.input_state
            .replace(timeline, self.input_bytes(), Category::Inputs);
        self.workspace
            .replace(timeline, self.workspace_bytes(), Category::Workspace);
    }

    /// One workspace serves all layers, so the neediest sizes it (`get_convolutional_workspace_size`).
    fn workspace_bytes(&self) -> Bytes {
        let limit = Bytes::mib(1).scaled(
            self.network
                .net
                .float("workspace_size_limit_MB", 1024.0)
                .into(),
        );
        let needs = self.buffers.calls.iter().flat_map(|call| {
            // Darknet applies the limit only along with `optimized_memory` of 2 or more, and never in half precision.
            let is_convolutional =
                matches!(self.network.layers[call.layer], Layer::Convolutional(_));
            let limit = if is_convolutional && self.optimization(call.layer) >= 2 {
                limit
            } else {
                Bytes::MAX
            };
            let passes = [Pass::Forward, Pass::BackwardData, Pass::BackwardFilter];
            passes
                .into_iter()
                .take(if call.train { 3 } else { 1 })
                .map(move |pass| {
                    let need = |half| {
                        workspace::preferred(
                            &Convolution {
                                pass,
                                half,
                                ..call.forward
                            },
                            self.chip,
                        )
                    };
                    need(false).min(limit).max(if self.build.cudnn_half {
                        need(true)
                    } else {
                        Bytes::ZERO
                    })
                })
        });
        needs.max().unwrap_or_default()
    }
}

fn largest(pairs: impl Iterator<Item = [u64; 2]>) -> [u64; 2] {
    pairs.fold([0, 0], |most, pair| {
        [most[0].max(pair[0]), most[1].max(pair[1])]
    })
}
