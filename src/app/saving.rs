//! A save that is on show and not yet written.

use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use super::opening::typed_path;
use crate::document::{Document, Draft};
use crate::error::{Error, Result};
use crate::storage::{self, Access};

#[derive(Clone, PartialEq, Eq)]
pub enum Saved {
    Config,
    Preset,
    /// A PNG.
    Picture(Arc<[u8]>),
}

pub struct Saving {
    pub what: Saved,
    /// As typed.
    pub output: String,
    pub preview: Result<Preview>,
}

pub struct Preview {
    /// Only for a config.
    pub draft: Option<Draft>,
    pub diff: String,
    /// Each file to be written, and whether one is there already.
    pub files: Vec<(PathBuf, bool)>,
}

impl Saving {
    pub fn start(document: &Document, what: Saved) -> Result<Self> {
        let output = match what {
            // A command needs no file, unless the user names one.
            Saved::Config if document.gives_command() => {
                return Ok(Self::to(document, what, String::new()));
            }
            Saved::Config => document.default_output()?,
            Saved::Preset => document.default_preset_path(),
            Saved::Picture(_) => {
                storage::free_path(&document.path().with_extension("png"), "-memory", None)
            }
        };
        let output = path::absolute(&output).unwrap_or(output);
        Ok(Self::to(document, what, output.to_string_lossy().into()))
    }

    pub fn to(document: &Document, what: Saved, output: String) -> Self {
        Self {
            preview: Preview::new(document, &what, &typed_path(&output)),
            what,
            output,
        }
    }

    pub fn refresh(&mut self, document: &Document) {
        self.preview = Preview::new(document, &self.what, &typed_path(&self.output));
    }

    pub fn draft(&self) -> Option<&Draft> {
        self.preview.as_ref().ok()?.draft.as_ref()
    }

    /// Writes what was on show, and says which files those were.
    pub fn write(&mut self, document: &Document) -> Result<Preview> {
        let output = typed_path(&self.output);
        let fresh = Preview::new(document, &self.what, &output)?;
        if !self
            .preview
            .as_ref()
            .is_ok_and(|shown| shown.files == fresh.files && shown.diff == fresh.diff)
        {
            self.preview = Ok(fresh);
            return Err(Error::new(
                "The files on the disk have changed",
                "Check what would be written, and save again",
            ));
        }
        match (&fresh.draft, &self.what) {
            (Some(draft), _) => draft.write()?,
            (None, Saved::Picture(png)) => {
                storage::write_atomically(&[(&output, png, Access::Usual)])?
            }
            (None, _) => document.save_preset(&output)?,
        }
        Ok(fresh)
    }
}

impl Preview {
    fn new(document: &Document, what: &Saved, output: &Path) -> Result<Self> {
        let needs_none =
            *what == Saved::Config && document.gives_command() && output.as_os_str().is_empty();
        let output = if needs_none { document.path() } else { output };
        if output.file_name().is_none() || output.is_dir() && !needs_none {
            return Err(Error::new(
                "The path has no file name",
                "Type the name of the file to write",
            ));
        }
        if matches!(what, Saved::Picture(_))
            && output
                .extension()
                .is_none_or(|it| !it.eq_ignore_ascii_case("png"))
        {
            return Err(Error::new("The picture is a PNG", "End the name with .png"));
        }
        let draft = (*what == Saved::Config)
            .then(|| document.draft(output))
            .transpose()?;
        draft.iter().try_for_each(Draft::check)?;
        let paths = draft.as_ref().map_or(vec![output], Draft::paths);
        let files = paths
            .into_iter()
            .map(|path| (path.into(), path.exists()))
            .collect();
        Ok(Self {
            diff: draft.as_ref().map(Draft::diff).unwrap_or_default(),
            files,
            draft,
        })
    }

    pub fn replaces(&self) -> bool {
        self.files.iter().any(|&(_, exists)| exists)
    }

    pub fn command(&self) -> Option<&String> {
        self.draft.as_ref()?.command.as_ref()
    }
}
