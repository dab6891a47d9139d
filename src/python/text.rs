//! Formatting, the methods of text, `os.path` and MMEngine's templates. `None` means that the result is unknown.

use std::path::Path;

use crate::config::{Data, Entries, Key, Origin, Shape, Value};

/// Bytes of text that one operation may make.
const LONGEST_TEXT: usize = 1 << 20;

fn texts<'a>(shape: Shape, parts: impl IntoIterator<Item = &'a str>, origin: &Origin) -> Data {
    let value = |part: &str| Value {
        data: Data::Text(part.into()),
        origin: origin.clone(),
    };
    Data::Sequence(shape, parts.into_iter().map(value).collect())
}

/// Joins pieces, within the limit.
fn joined(
    pieces: impl IntoIterator<Item = Option<impl AsRef<str>>>,
    separator: &str,
) -> Option<String> {
    let mut text = String::new();
    for (index, piece) in pieces.into_iter().enumerate() {
        if index > 0 {
            text += separator;
        }
        text += piece?.as_ref();
        if text.len() > LONGEST_TEXT {
            return None;
        }
    }
    Some(text)
}

/// Python's `format(value, spec)`, for specs such as `d`, `03d` and `.2f`.
pub(super) fn formatted(value: &Value, spec: &str) -> Option<String> {
    let digits = spec.trim_end_matches(['d', 'f', 's']);
    let (width, precision) = digits.split_once('.').unwrap_or((digits, "6"));
    let number = |digits: &str| {
        if digits.is_empty() {
            Some(0)
        } else {
            digits.parse::<u8>().ok().map(usize::from)
        }
    };
    let zeros = width.starts_with('0');
    let width = number(width)?;
    let precision = number(precision)?;
    Some(match (&value.data, &spec[digits.len()..]) {
        (Data::Text(text), "" | "s") if digits.is_empty() => text.to_string(),
        (Data::Int(whole), "" | "d") if zeros => format!("{whole:0width$}"),
        (Data::Int(whole), "" | "d") => format!("{whole:width$}"),
        (data, "f") if zeros => format!("{:0width$.precision$}", data.number()?),
        (data, "f") => format!("{:width$.precision$}", data.number()?),
        (Data::Float(number), "" | "s") if digits.is_empty() => {
            match format!("{number:?}").split_once('e') {
                // Python gives an exponent its sign and two digits.
                Some((digits, power)) => format!("{digits}e{:+03}", power.parse::<i32>().ok()?),
                None => format!("{number:?}"),
            }
        }
        (
            Data::None
            | Data::Bool(_)
            | Data::Int(_)
            | Data::Sequence(Shape::List | Shape::Tuple, _),
            "" | "s",
        ) if digits.is_empty() => value.to_string(),
        _ => return None,
    })
}

/// `pattern % values`.
pub(super) fn percent(pattern: &str, values: &Value) -> Option<String> {
    let mut values = match &values.data {
        Data::Sequence(Shape::Tuple, items) => items.iter(),
        _ => std::slice::from_ref(values).iter(),
    };
    let mut fill = |part: &str| {
        let pieces = part.split('%').enumerate().map(|(index, piece)| {
            if index == 0 {
                return Some(piece.into());
            }
            let (spec, rest) = piece.split_at(piece.find(['d', 'f', 's'])? + 1);
            Some(formatted(values.next()?, spec)? + rest)
        });
        joined(pieces, "")
    };
    joined(pattern.split("%%").map(&mut fill), "%")
}

fn format(pattern: &str, positional: &[Value], named: &Entries) -> Option<String> {
    let mut rest = Some(pattern);
    let mut unnumbered = positional.iter();
    let pieces = std::iter::from_fn(|| {
        let text = rest.take()?;
        let Some((before, field)) = text.find(['{', '}']).map(|at| text.split_at(at)) else {
            return Some(Some(text.to_owned()));
        };
        if field.starts_with("{{") || field.starts_with("}}") {
            rest = Some(&field[2..]);
            return Some(Some([before, &field[..1]].concat()));
        }
        Some(field[1..].split_once('}').and_then(|(field, after)| {
            rest = Some(after);
            let (name, spec) = field.split_once(':').unwrap_or((field, ""));
            let value = match name.parse::<usize>() {
                Ok(index) => positional.get(index),
                Err(_) if name.is_empty() => unnumbered.next(),
                Err(_) => named.get(&Key::from(name)),
            };
            Some(before.to_owned() + &formatted(value?, spec)?)
        }))
    });
    joined(pieces, "")
}

pub(super) fn method(
    text: &str,
    name: &str,
    positional: &[Value],
    named: &Entries,
    origin: &Origin,
) -> Option<Data> {
    let words: Option<Vec<_>> = positional.iter().map(Value::as_str).collect();
    let result = match (name, words.as_deref()) {
        ("format", _) => format(text, positional, named)?,
        _ if !named.is_empty() || text.len() > LONGEST_TEXT => return None,
        ("join", _) => joined(positional.first()?.items()?.iter().map(Value::as_str), text)?,
        ("lower", Some([])) => text.to_lowercase(),
        ("upper", Some([])) => text.to_uppercase(),
        ("strip", Some([])) => text.trim().into(),
        ("strip", Some([set])) if set.len() < 64 => {
            text.trim_matches(|letter| set.contains(letter)).into()
        }
        ("rstrip", Some([set])) if set.len() < 64 => {
            text.trim_end_matches(|letter| set.contains(letter)).into()
        }
        ("replace", Some([old, new])) => joined(text.split(old).map(Some), new)?,
        ("startswith", Some([start])) => return Some(Data::Bool(text.starts_with(start))),
        ("endswith", Some([end])) => return Some(Data::Bool(text.ends_with(end))),
        ("split", Some([])) => return Some(texts(Shape::List, text.split_whitespace(), origin)),
        ("split", Some([separator])) => {
            return Some(texts(Shape::List, text.split(separator), origin));
        }
        _ => return None,
    };
    Some(Data::Text(result.into()))
}

/// The functions of `os.path` that look at no file, as on POSIX.
pub(super) fn path_function(name: &str, values: &[Value], origin: &Origin) -> Option<Data> {
    let paths: Vec<_> = values.iter().map(Value::as_str).collect::<Option<_>>()?;
    let (folder, file) = paths
        .first()?
        .split_at(paths[0].rfind('/').map_or(0, |slash| slash + 1));
    let result = match name {
        "join" => joined_path(&paths),
        "basename" => file.into(),
        "dirname" => Some(folder.trim_end_matches('/'))
            .filter(|folder| !folder.is_empty())
            .unwrap_or(folder)
            .into(),
        "splitext" => {
            let dot = file.rfind('.').filter(|&dot| dot > 0).unwrap_or(file.len());
            return Some(texts(
                Shape::Tuple,
                <[_; 2]>::from(paths[0].split_at(folder.len() + dot)),
                origin,
            ));
        }
        _ => return None,
    };
    Some(Data::Text(result.into()))
}

/// `os.path.join`. An absolute part replaces all before it.
fn joined_path(parts: &[&str]) -> String {
    let mut path = String::new();
    for part in parts {
        if part.starts_with('/') {
            path.clear();
        } else if !path.is_empty() && !path.ends_with('/') {
            path.push('/');
        }
        path += part;
    }
    path
}

/// MMEngine's `$NAME:default`: the variable where it is set, or else the default.
pub(super) fn from_environment(template: &str) -> Option<String> {
    let (name, default) = template
        .trim_matches(['\'', '"', ' '])
        .strip_prefix('$')?
        .split_once(':')?;
    Some(std::env::var(name.trim()).unwrap_or_else(|_| default.trim().into()))
}

/// Text with MMEngine's `{{ fileDirname }}`, `{{$NAME:default}}` and their like filled in.
pub(super) fn substituted(text: &str, file: &Path) -> String {
    let lossy = |part: Option<&std::ffi::OsStr>| {
        part.unwrap_or_default()
            .to_string_lossy()
            .replace('\\', "/")
    };
    let fill = |piece: &str| {
        let (name, rest) = piece.split_once("}}")?;
        let value = match name.trim() {
            "fileDirname" => lossy(
                std::path::absolute(file)
                    .ok()?
                    .parent()
                    .map(Path::as_os_str),
            ),
            "fileBasename" => lossy(file.file_name()),
            "fileBasenameNoExtension" => lossy(file.file_stem()),
            "fileExtname" => format!(".{}", lossy(file.extension())),
            other => from_environment(other)?,
        };
        Some(value + rest)
    };
    let pieces = text
        .split("{{")
        .enumerate()
        .map(|(index, piece)| match index {
            0 => Some(piece.to_owned()),
            _ => fill(piece).or_else(|| Some(["{{", piece].concat())),
        });
    joined(pieces, "").unwrap_or_else(|| text.into())
}
