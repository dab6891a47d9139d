//! cuBLAS's workspace.

use crate::common::on_assumed_gpu;
use vramtune::bytes::Bytes;
use vramtune::tensor::{DType, Operator};
use vramtune::timeline::{Category, Event, Handle};
use vramtune::version::TorchVersion;

/// How many workspaces a product and its backward pass take, and how many of those they give back.
fn workspaces(version: TorchVersion) -> (usize, usize) {
    let torch = on_assumed_gpu(version);
    torch.configure_cublas(Bytes::mib(32));
    let x = torch.empty([8, 8], DType::F32).requiring_grad();
    x.clone().matmul(x).reduce(Operator::Sum, None).backward();

    let timeline = torch.take_timeline();
    let is_workspace =
        |handle: Handle| timeline.allocations[handle.0].category == Category::Workspace;
    let taken = timeline
        .events
        .iter()
        .filter(|&&event| matches!(event, Event::Allocate(it) if is_workspace(it)));
    let returned = timeline
        .events
        .iter()
        .filter(|&&event| matches!(event, Event::Release(it) if is_workspace(it)));
    (taken.count(), returned.count())
}

#[test]
fn it_is_kept_for_each_thread_until_releases_borrow_it_for_each_call() {
    assert_eq!(workspaces(TorchVersion(1, 13)), (0, 0));
    assert_eq!(workspaces(TorchVersion(2, 14)), (2, 0));
    assert_eq!(workspaces(TorchVersion(2, 15)), (2, 2));
    assert_eq!(workspaces(TorchVersion::NEWEST), (2, 2));
}
