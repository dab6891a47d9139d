//! Edits of a command's words.

use std::path::Path;

use super::flags::{Slot, Takes, key_of};
use super::launch::Launch;
use super::{Arguments, PRELUDE, PROCESSES, VISIBLE_DEVICES};
use crate::config::{Data, Source, Span, Splice, Value};
use crate::error::{Error, Result};
use crate::shell::{ELSEWHERE, UNKNOWN, Word};

/// What the changes do to a command.
#[derive(Default)]
struct Plan {
    /// Edits of the words that it has.
    splices: Vec<Splice>,
    /// New flags with their values, each after a space.
    flags: String,
    /// New overrides of a config's keys, each after a space.
    overrides: String,
}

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

/// The spelling that is written for a flag with several.
fn first_name(names: &str) -> &str {
    names.split(' ').next().unwrap_or(names)
}

fn insertion(offset: usize, text: String) -> Splice {
    Splice {
        span: offset..offset,
        text,
    }
}

impl Launch {
    /// The edits that give each key its new value, or take it away.
    pub fn splices(
        &self,
        arguments: &Arguments,
        changes: &[(&str, Option<&Value>)],
    ) -> Result<Vec<Splice>> {
        let mut plan = Plan::default();
        for &(key, new) in changes {
            self.plan_change(arguments, key, new, &mut plan)?;
        }
        self.with_additions(arguments, plan)
    }

    fn plan_change(
        &self,
        arguments: &Arguments,
        key: &str,
        new: Option<&Value>,
        plan: &mut Plan,
    ) -> Result<()> {
        let mut flags = arguments.flags.iter();
        let declared = flags.find(|(names, _)| key_of(names) == key);
        let mut slots = arguments.slots.iter().filter(|slot| slot.key == key);
        let is_switch = matches!(declared, Some((_, Takes::Nothing | Takes::Optional)));
        let turns_off =
            |new: &Value| is_switch && matches!(new.data, Data::Bool(false) | Data::None);
        let Some(new) = new.filter(|new| !turns_off(new)) else {
            for slot in slots {
                plan.splices.push(self.removal(slot)?);
            }
            return Ok(());
        };
        let is_bare = is_switch && matches!(new.data, Data::Bool(true));
        if !is_bare
            && let Some(slot) = slots.next_back()
            && let Some(splices) = self.replacement(slot, new)?
        {
            plan.splices.extend(splices);
            return Ok(());
        }
        if matches!(key, PROCESSES | PRELUDE | VISIBLE_DEVICES) {
            plan.splices.push(self.launcher(key, new)?);
            return Ok(());
        }
        // What comes last wins, so a value that cannot be edited where it stands is given again.
        match declared {
            Some((names, takes)) if names.starts_with('-') => {
                plan.flags.extend([" ", first_name(names)]);
                if !is_bare {
                    plan.flags.extend([" ", &self.spell(new, *takes)?]);
                }
            }
            Some(_) => return Err(by_hand(key)),
            None => plan.overrides += &self.new_override(arguments, key, new)?,
        }
        Ok(())
    }

    /// ` KEY VALUE` or ` KEY=VALUE`, as the trainer takes it.
    fn new_override(&self, arguments: &Arguments, key: &str, new: &Value) -> Result<String> {
        let mut flags = arguments.flags.iter();
        let is_spaced = flags.any(|(_, takes)| *takes == Takes::Rest);
        let joint = if is_spaced { " " } else { "=" };
        let key = self.shell.quote(key)?;
        let value = self.spell(new, Takes::One)?;
        Ok(format!(" {key}{joint}{value}"))
    }

    /// New flags go before trailing overrides, and new overrides after the old ones.
    fn with_additions(&self, arguments: &Arguments, plan: Plan) -> Result<Vec<Splice>> {
        let Plan {
            mut splices,
            flags,
            overrides,
        } = plan;
        let after = |word: usize, text| insertion(self.words[word].span.end, text);
        let last = self.words.len() - 1;
        let slots = &arguments.slots;
        let rest = slots.iter().find(|slot| slot.takes == Takes::Rest);
        let flags = after(rest.map_or(last, |slot| slot.words.start - 1), flags);
        if overrides.is_empty() {
            splices.push(flags);
            return Ok(splices);
        }
        let mut declared = arguments.flags.iter();
        let taker = declared.find(|(_, takes)| matches!(takes, Takes::Pairs | Takes::Rest));
        let last_pair = slots.iter().rfind(|slot| slot.takes == Takes::Pairs);
        // Two insertions at one place stay in this order.
        splices.extend(match (taker, last_pair) {
            (Some(_), Some(pair)) => [after(pair.words.end - 1, overrides), flags],
            (Some((names, Takes::Pairs)), None) => {
                let with_flag = format!(" {}{overrides}", first_name(names));
                [flags, after(last, with_flag)]
            }
            _ if taker.is_some() || self.takes_key_values() => [flags, after(last, overrides)],
            _ => {
                let cause = format!("This command has no flag for `{}`", overrides.trim());
                return Err(Error::new(cause, "Leave it out"));
            }
        });
        Ok(splices)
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
        let previous = &self.words[words.start - 1];
        let next = self.words.get(words.end);
        if span.start < previous.span.end || next.is_some_and(|next| next.span.start < span.end) {
            return None;
        }
        Some(span)
    }

    /// Takes the slot's words away, with the spaces and line continuations before them.
    fn removal(&self, slot: &Slot) -> Result<Splice> {
        let span = match self.own_span(slot.words.clone()) {
            Some(span) if slot.words.start > self.program => span,
            _ => return Err(by_hand(&slot.key)),
        };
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
        let old = slot.words.start + slot.names..slot.words.end;
        if old.is_empty() {
            let text = format!(" {}", self.spell(new, slot.takes)?);
            let end = self.words[old.end - 1].span.end;
            return Ok(Some(vec![insertion(end, text)]));
        }
        let Some(whole) = self.own_span(old.clone()) else {
            return Ok(None);
        };
        let texts = words_of(new, slot.takes);
        if let [text] = &texts[..]
            && let [word] = &self.words[old.clone()]
            && let Some(splice) = self.renamed(word, slot, text)
        {
            return Ok(Some(vec![splice]));
        }
        if slot.is_joined || (slot.takes == Takes::Pairs && slot.names == 0) {
            return Ok(Some(vec![self.joined_replacement(slot, whole, new)?]));
        }
        if let Some(splices) = self.word_by_word(old, &texts)? {
            return Ok(Some(splices));
        }
        let text = self.spell(new, slot.takes)?;
        Ok(Some(vec![Splice { span: whole, text }]))
    }

    /// For a value that follows its name and an `=`. `whole` holds both.
    fn joined_replacement(&self, slot: &Slot, whole: Span, new: &Value) -> Result<Splice> {
        let name = if slot.is_joined {
            let word = &self.words[slot.words.start + slot.names].text;
            word.split('=').next().unwrap_or(word)
        } else {
            &slot.key
        };
        let text = self.spell(new, slot.takes)?;
        let is_one_word = words_of(new, slot.takes).len() == 1;
        let named = Word {
            span: whole.clone(),
            text: format!("{name}="),
        };
        if is_one_word && let Some(span) = named.after_equals(self.code.text()) {
            return Ok(self.placed(span, text));
        }
        let joint = if is_one_word { "=" } else { " " };
        Ok(Splice {
            span: whole,
            text: format!("{}{joint}{text}", self.shell.quote(name)?),
        })
    }

    /// Replaces only the words that differ. `None` unless each new word has an old one with a place of its own.
    fn word_by_word(&self, old: Span, texts: &[String]) -> Result<Option<Vec<Splice>>> {
        if old.len() != texts.len() {
            return Ok(None);
        }
        let mut splices = Vec::new();
        for (index, text) in old.zip(texts) {
            let Some(span) = self.own_span(index..index + 1) else {
                return Ok(None);
            };
            if *text != self.words[index].text {
                splices.push(self.placed(span, self.shell.quote(text)?));
            }
        }
        Ok(Some(splices))
    }

    /// Names another file in the same folder. The folder stays as it is written, with its variables and its quotes.
    fn renamed(&self, old: &Word, slot: &Slot, new: &str) -> Option<Splice> {
        let old_path = match old.text.split_once('=') {
            Some((_, path)) if slot.is_joined => path,
            _ => &old.text,
        };
        let (old_folder, old_name) = old_path.rsplit_once(['/', '\\'])?;
        let (folder, name) = new.rsplit_once(['/', '\\'])?;
        let is_same_folder =
            folder == old_folder || (folder.starts_with(ELSEWHERE) && old_folder.contains(UNKNOWN));
        let needs_no_quotes = self.shell.quote(name).is_ok_and(|quoted| quoted == name);
        if !is_same_folder || !needs_no_quotes {
            return None;
        }
        let written = self.code.text()[old.span.clone()].trim_end_matches(['"', '\'']);
        let start = old.span.start + written.strip_suffix(old_name)?.len();
        Some(Splice {
            span: start..start + old_name.len(),
            text: name.into(),
        })
    }

    /// Puts `text` at `span`. A number goes to the variable that gave the old one, if that serves nothing else.
    fn placed(&self, span: Span, text: String) -> Splice {
        let written = self.code.text()[span.clone()].trim_matches('"');
        let home = self.homes.iter().find(|home| {
            span.start <= home.usage.start
                && home.usage.end <= span.end
                && home.usage.len() == written.len()
        });
        let span = match home {
            Some(home) if text.parse::<f64>().is_ok_and(f64::is_finite) => home.value.clone(),
            _ => span,
        };
        Splice { span, text }
    }

    /// Sets what stands before the script.
    fn launcher(&self, key: &str, new: &Value) -> Result<Splice> {
        let script = &self.words[self.program];
        let text = self.spell(new, Takes::One)?;
        let has_launcher = self.words[..self.program]
            .iter()
            .any(|word| word.text.contains("torch.distributed") || word.text.ends_with("torchrun"));
        let is_plain = self.is_behind_python() && script.text.ends_with(".py") && !has_launcher;
        match key {
            VISIBLE_DEVICES if let Some(word) = &self.visible_devices => Ok(Splice {
                span: word.span.clone(),
                text,
            }),
            PROCESSES if has_launcher && self.processes.is_none() => {
                Ok(insertion(script.span.start, format!("--{key} {text} ")))
            }
            PROCESSES if is_plain => {
                let launcher = format!("-m torch.distributed.run --{key} {text} ");
                Ok(insertion(script.span.start, launcher))
            }
            PRELUDE if is_plain => Ok(Splice {
                span: script.span.clone(),
                text: format!("{key} {text}"),
            }),
            _ => Err(by_hand(key)),
        }
    }

    /// The command's own text after `splices`.
    pub fn text_with(&self, splices: &[Splice]) -> String {
        let span = self.span();
        let inside = splices
            .iter()
            .filter(|splice| span.start <= splice.span.start && splice.span.end <= span.end)
            .map(|splice| Splice {
                span: splice.span.start - span.start..splice.span.end - span.start,
                text: splice.text.clone(),
            });
        let command = Source::new("", &self.code.text()[span.clone()]);
        let edited = command.edited(Path::new(""), inside.collect());
        edited.text().trim_end().into()
    }
}

pub(super) fn by_hand(key: &str) -> Error {
    Error::new(
        format!("No edit here changes `{key}` and nothing else"),
        "Change it by hand, and open it again",
    )
}
