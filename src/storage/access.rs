//! Who may read and run a file that is written.

use std::io;
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

#[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has modes to copy"))]
pub enum Access<'a> {
    /// That of the file which it replaces, or else of any new file.
    Usual,
    /// That of this file.
    CopyOf(&'a Path),
    /// The usual, but for its owner alone if one of these files is not for everyone to read.
    MadeFrom(Vec<&'a Path>),
}

/// On Windows a file takes the permissions of its folder.
#[cfg(not(unix))]
impl Access<'_> {
    pub(super) fn create(&self, path: &Path) -> io::Result<AtomicWriteFile> {
        AtomicWriteFile::open(path)
    }
}

#[cfg(unix)]
mod unix {
    use std::fs::{Metadata, Permissions};
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt as _, PermissionsExt, fchown};

    use atomic_write_file::unix::OpenOptionsExt as _;

    use super::{Access, AtomicWriteFile, Path, io};
    use crate::storage::is_same;

    const OWNER_READS_AND_WRITES: u32 = 0o600;
    const OWNER: u32 = 0o700;
    const GROUP: u32 = 0o070;
    const OTHERS: u32 = 0o007;
    const OTHERS_READ: u32 = 0o004;

    impl Access<'_> {
        pub(in crate::storage) fn create(&self, path: &Path) -> io::Result<AtomicWriteFile> {
            let is_private = |source: &&Path| {
                source
                    .metadata()
                    .is_ok_and(|metadata| metadata.mode() & OTHERS_READ == 0)
            };
            match self {
                Self::CopyOf(original) if !is_same(original, path) && original.is_file() => {
                    create_copy(path, &original.metadata()?)
                }
                Self::MadeFrom(sources) if sources.iter().any(is_private) => create_private(path),
                _ => AtomicWriteFile::open(path),
            }
        }
    }

    fn create_private(path: &Path) -> io::Result<AtomicWriteFile> {
        AtomicWriteFile::options()
            .mode(OWNER_READS_AND_WRITES)
            .preserve_mode(false)
            .open(path)
    }

    /// It starts private, and is opened up only once it has its group.
    fn create_copy(path: &Path, original: &Metadata) -> io::Result<AtomicWriteFile> {
        let file = create_private(path)?;
        let mut mode = original.mode() & (OWNER | GROUP | OTHERS);
        if fchown(file.as_file(), None, Some(original.gid())).is_err() {
            // The members of another group get no more than everyone does.
            mode &= !GROUP | ((mode & OTHERS) << 3);
        }
        if let Ok(replaced) = path.metadata() {
            mode &= replaced.mode() | OWNER;
        }
        // A file system without permissions, such as FAT, refuses this.
        file.as_file()
            .set_permissions(Permissions::from_mode(mode | OWNER_READS_AND_WRITES))
            .ok();
        Ok(file)
    }
}
