//! Finds keys in text that may not be valid YAML.

/// What may stand on either side of a key's name.
const PADDING: [char; 4] = [' ', '\t', '"', '\''];

/// Whether `key` starts the line, or an entry of a flow mapping on it.
pub(in crate::config) fn line_has_key(line: &str, key: &str) -> bool {
    let code = without_comment(line);
    code.match_indices(key).any(|(at, _)| {
        let before = code[..at].trim_end_matches(PADDING);
        let after = code[at + key.len()..].trim_start_matches(PADDING);
        (before.is_empty() || before.ends_with(['{', ','])) && after.starts_with(':')
    })
}

fn without_comment(line: &str) -> &str {
    if line.trim_start().starts_with('#') {
        return "";
    }
    // A `#` in quotes starts no comment, and a file on one line may have many keys after it.
    match line.split_once(" #") {
        Some((code, _)) if !code.contains(['"', '\'']) => code,
        _ => line,
    }
}
