//! The caching allocator against the rules of PyTorch's source.

use vramtune::bytes::Bytes;
use vramtune::memory::CachingAllocator;

const NO_LIMIT: Bytes = Bytes::MAX;

#[test]
fn a_request_takes_the_segment_of_its_size_class() {
    let cases = [
        (Bytes(1), Bytes(512), Bytes::mib(2)),
        (Bytes::mib(1), Bytes::mib(1), Bytes::mib(2)),
        (
            Bytes::mib(1) + Bytes(1),
            Bytes::mib(1) + Bytes(512),
            Bytes::mib(20),
        ),
        (Bytes::mib(10), Bytes::mib(10), Bytes::mib(10)),
        // A remainder of 1 MiB or less is not split off, and counts as allocated.
        (Bytes::mib(11), Bytes::mib(12), Bytes::mib(12)),
        (
            Bytes::mib(10) + Bytes(512),
            Bytes::mib(10) + Bytes(512),
            Bytes::mib(12),
        ),
    ];
    for (request, allocated, reserved) in cases {
        let mut allocator = CachingAllocator::default();
        allocator.allocate(request, NO_LIMIT).unwrap();
        assert_eq!(
            (allocator.allocated(), allocator.reserved()),
            (allocated, reserved),
            "{request:?}"
        );
    }
}

#[test]
fn the_best_fit_serves_and_pools_never_mix() {
    let mut allocator = CachingAllocator::default();
    let blocks = [100, 40].map(|size| allocator.allocate(Bytes::mib(size), NO_LIMIT).unwrap());
    blocks
        .into_iter()
        .for_each(|block| allocator.release(block));
    allocator.allocate(Bytes::mib(30), NO_LIMIT).unwrap();
    allocator.allocate(Bytes::kib(4), NO_LIMIT).unwrap();
    allocator.empty_cache();
    assert_eq!(allocator.reserved(), Bytes::mib(40 + 2));
}

#[test]
fn a_full_card_gives_its_cache_back_and_tries_again() {
    let (mut allocator, limit) = (CachingAllocator::default(), Bytes::mib(150));
    let first = allocator.allocate(Bytes::mib(100), limit).unwrap();
    allocator.release(first);
    allocator.allocate(Bytes::mib(120), limit).unwrap();
    assert_eq!(allocator.reserved(), Bytes::mib(120));
}

#[test]
fn one_small_block_pins_a_whole_segment() {
    let (mut allocator, limit) = (CachingAllocator::default(), Bytes::mib(150));
    let first = allocator.allocate(Bytes::mib(100), limit).unwrap();
    allocator.release(first);
    allocator.allocate(Bytes::mib(2), limit).unwrap();
    // The refusal names the segment, as "Tried to allocate" does.
    assert_eq!(
        allocator.allocate(Bytes::mib(99), limit),
        Err(Bytes::mib(100))
    );
}

#[test]
fn any_sequence_keeps_its_accounts_and_merges_back() {
    for seed in 0..50 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut allocator, mut live, limit) =
            (CachingAllocator::default(), Vec::new(), Bytes::mib(600));
        for _ in 0..400 {
            let largest = 1 << random.u32(4..28);
            let request = Bytes(random.u64(1..largest));
            if live.is_empty() || random.u8(..10) < 6 {
                live.extend(
                    allocator
                        .allocate(request, limit)
                        .map(|block| (block, request)),
                );
            } else {
                allocator.release(live.swap_remove(random.usize(..live.len())).0);
            }
            let asked: Bytes = live.iter().map(|&(_, request)| request).sum();
            assert!(
                [asked, allocator.allocated(), allocator.reserved(), limit].is_sorted(),
                "seed {seed}"
            );
        }
        live.into_iter()
            .for_each(|(block, _)| allocator.release(block));
        allocator.empty_cache();
        assert_eq!(
            (allocator.allocated(), allocator.reserved()),
            (Bytes::ZERO, Bytes::ZERO),
            "seed {seed}"
        );
    }
}

#[test]
fn the_best_fit_is_found_among_a_thousand_free_blocks_of_like_size() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut allocator = CachingAllocator::default();
    let mut sizes: Vec<_> = (0..1000)
        .map(|_| Bytes::mib(2 * random.u64(64..72)))
        .collect();
    let mut blocks: Vec<_> = sizes
        .iter()
        .map(|&size| (size, allocator.allocate(size, NO_LIMIT).unwrap()))
        .collect();
    random.shuffle(&mut blocks);
    blocks
        .iter()
        .for_each(|&(_, block)| allocator.release(block));
    // Each is a segment of its own, and earlier segments have lower addresses.
    blocks.sort();
    random.shuffle(&mut sizes);
    for size in sizes {
        let first = blocks.partition_point(|&(free, _)| free < size);
        assert_eq!(
            allocator.allocate(size, NO_LIMIT),
            Ok(blocks.remove(first).1)
        );
    }
}
