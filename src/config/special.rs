//! Paths that are neither a file nor a folder. Opening a pipe waits for its writer, and a device may never end.

use std::path::Path;

use crate::error::{Error, Result};

pub fn refuse_special(path: &Path) -> Result<()> {
    if path
        .metadata()
        .is_ok_and(|it| !it.is_file() && !it.is_dir())
    {
        return Err(Error::new(
            "It is a pipe or a device, not a file",
            "Give an ordinary file",
        )
        .in_file(path));
    }
    Ok(())
}

/// For a path on the command line, where a pipe is meant.
pub fn refuse_device(path: &Path) -> Result<()> {
    #[cfg(unix)]
    if path
        .metadata()
        .is_ok_and(|it| std::os::unix::fs::FileTypeExt::is_fifo(&it.file_type()))
    {
        return Ok(());
    }
    refuse_special(path)
}
