//! What is alive at the peak, as a tree of the network's modules.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::profile::{Block, Profile};
use crate::bytes::Bytes;
use crate::timeline::{Category, Layer};

/// A module, a category that belongs to no module, or tensors that are alike.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Holder {
    /// A module's is its dotted name.
    pub name: String,
    pub is_module: bool,
    #[serde(rename = "live_bytes")]
    pub bytes: Bytes,
    pub breakdown: BTreeMap<Category, Bytes>,
    /// The shape and type of its largest tensor.
    pub largest: String,
    #[serde(rename = "largest_bytes")]
    pub largest_bytes: Bytes,
    /// In the network's order, then its own tensors.
    pub parts: Vec<Holder>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    Network,
    LargestTensor,
    #[default]
    Size,
}

/// A block, with its modules from the innermost out.
type Held<'a> = (&'a Block, Vec<Layer>);

impl Profile {
    /// Their bytes sum to the live tensors at the peak.
    pub fn holders(&self) -> Vec<Holder> {
        let lineage = |block: &Block| {
            self.layers
                .lineage(block.label.layer)
                .map(|(layer, _)| layer)
                .collect()
        };
        let (modules, loose) = self.modules(
            self.alive(self.peak)
                .map(|block| (block, lineage(block)))
                .collect(),
        );
        let mut holders = modules;
        // One list that holds the whole network, as YOLO's `model`, tells nothing.
        if let [only] = &mut holders[..] {
            holders = std::mem::take(&mut only.parts);
        }
        for category in Category::ALL {
            let blocks: Vec<_> = loose
                .iter()
                .copied()
                .filter(|block| block.category == category)
                .collect();
            holders.extend(
                (!blocks.is_empty()).then(|| Holder::of(category.label().into(), tensors(&blocks))),
            );
        }
        holders
    }

    /// The outermost modules among `held`, and the blocks that are in none.
    fn modules<'a>(&self, held: Vec<Held<'a>>) -> (Vec<Holder>, Vec<&'a Block>) {
        let (mut by_module, mut loose) = (BTreeMap::<Layer, Vec<Held>>::new(), Vec::new());
        for (block, mut lineage) in held {
            match lineage.pop() {
                Some(outermost) => by_module
                    .entry(outermost)
                    .or_default()
                    .push((block, lineage)),
                None => loose.push(block),
            }
        }
        let module = |(layer, held)| {
            let (mut parts, own) = self.modules(held);
            parts.extend(tensors(&own));
            Holder {
                is_module: true,
                ..Holder::of(self.layers.path(layer), parts)
            }
        };
        (by_module.into_iter().map(module).collect(), loose)
    }
}

/// One for each category and shape. `blocks` has the largest first.
fn tensors(blocks: &[&Block]) -> Vec<Holder> {
    let mut counts = BTreeMap::<_, u64>::new();
    for block in blocks {
        *counts
            .entry((
                Reverse(block.bytes),
                block.category,
                block.label.to_string(),
            ))
            .or_default() += 1;
    }
    let holder =
        |((Reverse(each), category, largest), count): ((Reverse<Bytes>, Category, String), u64)| {
            Holder {
                name: if count == 1 {
                    category.label().into()
                } else {
                    format!("{} × {count}", category.label())
                },
                bytes: each * count,
                breakdown: [(category, each * count)].into(),
                largest,
                largest_bytes: each,
                ..Holder::default()
            }
        };
    counts.into_iter().map(holder).collect()
}

impl Holder {
    fn of(name: String, parts: Vec<Self>) -> Self {
        let mut whole = Self {
            name,
            ..Self::default()
        };
        for part in &parts {
            whole.bytes += part.bytes;
            part.breakdown.iter().for_each(|(&category, &bytes)| {
                *whole.breakdown.entry(category).or_default() += bytes
            });
            if part.largest_bytes > whole.largest_bytes {
                (whole.largest, whole.largest_bytes) = (part.largest.clone(), part.largest_bytes);
            }
        }
        Self { parts, ..whole }
    }
}

impl Order {
    pub fn sort(self, holders: &[Holder]) -> Vec<&Holder> {
        let mut sorted: Vec<_> = holders.iter().collect();
        match self {
            Self::Network => {}
            Self::LargestTensor => sorted.sort_by_key(|holder| Reverse(holder.largest_bytes)),
            Self::Size => sorted.sort_by_key(|holder| Reverse(holder.bytes)),
        }
        sorted
    }
}
