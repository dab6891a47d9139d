//! Whether the model's tensors are stored with their channels last.

use crate::device::Os;
use crate::error::Result;
use crate::trainers::Settings;
use crate::trainers::ultralytics::arguments::Arguments;
use crate::trainers::ultralytics::releases;
use crate::version::TorchVersion;

/// The trainer does not choose this layout by itself on an older PyTorch.
const FIRST_TORCH: TorchVersion = TorchVersion(1, 11);
/// The keys whose values are paths.
const PATHS: [&str; 3] = ["model", "data", "save_dir"];

pub(super) fn channels_last(
    arguments: &Arguments,
    settings: &Settings,
    torch: TorchVersion,
) -> Result<bool> {
    let release = arguments.release;
    if release < releases::CHANNELS_LAST_OPTION {
        return Ok(false);
    }
    let is_excepted =
        release >= releases::WINDOWS_STAYS_PLAIN && is_on_windows(arguments, settings);
    let default = release >= releases::CHANNELS_LAST && torch >= FIRST_TORCH && !is_excepted;
    arguments.node().flag_or("channels_last", default)
}

/// A guess. `Os::Windows` alone does not tell, because it includes WSL2, where Python sees Linux.
fn is_on_windows(arguments: &Arguments, settings: &Settings) -> bool {
    let has_backslash = |key| arguments.text(key).is_some_and(|path| path.contains('\\'));
    let is_host_windows = cfg!(windows) && settings.os != Some(Os::Linux);
    is_host_windows || PATHS.into_iter().any(has_backslash)
}
