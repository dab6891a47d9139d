use serde_json::{Value, json};

use super::{FULL, diagnose, in_convolution, mib, progress, refusal, traceback};
use crate::common::{Scratch, assert_contains};

#[track_caller]
fn expect(log: &str, cause: impl Into<Value>, words: &[&str]) -> Value {
    let found = diagnose(log);
    assert_eq!(found["cause"], cause.into(), "{log}");
    assert_contains(&format!("{} {}", found["summary"], found["advice"]), words);
    found
}

#[test]
fn the_figures_decide_the_cause() {
    let cases = [
        (
            refusal(300, 8000, 6500, 100, 6700),
            "too-large",
            "Lower the batch",
        ),
        (
            refusal(90_000, 8000, 900, 6000, 1000),
            "single-huge-request",
            "far too large",
        ),
        (
            refusal(40, 24_000, 1500, 20, 1600),
            "other-process",
            "Another program",
        ),
        (
            refusal(3100, 12_000, 7000, 3102, 7700),
            "workspace-search",
            "benchmark = False",
        ),
        (
            refusal(3100, 12_000, 9000, 1500, 9300),
            "too-large",
            "Lower the batch",
        ),
        (
            refusal(400, 16_000, 9000, 200, 14_600),
            "fragmentation",
            "max_split_size_mb",
        ),
        // The idle cache would not hold the request even in one piece.
        (
            refusal(6000, 16_000, 9000, 200, 14_600),
            "too-large",
            "Lower the batch",
        ),
        // An eager context and a desktop take half of a small card.
        (
            refusal(20, 4096, 1800, 0, 1900),
            "too-large",
            "Lower the batch",
        ),
    ];
    for (message, cause, words) in cases {
        let found = expect(&in_convolution(&message), cause, &[words]);
        assert_eq!(
            found["advice"].as_str().unwrap().contains("ALLOC_CONF"),
            cause == "fragmentation"
        );
    }
    let in_a_product = traceback(
        &[["head.py", "forward", "m = torch.mm(a, b)"]],
        &refusal(3100, 12_000, 7000, 3102, 7700),
    );
    expect(&in_a_product, "too-large", &[]);
}

#[test]
fn every_wording_gives_its_figures() {
    let tail = "Of the allocated memory 900.00 MiB is allocated by PyTorch, and 100.00 MiB is reserved by PyTorch but unallocated.";
    let head = "out of memory. Tried to allocate 64.00 MiB. GPU 1 has a total";
    let messages = [
        "CUDA out of memory. Tried to allocate 64.00 MiB (GPU 0; 2.00 GiB total capacity; 900.00 MiB already \
         allocated; 0 bytes free; 100.00 MiB cached)"
            .into(),
        refusal(64, 2048, 900, 0, 1000),
        format!("CUDA {head} capacty of 2.00 GiB of which 0 bytes is free. {tail}"),
        format!("HIP {head} capacity of 2.00 GiB of which 0 bytes is free. {tail}"),
        format!(
            "CUDA {head} capacity of 2.00 GiB of which 0 bytes is free. Including non-PyTorch memory, this process \
             has 17179869184.00 GiB memory in use. {tail}"
        ),
    ];
    for message in messages {
        let found = expect(&message, "too-large", &[]);
        let figures = ["requested", "capacity", "allocated", "reserved", "free"]
            .map(|key| &found[format!("{key}_bytes")]);
        assert_eq!(
            json!(figures),
            json!([64, 2048, 900, 1000, 0].map(mib)),
            "{message}"
        );
    }
    let found = diagnose(
        "OutOfMemoryError: Allocation on device 0 would exceed allowed memory. (out of memory)\nCurrently allocated \
         : 5.00 GiB\nRequested : 512.00 KiB\nDevice limit : 6.00 GiB\nFree (according to CUDA): 0 bytes\nPyTorch \
         limit (set by user-supplied memory fraction)\n : 17179869184.00 GiB",
    );
    assert_eq!(
        (&found["requested_bytes"], &found["allowed_bytes"]),
        (&json!(512 << 10), &Value::Null)
    );
    expect(
        "RuntimeError: CUDA out of memory. Tried to allocate more than 1EB memory.",
        "single-huge-request",
        &[],
    );
}

#[test]
fn listed_processes_are_told_from_the_trainer() {
    let own = "Including non-PyTorch memory, this process has";
    let contained = FULL.replace(own, "Process 88 has");
    assert!(
        expect(&contained, "too-large", &[])["used_bytes"]
            .as_u64()
            .unwrap()
            < mib(50)
    );
    let shared = contained
        .replace("7.75 GiB", "23.75 GiB")
        .replace("Process", "Process 7 has 16.00 GiB memory in use. Process");
    expect(&shared, "other-process", &["16.0 GiB"]);
    let capped = FULL
        .replace("7.75 GiB of which 30.50 MiB", "15.75 GiB of which 8.00 GiB")
        .replace("Of the", "7.55 GiB allowed; Of the");
    expect(&capped, "too-large", &["memory fraction", "allowed"]);
}

#[test]
fn errors_without_figures() {
    let cases: [(Value, &[&str]); 4] = [
        (
            "too-large".into(),
            &[
                "RuntimeError: cuda runtime error (2) : out of memory at /src/THCStorage.cu:58",
                "torch.AcceleratorError: CUDA error: out of memory\nCompile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.",
                "RuntimeError: CUDA driver error: out of memory",
                "RuntimeError: cuDNN error: CUDNN_STATUS_ALLOC_FAILED",
                "RuntimeError: FIND was unable to find an engine to execute this computation",
                "RuntimeError: CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`",
                "RuntimeError: miopenStatusAllocFailed",
                "torch.distributed.DistBackendError: NCCL error in: NCCLUtils.hpp:275, unhandled cuda error, NCCL version \
                 2.20.5\nncclUnhandledCudaError: Call to CUDA function failed.\nLast error:\nCuda failure 2 'out of memory'",
            ],
        ),
        (
            "host-memory".into(),
            &[
                "RuntimeError: [enforce fail at alloc_cpu.cpp:114] data. DefaultCPUAllocator: not enough memory: you tried to allocate 9000 bytes.",
                "numpy.core._exceptions._ArrayMemoryError: Unable to allocate 4.69 MiB for an array with shape (1280, 1280, 3)",
                "cv2.error: OpenCV(4.8.0) alloc.cpp:73: error: (-4:Insufficient memory) Failed to allocate 99 bytes in function 'OutOfMemoryError'",
                "MemoryError",
                "OSError: [Errno 12] Cannot allocate memory",
                "RuntimeError: Couldn't open shared file mapping: <torch_1_2_3>, error code: <1455>",
                "RuntimeError: unable to write to file </torch_51_77>: No space left on device (28)",
                "RuntimeError: DataLoader worker (pid 9) is killed by signal: Killed. ",
                "RuntimeError: DataLoader worker (pid(s) 9, 10) exited unexpectedly",
                "torch.multiprocessing.spawn.ProcessExitedException: process 1 terminated with signal SIGKILL",
            ],
        ),
        (
            "not-memory".into(),
            &[
                "RuntimeError: CUDA error: an illegal memory access was encountered",
                "RuntimeError: CUDA error: no kernel image is available for execution on the device",
                "RuntimeError: Given groups=1, expected input to have 3 channels",
                "KeyError: 'names'",
                "AssertionError",
                "Exception: Dataset not found",
                "_pickle.UnpicklingError: invalid load key",
                "KeyboardInterrupt",
            ],
        ),
        (
            Value::Null,
            &[
                "RuntimeError: CUDA error: unknown error",
                "BrokenPipeError: [Errno 32] Broken pipe",
            ],
        ),
    ];
    for (cause, messages) in cases {
        for message in messages {
            assert_eq!(
                expect(&in_convolution(message), cause.clone(), &[])["allocated_bytes"],
                Value::Null
            );
        }
    }
    for last_words in [
        "Killed",
        "run.sh: line 4:  812 Killed      python train.py",
        "slurmstepd: error: Detected 1 oom_kill event in StepId=7.0",
    ] {
        expect(
            &(progress() + last_words),
            "host-memory",
            &["not GPU memory"],
        );
    }
    expect(
        &format!("{}Killed\n", progress().trim_end()),
        "host-memory",
        &[],
    );
    let pinning = traceback(
        &[[
            "torch/utils/data/_utils/pin_memory.py",
            "pin_memory",
            "return data.pin_memory()",
        ]],
        "RuntimeError: CUDA error: out of memory",
    );
    expect(&pinning, "host-memory", &["pin_memory=False"]);
    expect(
        "5.15.90.1-microsoft-standard-WSL2\nRuntimeError: CUDA error: unknown error",
        Value::Null,
        &["uncertain", "pin_memory", "smaller batch"],
    );
}

#[test]
fn darknet_old_and_new() {
    let start = " 0 : compute_capability = 860, cudnn_half = 0, GPU: NVIDIA GeForce RTX 3070\nmini_batch = 1, batch = 64\n";
    let end = " Try to set subdivisions=64 in your cfg-file.\n CUDA Error: out of memory\nCUDA Error: out of memory: No error\n\
               darknet: ./src/utils.c:325: error: Assertion `0' failed.\nAborted (core dumped)\n";
    let found = expect(
        &format!("{start}Resizing, random_coef = 1.40\n\n 736 x 608\n{end}"),
        "too-large",
        &["random=0", "will not help"],
    );
    assert_eq!(
        json!([found["input_size"], found["gpu"], found["phase"]]),
        json!([[736, 608], "NVIDIA GeForce RTX 3070", "startup"])
    );
    let hank = "* Error location: src-lib/dark_cuda.cpp, cuda_make_array(), line #520\n* Error message:  CUDA memory allocation \
                failed (210.5 MiB).\nIf possible, try to set subdivisions=... higher in your cfg file.\n";
    assert_eq!(
        expect(hank, "too-large", &["Raise subdivisions"])["requested_bytes"],
        mib(421) / 2
    );
    expect(
        &format!("{start} Error: cuDNN isn't found FWD algo for convolution.\n"),
        "too-large",
        &["not proof"],
    );
    expect(
        &format!("{start}Calloc error - possibly out of CPU RAM\n"),
        "host-memory",
        &[],
    );
    expect(
        &format!("{start}CUDA Error Prev: an illegal memory access was encountered\n"),
        "not-memory",
        &[],
    );
}

#[test]
fn a_table_shows_who_holds_the_card() {
    let table = |process: &str| {
        format!(
            "|   0  NVIDIA RTX A4000    Off | 00000000:01:00.0 Off |    Off |\n| 41%  50C  P2  90W / 140W |  15000MiB / 16376MiB |  80%  Default |\n\
             |    0   N/A  N/A      77      C   {process}      14990MiB |\n"
        )
    };
    let error = "RuntimeError: CUDA error: out of memory\n";
    let found = expect(&(table("python train.py") + error), "other-process", &[]);
    assert_eq!(
        json!([found["gpu"], found["capacity_bytes"]]),
        json!(["NVIDIA RTX A4000", mib(16376)])
    );
    expect(
        &format!(
            "{}$ CUDA_VISIBLE_DEVICES=1 python train.py\n{error}",
            table("ollama")
        ),
        "too-large",
        &[],
    );
    expect(&format!("{error}{}", table("ollama")), "other-process", &[]);
    expect(
        &format!("{error}While it runs:\n{}", table("./darknet")),
        "too-large",
        &[],
    );
}

#[test]
fn the_root_of_the_last_crash_counts() {
    let (full, other) = (
        in_convolution(FULL),
        in_convolution("TypeError: bad operand"),
    );
    let launcher = |code: i32| {
        let report = format!(
            "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\nRoot Cause:\n  exitcode  : {code} (pid: 5)"
        );
        traceback(
            &[["torch/distributed/run.py", "run", "elastic_launch("]],
            &report,
        )
    };
    let peer =
        in_convolution("RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer");
    let assertion =
        "Indexing.cu:975: block: [3,0,0], thread: [64,0,0] Assertion `srcIndex < size` failed.\n";
    let cublas = in_convolution(
        "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
    );
    let chain = "\nDuring handling of the above exception, another exception occurred:\n\n";
    let cases = [
        (format!("{full}{peer}{}", launcher(1)), "too-large"),
        (format!("{full}{}", launcher(-9)), "too-large"),
        (progress() + &launcher(-9), "host-memory"),
        (format!("{other}{}", launcher(1)), "not-memory"),
        (format!("{full}{chain}{other}"), "too-large"),
        (format!("{full}Exception ignored in: <function __del__>\n{other}"), "too-large"),
        (format!("{full}$ python train.py --batch 4\n{other}"), "not-memory"),
        (format!("{full}{}Killed\n", progress()), "host-memory"),
        (format!("UserWarning: meshgrid will change {FULL}"), "too-large"),
        (format!("{other}{full}"), "too-large"),
        (format!("{assertion}{cublas}"), "not-memory"),
        (format!("{full}\nOnce I also got another error: CUBLAS_STATUS_NOT_INITIALIZED\n"), "too-large"),
        (
            "slurmstepd: error: *** JOB 4 ON n1 CANCELLED AT 2024-01-02T03:04:05 DUE TO TIME LIMIT ***\nKilled\n"
                .into(),
            "not-memory",
        ),
    ];
    for (log, cause) in cases {
        expect(&log, cause, &[]);
    }
}

#[test]
fn recovered_errors_are_no_crash() {
    let bare = refusal(999, 8000, 7000, 10, 7100).replace("RuntimeError: ", "");
    let recovered = [
        format!(
            "AutoBatch: Computing optimal batch size for imgsz=640\n{bare}\nAutoBatch: Using batch-size 9 for CUDA:0\n"
        ),
        "WARNING ⚠️ CUDA out of memory with batch=16. Reducing to batch=8 and retrying (1/3).\n".into(),
        "WARNING: CUDA OutOfMemoryError in TaskAlignedAssigner, using CPU\n".into(),
        "[d2.utils.memory]: Attempting to copy inputs of <function pairwise_iou> to CPU due to CUDA OOM\n".into(),
        format!("{}Reducing to batch=4 and retrying\n", in_convolution(&bare)),
        in_convolution("ConnectionError: the logger is offline"),
        format!("Exception in thread Thread-4:\n{}", in_convolution("AttributeError: no getsize")),
    ];
    for log in recovered.map(|log| log + &progress()) {
        let scratch = Scratch::with("run.log", &log);
        if ["with batch=", "Assigner", "CUDA OOM"]
            .iter()
            .any(|words| log.contains(words))
        {
            assert!(scratch.json("diagnose run.log")["survived"].is_object());
        } else {
            assert_contains(
                &scratch.refusal("diagnose run.log"),
                &["run.log", "There is no", "error in this log"],
            );
        }
        assert_eq!(
            diagnose(log.clone() + &in_convolution(FULL))["requested_bytes"],
            mib(76),
            "{log}"
        );
        expect(&(log + &in_convolution("KeyError: 3")), "not-memory", &[]);
    }
}

#[test]
fn configs_and_scripts_are_not_crashes() {
    let is_crash = |text: &str| vramtune::diagnose::read(text.as_bytes()).is_ok();
    assert!(is_crash(FULL));
    assert!(!is_crash(""));
    assert!(!is_crash(
        "[net]\n# raise this on CUDA Error: out of memory\nsubdivisions=8\n"
    ));
    assert!(!is_crash(
        "try:\n    run()\nexcept RuntimeError: pass\nif 'CUDA out of memory' in str(e):\n    raise MemoryError\n"
    ));
    assert!(!is_crash(
        "Lower the batch if you ever see CUDA out of memory.\nclass_error: 3.1\n"
    ));
}
