//! A list of `key=value` that a trainer prints, as the YAML that it would save.

use crate::config::{Data, Value, yaml};
use crate::pattern::Pattern;

/// In bytes. Ultralytics' list, the longest, has under 3,000.
const LONGEST_LIST: usize = 16 << 10;
/// The keys that tell one run from another in a list of runs.
const SUMMARY_KEYS: &[&str] = &[
    "model",
    "weights",
    "cfg",
    "batch",
    "batch_size",
    "imgsz",
    "img_size",
    "name",
];

static NEXT_KEY: Pattern = Pattern::new(r", *[A-Za-z_]\w*=");

/// Keys with their values, each of which is spelt as YAML.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PrintedArguments(Vec<(String, String)>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Text has no quotes.
    Plain,
    /// argparse's `Namespace`: values are Python's, and a bracket closes the list.
    Namespace,
}

impl PrintedArguments {
    /// `text` starts at the first key. `next_record` matches what the trainer prints after the list, which a paste may
    /// have on the same line.
    pub fn read(text: &str, style: Style, next_record: &Pattern) -> Self {
        let line = unwrapped(&text[..text.floor_char_boundary(LONGEST_LIST)], style);
        let mut list = line[..next_record.first_at(&line).unwrap_or(line.len())].trim_end();
        if style == Style::Namespace {
            list = list.strip_suffix(')').unwrap_or(list);
        }

        let mut arguments = Self::default();
        let mut start = 0;
        let commas = NEXT_KEY.spans(list).map(|span| span.start);
        for end in commas.chain([list.len()]) {
            let pair = &list[start..end];
            if end < list.len() && is_inside_list(pair) {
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
        let (_, value) = self.0.iter().find(|(known, _)| known == key)?;
        Some(value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Whether it has a value other than none, false or empty text.
    pub fn is_on(&self, key: &str) -> bool {
        !matches!(self.get(key), None | Some("null" | "false" | "\"\""))
    }

    pub fn set(&mut self, key: &str, value: String) {
        match self.0.iter_mut().find(|(known, _)| known == key) {
            Some((_, old)) => *old = value,
            None => self.0.push((key.into(), value)),
        }
    }

    /// One line, for a list of runs.
    pub fn summary(&self) -> String {
        let pair = |key: &&str| Some(format!("{key}={}", self.get(key)?.trim_matches('"')));
        let keys = SUMMARY_KEYS.iter().filter(|key| self.is_on(key));
        keys.filter_map(pair).collect::<Vec<_>>().join(" ")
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

/// Whether `pair` ends inside a list, whose items may have keys of their own: `augmentations=[Blur(p=0.1, limit=3)]`.
fn is_inside_list(pair: &str) -> bool {
    let opened = pair.matches(['(', '[']).count();
    let closed = pair.matches([')', ']']).count();
    opened > closed && pair.contains("=[")
}

/// The first line, joined with those that a terminal has wrapped it onto.
fn unwrapped(text: &str, style: Style) -> String {
    let mut lines = text.lines();
    let mut list = String::from(lines.next().unwrap_or_default());
    for line in lines {
        let lacks_bracket = style == Style::Namespace && !list.contains(')');
        let is_cut = lacks_bracket || list.trim_end().ends_with([',', '=']);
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

/// A value that Python printed, spelt as YAML. What is not clearly something else is text.
pub fn as_yaml(printed: &str) -> String {
    let printed = without_path_class(printed);
    match printed {
        "None" => "null".into(),
        "True" => "true".into(),
        "False" => "false".into(),
        _ if is_whole_number(printed) => printed.into(),
        _ => match fraction(printed).or_else(|| literal(printed)) {
            Some(value) => yaml::spell(&value),
            None => yaml::quote(printed),
        },
    }
}

fn without_path_class(printed: &str) -> &str {
    ["PosixPath(", "WindowsPath("]
        .iter()
        .find_map(|class| printed.strip_prefix(class)?.strip_suffix(')'))
        .unwrap_or(printed)
}

/// Python prints no leading zeros, so `007` is text.
fn is_whole_number(printed: &str) -> bool {
    printed
        .parse::<i64>()
        .is_ok_and(|number| number.to_string() == printed)
}

fn fraction(printed: &str) -> Option<Value> {
    let number: f64 = printed.parse().ok()?;
    if !printed.contains(['.', 'e']) || !number.is_finite() {
        return None;
    }
    Some(Data::Float(number).into())
}

/// A list, a tuple or quoted text that holds only plain values.
fn literal(printed: &str) -> Option<Value> {
    if !printed.starts_with(['[', '(', '\'', '"']) {
        return None;
    }
    let is_object = |part: &Value| {
        matches!(
            part.data,
            Data::Unknown(_) | Data::Imported(_) | Data::Dict(_)
        )
    };
    Value::parse(printed)
        .ok()
        .filter(|value| value.search(&is_object).is_none())
}
