//! The `key=value` lists that the YOLO trainers print, as the YAML that they would save.

use super::pattern::Pattern;
use crate::config::{Data, Value, yaml};

/// In bytes. Ultralytics' list, the longest, has under 3,000.
const LONGEST_LIST: usize = 16 << 10;

static NEXT_KEY: Pattern = Pattern::new(r", *[A-Za-z_]\w*=");
/// What the trainers print after the list. A paste may have it on the same line.
static NEXT_RECORD: Pattern =
    Pattern::new(r"hyperparameters:|Overriding |github:|tensorboard:|YOLOv5 |from +n +params");

/// Each value is YAML on one line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Arguments(Vec<(String, String)>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// `print_args`: text has no quotes.
    Plain,
    /// argparse's `Namespace`: values are Python's, and a bracket closes the list.
    Namespace,
}

impl Arguments {
    /// `text` starts at the first key.
    pub fn read(text: &str, style: Style) -> Self {
        let list = unwrapped(&text[..text.floor_char_boundary(LONGEST_LIST)], style);
        let list = list[..NEXT_RECORD
            .spans(&list)
            .next()
            .map_or(list.len(), |span| span.start)]
            .trim_end();
        let list = if style == Style::Namespace {
            list.strip_suffix(')').unwrap_or(list)
        } else {
            list
        };

        let mut arguments = Self::default();
        let mut start = 0;
        for end in NEXT_KEY
            .spans(list)
            .map(|span| span.start)
            .chain([list.len()])
        {
            let pair = &list[start..end];
            // A value may have keys of its own, as in `augmentations=[Blur(p=0.1, limit=3)]`.
            let is_open = pair.matches(['(', '[']).count() > pair.matches([')', ']']).count();
            if is_open && pair.contains("=[") && end < list.len() {
                continue;
            }
            if let Some((key, value)) = pair.split_once('=') {
                arguments.set(key.trim(), as_yaml(value.trim()));
            }
            start = end + 1;
        }
        arguments
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|(known, _)| known == key)
            .map(|(_, value)| value.as_str())
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Whether it has a value other than none, false or empty text.
    pub fn is_on(&self, key: &str) -> bool {
        self.get(key)
            .is_some_and(|value| !["null", "false", "\"\""].contains(&value))
    }

    pub fn set(&mut self, key: &str, value: String) {
        match self.0.iter_mut().find(|(known, _)| known == key) {
            Some((_, old)) => *old = value,
            None => self.0.push((key.into(), value)),
        }
    }

    /// As a block of YAML, in which each line starts with `margin`.
    pub fn yaml(&self, margin: &str) -> String {
        let line = |(key, value): &(String, String)| {
            let space = if value.starts_with('\n') { "" } else { " " };
            format!("{margin}{key}:{space}{value}\n")
        };
        self.0.iter().map(line).collect()
    }
}

/// The first line, with those that a terminal has wrapped it onto.
fn unwrapped(text: &str, style: Style) -> String {
    let mut lines = text.lines();
    let mut list = String::from(lines.next().unwrap_or_default());
    for line in lines {
        let is_cut = list.trim_end().ends_with([',', '='])
            || (style == Style::Namespace && !list.contains(')'));
        let has_label = line
            .split('=')
            .next()
            .is_some_and(|start| start.contains(": "));
        if has_label || line.trim().is_empty() || !(is_cut || NEXT_KEY.is_in(line)) {
            break;
        }
        list.push_str(line);
    }
    list
}

pub(super) fn as_yaml(printed: &str) -> String {
    let in_path = ["PosixPath(", "WindowsPath("]
        .iter()
        .find_map(|class| printed.strip_prefix(class)?.strip_suffix(')'));
    let printed = in_path.unwrap_or(printed);
    match printed {
        "None" => return "null".into(),
        "True" => return "true".into(),
        "False" => return "false".into(),
        _ => {}
    }
    if printed
        .parse::<i64>()
        .is_ok_and(|number| number.to_string() == printed)
    {
        return printed.into();
    }
    if printed.contains(['.', 'e'])
        && let Ok(number) = printed.parse::<f64>()
        && number.is_finite()
    {
        return yaml::spell(&Data::Float(number).into());
    }
    if printed.starts_with(['[', '(', '\'', '"'])
        && let Ok(value) = Value::parse(printed)
        && value
            .search(&|part| {
                matches!(
                    part.data,
                    Data::Unknown(_) | Data::Imported(_) | Data::Dict(_)
                )
            })
            .is_none()
    {
        return yaml::spell(&value);
    }
    yaml::quote(printed)
}
