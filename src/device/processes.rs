//! The compute processes on a card. They are listed in the child process.

use std::ffi::{c_uint, c_void};
use std::fmt;
use std::ops::Range;

use nvml_wrapper::Device;
use nvml_wrapper::enums::device::UsedGpuMemory;
use serde::{Deserialize, Serialize};

use super::nvml;
use crate::bytes::Bytes;
use crate::paths::file_name;

/// These drivers gave the third version of the call a larger structure, which garbles every process but the first
/// (XuehaiPan/nvitop pull request 89).
const GARBLING_DRIVERS: Range<(u32, u32)> = (535, 43)..(535, 98);
/// Far more than run on one card.
const MOST_PROCESSES: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub name: String,
    #[serde(rename = "used_bytes")]
    pub used: Bytes,
}

impl fmt::Display for Process {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} (process {})", self.name, self.pid)
    }
}

/// The largest first. Without figures, as under WDDM, there are none.
pub(super) fn list(card: &Device) -> Vec<Process> {
    let named = |(pid, used)| {
        // In a container the name is out of sight.
        let program = card
            .nvml()
            .sys_process_name(pid, 1024)
            .unwrap_or_else(|_| "a program".into());
        Process {
            pid,
            name: file_name(&program).replace(char::is_control, " "),
            used,
        }
    };
    // The third version came with driver 510.
    let listed = by_third_version(card)
        .or_else(|| by_second_version(card))
        .unwrap_or_default();
    let mut processes: Vec<_> = listed.into_iter().map(named).collect();
    processes.sort_by_key(|process| std::cmp::Reverse(process.used));
    processes
}

fn by_third_version(card: &Device) -> Option<Vec<(u32, Bytes)>> {
    if GARBLING_DRIVERS.contains(&nvml::driver_release(card)?) {
        return None;
    }
    let listed = card.running_compute_processes().ok()?.into_iter();
    let with_figures = listed.filter_map(|process| match process.used_gpu_memory {
        UsedGpuMemory::Used(used) => Some((process.pid, Bytes(used))),
        UsedGpuMemory::Unavailable => None,
    });
    Some(with_figures.collect())
}

fn by_second_version(card: &Device) -> Option<Vec<(u32, Bytes)>> {
    /// `nvmlProcessInfo_v2_t`.
    #[repr(C)]
    #[derive(Clone, Copy, Default)]
    struct Info {
        pid: c_uint,
        used: u64,
        instances: [c_uint; 2],
    }
    type List = unsafe extern "C" fn(*mut c_void, *mut c_uint, *mut Info) -> c_uint;
    const NO_FIGURE: u64 = u64::MAX;

    let mut listed = vec![Info::default(); MOST_PROCESSES];
    let mut count = MOST_PROCESSES as c_uint;
    // SAFETY: the library is loaded already, the signature is that of `nvml.h`, and the list has room for `count`.
    let status = unsafe {
        let library = libloading::Library::new(nvml::library()?).ok()?;
        let list = library
            .get::<List>(b"nvmlDeviceGetComputeRunningProcesses_v2")
            .ok()?;
        list(card.handle().cast(), &mut count, listed.as_mut_ptr())
    };
    if status != 0 {
        return None;
    }
    listed.truncate(count as usize);
    listed.retain(|process| process.used != NO_FIGURE);
    Some(
        listed
            .iter()
            .map(|process| (process.pid, Bytes(process.used)))
            .collect(),
    )
}
