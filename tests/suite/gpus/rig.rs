//! A scratch folder in which the program finds the stand-in driver.

use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::Value;

use crate::common::{Outcome, Scratch, fixture_text};

const SOURCE: &str = include_str!("stand_in.rs");
pub const NVML: &[&str] = &["libnvidia-ml.so.1"];
/// cudarc tries both names, so a real driver must be hidden under both.
pub const CUDA: &[&str] = &["libcuda.so", "libcuda.so.1"];

/// Cuts the wait for a driver that hangs.
pub const SHORT_WAIT: &str = "VRAMTUNE_DRIVER_TIMEOUT=2";

pub const SITE: &str = ".venv/lib/python3.12/site-packages";
pub const CUDNN: &str = ".venv/lib/python3.12/site-packages/nvidia/cudnn/lib/libcudnn.so.9";

fn compile(source: &str) -> Vec<u8> {
    let scratch = Scratch::new();
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc
        .args([
            "--edition=2024",
            "--crate-type=cdylib",
            "-Cstrip=symbols",
            "-o",
        ])
        .arg(scratch.path("driver.so"));
    let built = Outcome::of(rustc.arg(scratch.write("stand_in.rs", source)));
    assert_eq!(built.status, 0, "{}", built.stderr);
    fs::read(scratch.path("driver.so")).unwrap()
}

pub struct Rig(pub Scratch);

impl Rig {
    pub fn new() -> Self {
        static LIBRARY: LazyLock<Vec<u8>> = LazyLock::new(|| compile(SOURCE));
        Self::with(&LIBRARY)
    }

    pub fn lacking(symbol: &str) -> Self {
        let definition = format!("fn {symbol}(");
        assert!(SOURCE.contains(&definition));
        Self::with(&compile(&SOURCE.replace(&definition, "fn renamed(")))
    }

    /// Links to one file, which is loaded once, so that NVML sees CUDA's context.
    fn with(library: &[u8]) -> Self {
        let scratch = Scratch::with("lib/driver.so", library);
        for name in [NVML, CUDA].concat() {
            fs::hard_link(
                scratch.path("lib/driver.so"),
                scratch.path("lib").join(name),
            )
            .unwrap();
        }
        Self(scratch)
    }

    /// With a YOLOv7 model, and beside it an environment whose cuDNN is the stand-in.
    pub fn with_project() -> Self {
        let rig = Self::new();
        rig.0.write("small.yaml", fixture_text("yolov7/small.yaml"));
        rig.0.write(
            &format!("{SITE}/torch/version.py"),
            "__version__ = '2.6.0+cu124'\ncuda = '12.4'\n",
        );
        fs::create_dir_all(rig.0.path(CUDNN).with_file_name("")).unwrap();
        fs::hard_link(rig.0.path("lib/driver.so"), rig.0.path(CUDNN)).unwrap();
        rig
    }

    /// An empty file fails to load as a missing one does, and keeps the loader from a real driver.
    pub fn without(self, names: &[&str]) -> Self {
        for name in names {
            fs::remove_file(self.0.path("lib").join(name)).unwrap();
            self.0.write(&format!("lib/{name}"), "");
        }
        self
    }

    /// Runs `line`. Its leading `NAME=value` words are environment variables, as in a shell.
    pub fn run(&self, line: &str) -> Outcome {
        let words: Vec<_> = line.split(' ').collect();
        let variables: Vec<_> = words
            .iter()
            .map_while(|word| word.split_once('='))
            .collect();
        let mut command = self.0.command(&words[variables.len()..].join(" "));
        command
            .env_remove("CUDA_VISIBLE_DEVICES")
            .env("LD_LIBRARY_PATH", self.0.path("lib"));
        command.env("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
        Outcome::of(
            command
                .env("STAND_IN_LOG", self.0.path("calls"))
                .envs(variables),
        )
    }

    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --json")).json()
    }

    pub fn refusal(&self, line: &str) -> String {
        let outcome = self.run(line);
        assert_eq!(outcome.status, 2, "`{line}`: {}", outcome.stdout);
        outcome.stderr
    }

    pub fn calls(&self, function: &str) -> usize {
        fs::read_to_string(self.0.path("calls"))
            .unwrap_or_default()
            .lines()
            .filter(|line| *line == function)
            .count()
    }
}

/// A device's capacity, what others hold and its context, in MiB.
pub fn sizes(device: &Value) -> (u64, u64, Option<u64>) {
    let mib = |key: &str| device[key].as_u64().map(|bytes| bytes >> 20);
    (
        mib("capacity_bytes").unwrap(),
        mib("used_bytes").unwrap(),
        mib("context_bytes"),
    )
}
