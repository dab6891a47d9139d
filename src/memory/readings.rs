//! What `torch.cuda.memory_reserved` tells a trainer that measures itself.

use super::overhead::overhead;
use super::{CachingAllocator, Runtime, workspace};
use crate::bytes::Bytes;
use crate::device::Device;
use crate::timeline::{Event, Timeline};

pub struct Readings {
    /// The most that the allocator can reserve on this device.
    pub room: Bytes,
    /// What is reserved just before each time that the cache is emptied. They end where an allocation is refused.
    pub reserved: Vec<Bytes>,
}

impl Readings {
    pub fn take(timeline: &Timeline, runtime: Runtime, device: &Device) -> Self {
        let libraries = runtime.libraries(Some(device));
        let room =
            device.available() - overhead(runtime, device.chip, device.context, libraries).context;
        let limit = if device.spills { Bytes::MAX } else { room };

        let mut allocator = CachingAllocator::default();
        let mut blocks = vec![None; timeline.allocations.len()];
        let mut reserved = Vec::new();
        // Not even a driver that spills is asked for more than the card at once. This also keeps the sums in range.
        let is_possible = |bytes: Bytes| bytes > Bytes::ZERO && bytes <= device.capacity;
        for &event in &timeline.events {
            match event {
                Event::Enter(_) => {}
                Event::EmptyCache(_) => {
                    reserved.push(allocator.reserved());
                    allocator.empty_cache();
                }
                Event::Allocate(handle) => {
                    let bytes = timeline.allocations[handle.0].bytes;
                    if !is_possible(bytes) {
                        break;
                    }
                    let Ok(block) = allocator.allocate(bytes, limit) else {
                        break;
                    };
                    blocks[handle.0] = Some(block);
                }
                Event::Release(handle) => {
                    if let Some(block) = blocks[handle.0] {
                        allocator.release(block);
                    }
                }
                Event::Convolve(index) => {
                    let convolution = &timeline.convolutions[index];
                    let bytes = workspace::expected(convolution, timeline, device.chip, libraries);
                    if is_possible(bytes)
                        && let Ok(block) = allocator.allocate(bytes, limit)
                    {
                        allocator.release(block);
                    }
                }
            }
        }
        Self { room, reserved }
    }
}
