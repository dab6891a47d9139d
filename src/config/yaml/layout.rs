//! How a YAML file is written: where each key and value stands. Editing needs this, and reading does not.

use std::rc::Rc;

use super::MERGE_KEY;
use super::events::{Content, build};
use crate::config::{Source, Span};
use crate::error::Result;

#[derive(Clone)]
pub(super) struct Layout {
    pub span: Span,
    pub has_tag: bool,
    pub form: Form,
}

#[derive(Clone)]
pub(super) enum Form {
    /// With its text, less any quotes.
    Scalar(Rc<str>),
    List,
    /// The entries that are written there, in the file's order and with duplicates.
    Map(Rc<[(Layout, Layout)]>),
    AliasOfMap,
}

impl Layout {
    pub fn of(source: &Source) -> Result<Self> {
        build(source, &|content: Content<Self>, span, tag| {
            let mut has_tag = tag.is_some();
            let form = match content {
                Content::Plain(text) | Content::Quoted(text) => Form::Scalar(text.into()),
                Content::List(_) => Form::List,
                Content::Map(entries) => Form::Map(entries.into()),
                Content::Alias(named) => {
                    has_tag = named.has_tag;
                    match &named.form {
                        Form::Map(_) => Form::AliasOfMap,
                        other => other.clone(),
                    }
                }
            };
            Ok(Self {
                span,
                has_tag,
                form,
            })
        })
    }

    pub fn scalar(&self) -> Option<&str> {
        match &self.form {
            Form::Scalar(text) => Some(text),
            _ => None,
        }
    }

    /// A mapping's own keys and values. Merged ones belong to the mapping that they come from.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &(Self, Self)> {
        let entries = match &self.form {
            Form::Map(entries) => &entries[..],
            _ => &[],
        };
        entries
            .iter()
            .filter(|(key, _)| key.scalar() != Some(MERGE_KEY))
    }

    /// Of duplicate keys, the last one counts.
    pub fn entry(&self, name: &str) -> Option<&(Self, Self)> {
        self.entries().rfind(|(key, _)| key.scalar() == Some(name))
    }
}
