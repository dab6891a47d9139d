//! How programs word their failures. The patterns are for squashed text: lower case, without white space.

use crate::pattern::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    /// The GPU refused a request, and the message gives its size.
    Refused,
    /// The GPU is out of memory, with no figures.
    Exhausted,
    /// A library failed in a way that mostly means no memory.
    Starved,
    /// A GPU error that has many causes, memory among them.
    Vague,
    Host(Host),
    /// A kernel's assertion or a stray access. Every later CUDA call fails too, in misleading words.
    Kernel,
    TimeLimit,
    /// Any other error.
    Other,
    /// Usually follows from an earlier error, and counts only if there is none.
    Aftermath,
    /// Says only that some other process or thread died.
    Echo,
}

/// A lack of the computer's memory, not of the GPU's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Host {
    /// A request for RAM failed.
    Refused,
    /// The system or a scheduler killed the process.
    Killed,
    /// A launcher saw SIGKILL, which it also sends itself to ranks that outlive a failed one.
    RankKilled,
    /// A data-loader worker died without saying why.
    WorkerGone,
    /// `/dev/shm` is full.
    Shared,
    /// Windows has used up its RAM and its paging file.
    Commit,
    /// No more RAM can be page-locked for copies to the GPU.
    Pinned,
}

pub(super) static SQUASHED: [(Failure, Pattern); 16] = [
    (
        Failure::Refused,
        Pattern::new(
            r"(?x) ((cuda|hip)outofmemory\.?)?triedtoallocate[0-9.]+(bytes|[kmgt]ib)[(.]gpu
            | (cuda|hip)outofmemory\.?triedtoallocate
            | allocationondevice\d*wouldexceed | cudamemoryallocationfailed\(",
        ),
    ),
    (
        Failure::Exhausted,
        Pattern::new(
            r"(?x) (cuda|hip)(driver|runtime|current|previous)?error(prev)?(\(2\)|\[2\])?:?(\[?(cuda|hip)\]?:)?outofmemory
            | (cuda|hip)outofmemory | cuda_error_out_of_memory | cudaerrormemoryallocation | hiperroroutofmemory
            | (cuda|hip)failure2?'outofmemory | cudamallocfailed | failedtocudac?m?alloc | error:allocationondevice
            | (cublas|cudnn|cusolver|cusparse|hipblas)_status_alloc_failed | _device_allocation_failed
            | miopenstatusallocfailed | rocblas_status_memory_error | hsa_status_error_out_of_resources
            | trytosetsubdivisions= | tryincreasingsubdivisions= | cuda\.outofmemoryerror: | torch\.outofmemoryerror:",
        ),
    ),
    (
        Failure::Starved,
        Pattern::new(
            r"(?x) unabletofindavalidcudnnalgorithm | (get|find)wasunabletofindanengine | cudnnisn.?tfound[a-z_-]+algo
            | cudnndidnotfind[a-z_-]+algo | (cublas|cudnn)_status_not_initialized | cudnn_status_internal_error
            | nvml_success==rinternalassertfailed | cublasruntimeerror:(resourceallocationfailed|librarynotinit)",
        ),
    ),
    (
        Failure::Vague,
        Pattern::new(
            r"(?x) cuda(driver)?error:unknownerror | cudaruntimeerror\((30|999)\) | cudafailure(999)?'unknown
            | (cublas|cudnn)_status_(execution_failed|mapping_error) | cublas_status_internal_error
            | unhandledcudaerror | miopenstatus(unknown|internal)error",
        ),
    ),
    (
        Failure::Host(Host::Refused),
        Pattern::new(
            r"(?x) defaultcpuallocator:(can.?t|notenough) | arraymemoryerror | cannotallocatememory | std::bad_alloc
            | error:badallocation | insufficientmemory[)(]+failedtoallocate | outofcpuram | (calloc|malloc|realloc)error
            | failedto(calloc|malloc|realloc) | _host_allocation_failed | unabletoallocate[0-9.]+[kmgt]ibforanarray",
        ),
    ),
    (
        Failure::Host(Host::Killed),
        Pattern::new(
            r"(?x) killedbysignal:killed | outofmemory:kill(ed)?process | oom[-_]killevent | reason:oomkilled
            | .oomkilled.:true | task\d+:outofmemory | exceeded(job|step)memorylimit | usingallavailableram
            | triedtoallocatemorememorythanisavailable | exit(ed)?(with)?(code|status):?137",
        ),
    ),
    (
        Failure::Host(Host::RankKilled),
        Pattern::new(
            r"exitcode:-9|signal9\(sigkill\)|withsignalsigkill|diedwith<signals\.sigkill|returncode=-9",
        ),
    ),
    (
        Failure::Host(Host::WorkerGone),
        Pattern::new(r"dataloaderworker\(pid[^a-z]*(s\)[0-9,]+\))?exitedunexpectedly"),
    ),
    (
        Failure::Host(Host::Shared),
        Pattern::new(
            r"(?x) unexpectedbuserror | signal:buserror | buserror\(coredumped | insufficientsharedmemory
            | signal7\(sigbus\) | withsignalsigbus | unableto(writeto|resize)file</torch_ | unabletoallocatesharedmemory
            | errorwhilecreatingsharedmemorysegment | failedtoextend/dev/shm",
        ),
    ),
    (
        Failure::Host(Host::Commit),
        Pattern::new(
            r"winerror1455|pagingfileistoosmall|errorcode:<1455>|winerror8\]|winerror1450",
        ),
    ),
    (
        Failure::Host(Host::Pinned),
        Pattern::new(r"cudahostallocfailed|allocatecuda-?pinned"),
    ),
    (
        Failure::Kernel,
        Pattern::new(
            r"device-sideasserttriggered|thread:\[[0-9,]+\]assertion|illegalmemoryaccess|error:misalignedaddress",
        ),
    ),
    (
        Failure::TimeLimit,
        Pattern::new(r"cancelledat[0-9t:.-]+dueto(timelimit|preemption)"),
    ),
    (
        Failure::Other,
        Pattern::new(
            r"cudnn_status_(bad_param|not_supported|arch_mismatch)|nokernelimageisavailable|\*errormessage:",
        ),
    ),
    (
        Failure::Aftermath,
        Pattern::new(
            r"(?x) keyboardinterrupt | segmentationfault | signal11\(sigsegv\) | collectiveoperationtimeout
            | killedbysignal:(terminated|aborted) | error:assertion.0.failed | assertionfailed:0,",
        ),
    ),
    (
        Failure::Echo,
        Pattern::new(
            r"(?x) childfailederror | calledprocesserror: | processexitedexception: | signalexception: | brokenpipeerror:
            | eoferror | connection(reset|refused)error: | connection(closed|reset)bypeer | ncclremoteerror
            | ncclcommunicatorwasaborted | pinmemorythreadexitedunexpectedly | aborted\(coredumped\)",
        ),
    ),
];

/// These need the lines as they were.
pub(super) static IN_LINES: [(Failure, Pattern); 4] = [
    (
        Failure::Host(Host::Killed),
        Pattern::new(r"(^|[\])]|it/s|\d)[ \t]*Killed([ \t]*$|: 9|  +\S| python| \./)"),
    ),
    (
        Failure::Host(Host::Shared),
        Pattern::new(r"^[ \t]*Bus error[ \t]*$"),
    ),
    (
        Failure::Host(Host::Refused),
        Pattern::new(r"\bMemoryError(:|[ \t]*$)"),
    ),
    (
        Failure::Other,
        Pattern::new(
            r"(?x) \b[A-Z]\w*(Error|Exception):\x20 | ^\x20*(\w+\.)*[A-Z]\w+Error:?\x20*$ | \bcv2\.error: | what\(\):
            | \b(CUDA|cuDNN)\x20Error(\x20Prev)?: | ^\x20*Couldn't\x20open\x20file: | ^\x20*(Error|Exception):\x20",
        ),
    ),
];
