//! A labelled timeline laid out to be looked at: what is held at each moment of the run, and by which layer.

use std::ops::Range;

use super::tensors::{self, ByCategory, Tensors};
use super::{Estimate, Runtime};
use crate::bytes::Bytes;
use crate::timeline::{Allocation, Category, Event, Label, Layer, Layers, Section, Timeline};

/// An allocation, or the start of a section.
pub struct Moment {
    /// Its place on an axis that runs from 0 to 1. A run has no clock, so each allocation takes room by the root of
    /// its size: large maps stand out, and the many small tensors still show.
    pub span: Range<f64>,
    /// With the context and the fragmentation of the estimate, so that the highest moment is what is required.
    pub held: ByCategory,
    pub total: Bytes,
    pub layer: Layer,
    /// Indexes `Profile::sections`.
    section: usize,
}

pub struct Block {
    pub bytes: Bytes,
    pub category: Category,
    pub label: Label,
    /// Indexes `Profile::moments`.
    life: Range<usize>,
}

pub struct Profile {
    /// Not empty.
    pub moments: Vec<Moment>,
    /// Indexes `moments`.
    pub peak: usize,
    pub layers: Layers,
    /// The largest first.
    blocks: Vec<Block>,
    sections: Vec<Section>,
}

impl Profile {
    pub fn new(timeline: Timeline, layers: Layers, runtime: Runtime, estimate: &Estimate) -> Self {
        let tensors = tensors::count(&timeline, runtime);
        let mut held = held_throughout(estimate, &tensors);
        let mut blocks = blocks_of(&timeline.allocations, timeline.labels, runtime);
        let mut moments = Vec::new();
        let mut peak = 0;
        let mut section = 0;
        let mut end = 0.0;
        for (index, &event) in timeline.events.iter().enumerate() {
            let (layer, bytes) = match event {
                Event::Allocate(handle) => {
                    let block = &mut blocks[handle.0];
                    block.life.start = moments.len();
                    held[block.category as usize] += block.bytes;
                    (block.label.layer, block.bytes)
                }
                Event::Release(handle) => {
                    let block = &mut blocks[handle.0];
                    block.life.end = moments.len();
                    held[block.category as usize] -= block.bytes;
                    continue;
                }
                Event::Enter(entered) => {
                    section = entered;
                    (Layer::NONE, Bytes::ZERO)
                }
                _ => continue,
            };
            if index == tensors.peak_event {
                peak = moments.len();
            }
            let start = end;
            end += (bytes.0 as f64).sqrt().max(1.0);
            moments.push(Moment {
                span: start..end,
                held,
                total: held.into_iter().sum(),
                layer,
                section,
            });
        }
        for moment in &mut moments {
            moment.span = moment.span.start / end..moment.span.end / end;
        }
        blocks.retain(|block| block.bytes > Bytes::ZERO);
        blocks.sort_by_key(|block| std::cmp::Reverse(block.bytes));
        Self {
            moments,
            peak,
            layers,
            blocks,
            sections: timeline.sections,
        }
    }

    pub fn section(&self, moment: usize) -> &Section {
        &self.sections[self.moments[moment].section]
    }

    /// The moment that holds most among those that `span` of the axis touches.
    pub fn highest(&self, span: Range<f64>) -> usize {
        let at = |place: f64| {
            self.moments
                .partition_point(|moment| moment.span.end < place)
                .min(self.moments.len() - 1)
        };
        let first = at(span.start);
        let rank = |&moment: &usize| (self.moments[moment].total, moment == self.peak);
        (first..=at(span.end)).max_by_key(rank).unwrap_or(first)
    }

    /// The largest first.
    pub fn alive(&self, moment: usize) -> impl Iterator<Item = &Block> {
        self.blocks
            .iter()
            .filter(move |block| block.life.contains(&moment))
    }

    /// Those that are ever held, in the order that charts stack them.
    pub fn categories(&self) -> impl Iterator<Item = Category> {
        let is_held = |&category: &Category| {
            self.moments
                .iter()
                .any(|moment| moment.held[category as usize] > Bytes::ZERO)
        };
        Category::ALL.into_iter().filter(is_held)
    }

    /// The axis, cut between two sections wherever `is_boundary` says so. Each piece comes with its first section.
    pub fn stretches(
        &self,
        is_boundary: impl Fn(&Section, &Section) -> bool,
    ) -> Vec<(Range<f64>, &Section)> {
        let section = |moment: &Moment| &self.sections[moment.section];
        let chunks = self.moments.chunk_by(|one, next| {
            one.section == next.section || !is_boundary(section(one), section(next))
        });
        chunks
            .map(|chunk| (extent(chunk), section(&chunk[0])))
            .collect()
    }

    /// Where on the axis the module with this dotted name allocates: its weights, its forward and its backward.
    pub fn turns_of(&self, path: &str) -> Vec<Range<f64>> {
        let Some(layer) = self.layers.find(path) else {
            return Vec::new();
        };
        let is_inside = |moment: &Moment| {
            self.layers
                .lineage(moment.layer)
                .any(|(outer, _)| outer == layer)
        };
        let chunks = self.moments.chunk_by(|one, next| one.layer == next.layer);
        chunks
            .filter(|chunk| is_inside(&chunk[0]))
            .map(extent)
            .collect()
    }
}

/// What the estimate requires beyond the live tensors, such as the context and the fragmentation.
fn held_throughout(estimate: &Estimate, tensors: &Tensors) -> ByCategory {
    let mut held = ByCategory::default();
    for (&category, &bytes) in &estimate.breakdown {
        if category != Category::Cache {
            held[category as usize] = bytes - tensors.at_peak[category as usize];
        }
    }
    held
}

/// One for each allocation, in their order. Their lives are not known yet.
fn blocks_of(allocations: &[Allocation], labels: Vec<Label>, runtime: Runtime) -> Vec<Block> {
    let mut labels = labels.into_iter();
    let block = |allocation: &Allocation| Block {
        // What a trainer can do without is not required.
        bytes: if allocation.category == Category::Cache {
            Bytes::ZERO
        } else {
            runtime.counted(allocation.bytes)
        },
        category: allocation.category,
        label: labels.next().unwrap_or_default(),
        life: 0..usize::MAX,
    };
    allocations.iter().map(block).collect()
}

fn extent(moments: &[Moment]) -> Range<f64> {
    moments[0].span.start..moments[moments.len() - 1].span.end
}
