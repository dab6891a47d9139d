//! The free blocks of one of the allocator's pools, in PyTorch's order: by size, then by address.

use std::collections::BTreeMap;

use super::allocator::BlockId;

/// Each doubling of size is cut into 2³ classes, so that a class seldom holds more than a few blocks.
const CLASS_BITS: u32 = 3;
const CLASSES: usize = 64 << CLASS_BITS;
/// A sorted list is twice as fast as a tree, until it grows long.
const LONGEST_LIST: usize = 256;

/// A block's size and address.
pub(super) type Key = (u64, u64);

pub(super) struct Pool {
    /// Each in falling order, since the least is taken most often.
    classes: Vec<Vec<(Key, BlockId)>>,
    /// A bit for each class that has a block.
    filled: [u64; CLASSES / 64],
    /// The blocks that found their class full.
    overflow: BTreeMap<Key, BlockId>,
}

#[derive(Clone, Copy)]
enum Place {
    Listed { class: usize, index: usize },
    Overflow,
}

impl Default for Pool {
    fn default() -> Self {
        Self {
            classes: vec![Vec::new(); CLASSES],
            filled: [0; _],
            overflow: BTreeMap::new(),
        }
    }
}

/// Rises with `size`, which is at least 512.
fn class(size: u64) -> usize {
    let power = size.ilog2();
    // The bits that follow the highest one.
    let step = (size >> (power - CLASS_BITS)) as u32 & ((1 << CLASS_BITS) - 1);
    ((power << CLASS_BITS) | step) as usize
}

impl Pool {
    pub fn insert(&mut self, key: Key, id: BlockId) {
        let class = class(key.0);
        if self.classes[class].len() == LONGEST_LIST {
            self.overflow.insert(key, id);
            return;
        }
        let index = self.count_from(class, key);
        self.classes[class].insert(index, (key, id));
        self.filled[class / 64] |= 1 << (class % 64);
    }

    pub fn remove(&mut self, key: Key) {
        if self.overflow.is_empty() || self.overflow.remove(&key).is_none() {
            let class = class(key.0);
            self.unlist(class, self.count_from(class, key) - 1);
        }
    }

    /// The size of the smallest block that can hold `size`.
    pub fn best_fit(&self, size: u64) -> Option<u64> {
        let ((key, _), _) = self.find(size)?;
        Some(key.0)
    }

    /// Takes that block out.
    pub fn take_best_fit(&mut self, size: u64) -> Option<BlockId> {
        let ((key, id), place) = self.find(size)?;
        match place {
            Place::Listed { class, index } => self.unlist(class, index),
            Place::Overflow => self.remove(key),
        }
        Some(id)
    }

    fn find(&self, size: u64) -> Option<((Key, BlockId), Place)> {
        let own = class(size);
        let listed = match self.count_from(own, (size, 0)) {
            0 => self
                .next_filled(own + 1)
                .map(|class| (class, self.classes[class].len() - 1)),
            count => Some((own, count - 1)),
        };
        let listed = listed
            .map(|(class, index)| (self.classes[class][index], Place::Listed { class, index }));
        if self.overflow.is_empty() {
            return listed;
        }
        let other = self
            .overflow
            .range((size, 0)..)
            .next()
            .map(|(&key, &id)| ((key, id), Place::Overflow));
        listed
            .into_iter()
            .chain(other)
            .min_by_key(|&(block, _)| block)
    }

    /// How many blocks of the class are not below `key`.
    fn count_from(&self, class: usize, key: Key) -> usize {
        let blocks = &self.classes[class];
        blocks
            .iter()
            .rposition(|&(other, _)| other >= key)
            .map_or(0, |index| index + 1)
    }

    fn unlist(&mut self, class: usize, index: usize) {
        self.classes[class].remove(index);
        self.filled[class / 64] &= !(u64::from(self.classes[class].is_empty()) << (class % 64));
    }

    /// The first class, from this one on, that has a block.
    fn next_filled(&self, from: usize) -> Option<usize> {
        let masks = std::iter::once(!0 << (from % 64)).chain(std::iter::repeat(!0));
        let mut words = (from / 64..self.filled.len())
            .zip(masks)
            .map(|(word, mask)| (word, self.filled[word] & mask));
        words
            .find(|&(_, bits)| bits != 0)
            .map(|(word, bits)| word * 64 + bits.trailing_zeros() as usize)
    }
}
