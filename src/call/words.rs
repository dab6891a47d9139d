//! Edits of a command's words.

use std::path::Path;

use super::flags::{Slot, Takes, key_of};
use super::launch::Launch;
use super::{Arguments, PRELUDE, PROCESSES, VISIBLE_DEVICES};
use crate::config::{Data, Source, Span, Splice, Value};
use crate::error::{Error, Result};
use crate::shell::{ELSEWHERE, UNKNOWN, Word};

/// The words that stand for a value: one, or one for each item where a flag takes many.
fn words_of(value: &Value, takes: Takes) -> Vec<String> {
    match &value.data {
        Data::Text(text) => vec![text.to_string()],
        Data::Sequence(_, items) if takes == Takes::Many => items
            .iter()
            .flat_map(|item| words_of(item, Takes::One))
            .collect(),
        Data::Sequence(_, items) if items.iter().all(|item| item.node().as_number().is_ok()) => {
            vec![value.to_string().replace(' ', "")]
        }
        _ => vec![value.to_string()],
    }
}

impl Launch {
    pub fn splices(
        &self,
        arguments: &Arguments,
        changes: &[(&str, Option<&Value>)],
    ) -> Result<Vec<Splice>> {
        let (mut splices, mut flags, mut overrides) = (Vec::new(), String::new(), String::new());
        for &(key, new) in changes {
            let declared = arguments
                .flags
                .iter()
                .find(|(names, _)| key_of(names) == key);
            let slots: Vec<_> = arguments
                .slots
                .iter()
                .filter(|slot| slot.key == key)
                .collect();
            let is_switch = declared
                .is_some_and(|(_, takes)| matches!(takes, Takes::Nothing | Takes::Optional));
            let Some(new) =
                new.filter(|new| !is_switch || !matches!(new.data, Data::Bool(false) | Data::None))
            else {
                slots
                    .iter()
                    .try_for_each(|slot| self.removal(slot).map(|splice| splices.push(splice)))?;
                continue;
            };
            let is_bare = is_switch && matches!(new.data, Data::Bool(true));
            match (slots.last(), declared) {
                (Some(slot), _) if !is_bare && let Some(edit) = self.replacement(slot, new)? => {
                    splices.extend(edit)
                }
                _ if matches!(key, PROCESSES | PRELUDE | VISIBLE_DEVICES) => {
                    splices.push(self.launcher(key, new)?)
                }
                // What comes last wins, so a value that cannot be edited where it stands is given again.
                (_, Some((names, takes))) if names.starts_with('-') => {
                    let values = if is_bare {
                        String::new()
                    } else {
                        format!(" {}", self.spell(new, *takes)?)
                    };
                    flags.extend([" ", names.split(' ').next().unwrap_or(names), &values]);
                }
                (_, Some(_)) => return Err(by_hand(key)),
                (_, None) => {
                    let is_spaced = arguments
                        .flags
                        .iter()
                        .any(|(_, takes)| *takes == Takes::Rest);
                    let (key, value) = (self.shell.quote(key)?, self.spell(new, Takes::One)?);
                    overrides.extend([" ", &key, if is_spaced { " " } else { "=" }, &value]);
                }
            }
        }
        self.additions(arguments, flags, overrides, &mut splices)?;
        Ok(splices)
    }

    /// New flags go before trailing overrides, and new overrides after the old.
    fn additions(
        &self,
        arguments: &Arguments,
        flags: String,
        mut overrides: String,
        splices: &mut Vec<Splice>,
    ) -> Result<()> {
        let after = |index: usize, text| Splice {
            span: self.words[index].span.end..self.words[index].span.end,
            text,
        };
        let (slots, last) = (&arguments.slots, self.words.len() - 1);
        let rest = slots.iter().find(|slot| slot.takes == Takes::Rest);
        splices.push(after(rest.map_or(last, |slot| slot.words.start - 1), flags));
        if overrides.is_empty() {
            return Ok(());
        }
        let taker = arguments
            .flags
            .iter()
            .find(|(_, takes)| matches!(takes, Takes::Pairs | Takes::Rest));
        match (taker, slots.iter().rfind(|slot| slot.takes == Takes::Pairs)) {
            (Some(_), Some(pair)) => {
                splices.insert(splices.len() - 1, after(pair.words.end - 1, overrides))
            }
            (Some((names, takes)), None) => {
                if *takes == Takes::Pairs {
                    overrides
                        .insert_str(0, &format!(" {}", names.split(' ').next().unwrap_or(names)));
                }
                splices.push(after(last, overrides));
            }
            _ if self.takes_key_values() => splices.push(after(last, overrides)),
            _ => {
                return Err(Error::new(
                    format!("This command has no flag for `{}`", overrides.trim()),
                    "Leave it out",
                ));
            }
        }
        Ok(())
    }

    fn spell(&self, value: &Value, takes: Takes) -> Result<String> {
        let words = words_of(value, takes)
            .into_iter()
            .map(|word| self.shell.quote(&word));
        Ok(words.collect::<Result<Vec<_>>>()?.join(" "))
    }

    /// The span of these words, unless a variable gives their neighbours too.
    fn own_span(&self, words: Span) -> Option<Span> {
        let span = self.words[words.start].span.start..self.words[words.end - 1].span.end;
        let is_apart = self.words[words.start - 1].span.end <= span.start
            && self
                .words
                .get(words.end)
                .is_none_or(|next| span.end <= next.span.start);
        is_apart.then_some(span)
    }

    fn removal(&self, slot: &Slot) -> Result<Splice> {
        let span = self
            .own_span(slot.words.clone())
            .filter(|_| slot.words.start > self.program);
        let span = span.ok_or_else(|| by_hand(&slot.key))?;
        let before = self.words[slot.words.start - 1].span.end;
        let is_gap = |letter: char| letter.is_whitespace() || "\\^`".contains(letter);
        let start = if self.code.text()[before..span.start].chars().all(is_gap) {
            before
        } else {
            span.start
        };
        Ok(Splice {
            span: start..span.end,
            text: String::new(),
        })
    }

    /// `None` where the old value has no place of its own.
    fn replacement(&self, slot: &Slot, new: &Value) -> Result<Option<Vec<Splice>>> {
        let (old, texts) = (
            slot.words.start + slot.names..slot.words.end,
            words_of(new, slot.takes),
        );
        if old.is_empty() {
            let end = self.words[old.end - 1].span.end;
            return Ok(Some(vec![Splice {
                span: end..end,
                text: format!(" {}", self.spell(new, slot.takes)?),
            }]));
        }
        let Some(whole) = self.own_span(old.clone()) else {
            return Ok(None);
        };
        if let ([text], [word]) = (&texts[..], &self.words[old.clone()])
            && let Some(splice) = self.renamed(word, slot, text)
        {
            return Ok(Some(vec![splice]));
        }
        if slot.is_joined || (slot.takes == Takes::Pairs && slot.names == 0) {
            let first = &self.words[old.start].text;
            let name = first
                .split('=')
                .next()
                .filter(|_| slot.is_joined)
                .unwrap_or(&slot.key);
            let after = Word {
                span: whole.clone(),
                text: format!("{name}="),
            }
            .after_equals(self.code.text());
            let (joint, text) = (
                if texts.len() == 1 { "=" } else { " " },
                self.spell(new, slot.takes)?,
            );
            return Ok(Some(vec![match after.filter(|_| texts.len() == 1) {
                Some(span) => self.placed(span, text),
                None => Splice {
                    span: whole,
                    text: format!("{}{joint}{text}", self.shell.quote(name)?),
                },
            }]));
        }
        let apart: Option<Vec<_>> = old
            .clone()
            .map(|index| self.own_span(index..index + 1))
            .collect();
        let Some(spans) = apart.filter(|spans| spans.len() == texts.len()) else {
            return Ok(Some(vec![Splice {
                span: whole,
                text: self.spell(new, slot.takes)?,
            }]));
        };
        let differing = spans
            .into_iter()
            .zip(texts)
            .zip(&self.words[old])
            .filter(|((_, text), old)| *text != old.text);
        differing
            .map(|((span, text), _)| Ok(self.placed(span, self.shell.quote(&text)?)))
            .collect::<Result<_>>()
            .map(Some)
    }

    /// Another file in the same folder, which stays as it is written, with its variables and its quotes.
    fn renamed(&self, old: &Word, slot: &Slot, new: &str) -> Option<Splice> {
        let path = old
            .text
            .split_once('=')
            .filter(|_| slot.is_joined)
            .map_or(&*old.text, |(_, path)| path);
        let ((old_folder, old_name), (folder, name)) = (
            path.rsplit_once(['/', '\\'])?,
            new.rsplit_once(['/', '\\'])?,
        );
        let is_same =
            folder == old_folder || (folder.starts_with(ELSEWHERE) && old_folder.contains(UNKNOWN));
        let before = self.code.text()[old.span.clone()]
            .trim_end_matches(['"', '\''])
            .strip_suffix(old_name)?;
        let start = old.span.start + before.len();
        (is_same && self.shell.quote(name).is_ok_and(|quoted| quoted == name)).then(|| Splice {
            span: start..start + old_name.len(),
            text: name.into(),
        })
    }

    /// A number goes to the variable that gave the old one, if that serves nothing else.
    fn placed(&self, span: Span, text: String) -> Splice {
        let written = self.code.text()[span.clone()].trim_matches('"');
        let home = self.homes.iter().find(|home| {
            span.start <= home.usage.start
                && home.usage.end <= span.end
                && home.usage.len() == written.len()
        });
        let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
        Splice {
            span: home
                .filter(|_| is_number)
                .map_or(span, |home| home.value.clone()),
            text,
        }
    }

    /// Sets what stands before the script.
    fn launcher(&self, key: &str, new: &Value) -> Result<Splice> {
        let (script, text) = (&self.words[self.program], self.spell(new, Takes::One)?);
        let is_plain = self.is_behind_python() && script.text.ends_with(".py");
        let has_launcher = self.words[..self.program]
            .iter()
            .any(|word| word.text.contains("torch.distributed") || word.text.ends_with("torchrun"));
        let before = script.span.start..script.span.start;
        match key {
            VISIBLE_DEVICES if let Some(word) = &self.visible_devices => Ok(Splice {
                span: word.span.clone(),
                text,
            }),
            PROCESSES if has_launcher && self.processes.is_none() => Ok(Splice {
                span: before,
                text: format!("--{key} {text} "),
            }),
            PROCESSES if is_plain && !has_launcher => Ok(Splice {
                span: before,
                text: format!("-m torch.distributed.run --{key} {text} "),
            }),
            PRELUDE if is_plain && !has_launcher => Ok(Splice {
                span: script.span.clone(),
                text: format!("{key} {text}"),
            }),
            _ => Err(by_hand(key)),
        }
    }

    /// The command after `splices`.
    pub fn text_with(&self, splices: &[Splice]) -> String {
        let span = self.span();
        let inside = splices
            .iter()
            .filter(|splice| span.start <= splice.span.start && splice.span.end <= span.end);
        let moved = |Splice { span: own, text }: &Splice| Splice {
            span: own.start - span.start..own.end - span.start,
            text: text.clone(),
        };
        let command = Source::new("", &self.code.text()[span.clone()]);
        command
            .edited(Path::new(""), inside.map(moved).collect())
            .text()
            .trim_end()
            .into()
    }
}

pub(super) fn by_hand(key: &str) -> Error {
    Error::new(
        format!("No edit here changes `{key}` and nothing else"),
        "Change it by hand, and open it again",
    )
}
