//! Leading cudarc to the right libraries. It takes no path, and tries names that the wrong library may have.

use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs, io};

const VARIABLE: &str = if cfg!(windows) {
    "PATH"
} else {
    "LD_LIBRARY_PATH"
};

/// Makes the child look for libraries in `first`, and then where the user's programs do.
pub(super) fn set(child: &mut Command, first: Vec<PathBuf>) {
    let usual = env::var_os(VARIABLE);
    if usual.is_none() && first.is_empty() {
        return;
    }
    let usual = usual
        .iter()
        .flat_map(env::split_paths)
        .filter(|folder| !holds_stub(folder));
    if let Ok(path) = env::join_paths(first.into_iter().chain(usual)) {
        child.env(VARIABLE, path);
    }
}

/// The CUDA toolkit has a `libcuda.so` that serves only for linking. cudarc would try it before the driver's
/// `libcuda.so.1`, which is the one that PyTorch loads.
fn holds_stub(folder: &Path) -> bool {
    folder.join("libcuda.so").exists() && !folder.join("libcuda.so.1").exists()
}

/// A folder that makes cudarc load one cuDNN. It tries `libcudnn.so` first, which may be the system's, and does not
/// know the names of cuDNN 8.
pub(super) struct LibraryAlias {
    folder: PathBuf,
    library: PathBuf,
}

impl LibraryAlias {
    pub fn to(library: &Path, home: &Path) -> io::Result<Self> {
        let alias = Self {
            folder: home.join(format!("cudnn-{}", process::id())),
            library: library.into(),
        };
        fs::remove_dir_all(&alias.folder).ok();
        fs::create_dir_all(&alias.folder)?;
        #[cfg(unix)]
        std::os::unix::fs::symlink(library, alias.folder.join("libcudnn.so"))?;
        // Links need privileges there. The file is a small one that loads the others.
        #[cfg(windows)]
        fs::copy(library, alias.folder.join("cudnn.dll"))?;
        Ok(alias)
    }

    /// Its own, and the one that has the rest of cuDNN's libraries.
    pub fn folders(&self) -> Vec<PathBuf> {
        vec![self.folder.clone(), self.library.with_file_name("")]
    }
}

impl Drop for LibraryAlias {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.folder).ok();
    }
}
