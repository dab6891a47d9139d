//! Asking a Python environment's own cuDNN what its handle and its convolutions' workspaces cost.
//!
//! Only descriptors are made: no tensor is allocated and no kernel is timed.

use std::ffi::{c_int, c_void};
use std::path::PathBuf;
use std::ptr;

use cudarc::cudnn::sys::{
    self, cudnnConvolutionMode_t as Mode, cudnnDataType_t as DataType,
    cudnnDeterminism_t as Determinism, cudnnMathType_t as Math, cudnnTensorFormat_t as Format,
};
use serde::{Deserialize, Serialize};

use super::child::{Answer, Child, begin, reply};
use super::figures::{Libraries, Shape};
use crate::bytes::Bytes;
use crate::timeline::{Convolution, Pass};

/// No pass has more algorithms than this.
const ALGORITHMS: usize = 8;
/// The one status that is the same in every release.
const SUCCESS: c_int = 0;

/// A handle or a descriptor.
type Object = *mut c_void;

/// Calls a function of the cuDNN that cudarc has loaded, and takes its status as a plain integer. cudarc's own
/// functions return an enum with the codes of one release, and another release's code would be undefined behaviour.
macro_rules! call {
    ($name:expr, $($argument:expr => $type:ty),*) => {
        match sys::culib().get::<unsafe extern "C" fn($($type),*) -> c_int>($name.as_bytes()) {
            Ok(function) => match function($($argument),*) {
                SUCCESS => Ok(()),
                status => Err(format!("{} gave error {status}", $name)),
            },
            Err(_) => Err(format!("it has no {}", $name)),
        }
    };
}

/// One entry of cuDNN's ranking, with plain integers for the same reason. Each pass has a structure with this layout.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Ranked {
    algorithm: c_int,
    status: c_int,
    time: f32,
    memory: usize,
    determinism: c_int,
    math: c_int,
    reserved: [c_int; 3],
}

const _: () = assert!(size_of::<Ranked>() == size_of::<sys::cudnnConvolutionFwdAlgoPerf_t>());

/// What the probe asks of cuDNN.
pub struct Inquiry {
    pub library: PathBuf,
    /// PyTorch's release, as (major, minor).
    pub torch: (u32, u32),
    /// Those that matter most first, since cuDNN may fail on the way.
    pub convolutions: Vec<Convolution>,
}

#[derive(Serialize, Deserialize)]
enum Finding {
    Handle { version: u64, held: Bytes },
    Workspace(Shape, Bytes),
    DeterministicWorkspace(Shape, Bytes),
    End,
}

/// The parent's side. What arrives before a failure is kept.
pub(super) fn listen(child: &mut Child, found: &mut Libraries) -> Answer<()> {
    loop {
        match child.answer("cuDNN")? {
            Finding::Handle { version, held } => {
                found.cudnn_version = Some(version);
                found.handle = Some(held);
            }
            Finding::Workspace(shape, bytes) => drop(found.workspaces.insert(shape, bytes)),
            Finding::DeterministicWorkspace(shape, bytes) => {
                found.deterministic_workspaces.insert(shape, bytes);
            }
            Finding::End => return Ok(()),
        }
    }
}

/// The child's side, inside a context. `free` reads the card's free memory.
pub(super) fn serve(convolutions: &[Shape], free: impl Fn() -> Answer<Bytes>) -> Answer<()> {
    begin("load");
    // SAFETY: this only loads the library. Without the check, cudarc panics.
    if !unsafe { sys::is_culib_present() } {
        return Err("it cannot be loaded".into());
    }
    let before = free()?;
    let version = cudarc::cudnn::result::get_version() as u64;
    begin("make its handle");
    let handle = create("cudnnCreate")?;
    let report_handle = || {
        free().map(|now| {
            reply(Finding::Handle {
                version,
                held: before - now,
            })
        })
    };
    report_handle()?;
    for &shape in convolutions {
        // A convolution that cuDNN refuses keeps its derived workspace.
        if let Some(sizes) = Sizes::of(&shape.into())
            // SAFETY: the handle is live.
            && let Ok(ranking) = unsafe { sizes.ranking(handle) }
        {
            report_workspaces(shape, &ranking);
        }
    }
    // The libraries for convolutions are loaded at their first use.
    report_handle()?;
    reply(Finding::End);
    Ok(())
}

fn report_workspaces(shape: Shape, ranking: &[Ranked]) {
    let Some(first) = ranking.first() else { return };
    reply(Finding::Workspace(shape, Bytes(first.memory as u64)));
    // For a deterministic run, PyTorch drops the other algorithms (`filterEngineConfigs` in `Conv_v8.cpp`).
    let deterministic = ranking
        .iter()
        .find(|entry| entry.determinism == Determinism::CUDNN_DETERMINISTIC as c_int);
    if let Some(deterministic) = deterministic
        && deterministic.memory != first.memory
    {
        reply(Finding::DeterministicWorkspace(
            shape,
            Bytes(deterministic.memory as u64),
        ));
    }
}

/// Nothing is ever destroyed: the process is about to end.
fn create(function: &str) -> Answer<Object> {
    let mut object = ptr::null_mut();
    // SAFETY: each of cuDNN's functions that create something takes one pointer, which it fills.
    unsafe { call!(function, &mut object => *mut Object) }?;
    Ok(object)
}

/// A convolution in cuDNN's integers.
struct Sizes {
    convolution: Convolution,
    input: [c_int; 4],
    filter: [c_int; 4],
    output: [c_int; 4],
    padding_and_stride: [c_int; 4],
    groups: c_int,
}

impl Sizes {
    /// `None` for a transposed convolution, and for one that is too large.
    fn of(&convolution: &Convolution) -> Option<Self> {
        let Convolution {
            batch,
            in_channels,
            out_channels,
            groups,
            input,
            output,
            kernel,
            stride,
            ..
        } = convolution;
        let narrow = |sizes: [u64; 4]| {
            sizes
                .iter()
                .all(|&size| size < 1 << 31)
                .then(|| sizes.map(|size| size as c_int))
        };
        let padding = |axis: usize| {
            let reach = output[axis]
                .checked_sub(1)?
                .checked_mul(stride[axis])?
                .checked_add(kernel[axis])?;
            (output[axis] <= input[axis]).then(|| reach.saturating_sub(input[axis]).div_ceil(2))
        };
        Some(Self {
            convolution,
            input: narrow([batch, in_channels, input[0], input[1]])?,
            filter: narrow([
                out_channels,
                in_channels.checked_div(groups)?,
                kernel[0],
                kernel[1],
            ])?,
            output: narrow([batch, out_channels, output[0], output[1]])?,
            padding_and_stride: narrow([padding(0)?, padding(1)?, stride[0], stride[1]])?,
            groups: groups.try_into().ok()?,
        })
    }

    /// The algorithms that work, in cuDNN's own order, with the descriptors that PyTorch sets.
    unsafe fn ranking(&self, handle: Object) -> Answer<Vec<Ranked>> {
        let x = self.tensor(self.input)?;
        let y = self.tensor(self.output)?;
        let w = self.filter()?;
        let conv = self.operation()?;
        let (function, [first, second, result]) = match self.convolution.pass {
            Pass::Forward => ("cudnnGetConvolutionForwardAlgorithm_v7", [x, w, y]),
            Pass::BackwardData => ("cudnnGetConvolutionBackwardDataAlgorithm_v7", [w, y, x]),
            Pass::BackwardFilter => ("cudnnGetConvolutionBackwardFilterAlgorithm_v7", [x, y, w]),
        };
        let mut ranking = vec![Ranked::default(); ALGORITHMS];
        let mut count = 0;
        // SAFETY: the descriptors were made above, and the list has the room that cuDNN is told.
        unsafe {
            call!(function, handle => Object, first => Object, second => Object, conv => Object, result => Object,
                ALGORITHMS as c_int => c_int, &mut count => *mut c_int, ranking.as_mut_ptr() => *mut Ranked)
        }?;
        ranking.truncate(count as usize);
        ranking.retain(|entry| entry.status == SUCCESS);
        Ok(ranking)
    }

    fn tensor(&self, [n, c, h, w]: [c_int; 4]) -> Answer<Object> {
        let tensor = create("cudnnCreateTensorDescriptor")?;
        // SAFETY: the descriptor is live, and the signature is that of cuDNN's header.
        unsafe {
            call!("cudnnSetTensor4dDescriptor", tensor => Object, self.format() => Format, self.data() => DataType,
                n => c_int, c => c_int, h => c_int, w => c_int)
        }?;
        Ok(tensor)
    }

    fn filter(&self) -> Answer<Object> {
        let filter = create("cudnnCreateFilterDescriptor")?;
        let [k, c, h, w] = self.filter;
        // SAFETY: as for a tensor.
        unsafe {
            call!("cudnnSetFilter4dDescriptor", filter => Object, self.data() => DataType, self.format() => Format,
                k => c_int, c => c_int, h => c_int, w => c_int)
        }?;
        Ok(filter)
    }

    fn operation(&self) -> Answer<Object> {
        let conv = create("cudnnCreateConvolutionDescriptor")?;
        let [pad_h, pad_w, stride_h, stride_w] = self.padding_and_stride;
        let dilation = 1;
        let math = if self.convolution.half {
            Math::CUDNN_TENSOR_OP_MATH
        } else {
            Math::CUDNN_DEFAULT_MATH
        };
        // SAFETY: as for a tensor.
        unsafe {
            call!("cudnnSetConvolution2dDescriptor", conv => Object, pad_h => c_int, pad_w => c_int,
                stride_h => c_int, stride_w => c_int, dilation => c_int, dilation => c_int,
                Mode::CUDNN_CROSS_CORRELATION => Mode, DataType::CUDNN_DATA_FLOAT => DataType)?;
            call!("cudnnSetConvolutionGroupCount", conv => Object, self.groups => c_int)?;
            call!("cudnnSetConvolutionMathType", conv => Object, math => Math)?;
        }
        Ok(conv)
    }

    fn data(&self) -> DataType {
        if self.convolution.half {
            DataType::CUDNN_DATA_HALF
        } else {
            DataType::CUDNN_DATA_FLOAT
        }
    }

    fn format(&self) -> Format {
        if self.convolution.channels_last {
            Format::CUDNN_TENSOR_NHWC
        } else {
            Format::CUDNN_TENSOR_NCHW
        }
    }
}
