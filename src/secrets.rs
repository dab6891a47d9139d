//! Finds passwords, keys and tokens in text of any kind, so that what gets shared can leave them out.
//!
//! It goes by the text alone, because commands, scripts and logs all carry them. Every note passes through here, so
//! there is no regular expression to compile.

use std::collections::HashSet;
use std::ops::Range;

/// Stands for a secret. It is a plain word in Python, in YAML and in every shell, so the text around it still parses.
pub const PLACEHOLDER: &str = "SECRET_REMOVED";

/// How the names end whose values are always secret, in lower case and without `_` or `-`.
#[rustfmt::skip]
const SECRET_NAMES: &[&str] = &[
    "token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "accesskeyid", "secretkey",
    "privatekey", "credential", "credentials", "authorization", "cookie", "webhook", "webhookurl",
    "connectionstring",
];
/// Last words of names that configs also use for other things, as in `key='img'`.
#[rustfmt::skip]
const DOUBTFUL_NAMES: &[&str] = &[
    "key", "auth", "pass", "pw", "pwd", "pat", "sig", "signature",
];
/// How the tokens of Hugging Face, GitHub, GitLab, W&B, Roboflow, Ultralytics, OpenAI, Slack, AWS, Google and JWT start.
#[rustfmt::skip]
const TOKEN_STARTS: &[&str] = &[
    "hf_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "wandb_v1_", "rf_", "ul_", "sk-", "xoxb-",
    "xoxp-", "AKIA", "ASIA", "AIza", "eyJ",
];
/// Commands in which a space separates a variable from its value.
const SETTERS: [&str; 5] = ["env", "set_env", "set", "setx", "setenv"];
const QUOTES: [&str; 5] = ["\"\"\"", "'''", "\\\"", "\"", "'"];
/// In bytes. It bounds the work for each name.
const LONGEST_SECRET: usize = 4096;
/// In bytes. A shorter word may be an ordinary one.
const SHORTEST_RANDOM: usize = 10;

/// `text` with the placeholder for each secret.
pub fn redact(text: &str) -> String {
    let mut redacted = String::new();
    let mut done = 0;
    for secret in find(text) {
        redacted.push_str(&text[done..secret.start]);
        redacted.push_str(PLACEHOLDER);
        done = secret.end;
    }
    redacted + &text[done..]
}

/// For a value that is kept apart from its name.
pub fn redact_value(name: &str, value: &str) -> String {
    if Name::of(name).hides(value) {
        PLACEHOLDER.into()
    } else {
        redact(value)
    }
}

/// Where the secrets are, in order and without overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut search = Search {
        text,
        secrets: Vec::new(),
        variables: HashSet::new(),
    };
    search.by_context();
    // In `k = "abc"` and `login(key=k)`, only the later line tells what `k` is.
    if !search.variables.is_empty() {
        search.by_context();
    }
    search.repetitions();
    search.secrets.sort_by_key(|secret| secret.start);
    search.secrets.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    search.secrets
}

/// What a name says about its value.
#[derive(Clone, Copy, PartialEq)]
enum Name {
    Secret,
    Doubtful,
    Ordinary,
}

impl Name {
    fn of(name: &str) -> Self {
        let joined = name.replace(['_', '-'], "").to_ascii_lowercase();
        let last_word = name.rsplit(['_', '-']).next().unwrap_or(name);
        if SECRET_NAMES.iter().any(|end| joined.ends_with(end)) {
            Self::Secret
        } else if !DOUBTFUL_NAMES
            .iter()
            .any(|word| word.eq_ignore_ascii_case(last_word))
        {
            Self::Ordinary
        } else if is_upper_case(name) && name != last_word {
            Self::Secret
        } else {
            Self::Doubtful
        }
    }

    fn hides(self, value: &str) -> bool {
        // As in `with_cls_token=True`, which shapes a network.
        let is_setting = ["", "true", "false", "none", "null"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(value))
            || value.parse::<u8>().is_ok();
        match self {
            Self::Secret => !is_setting,
            Self::Doubtful => looks_random(value),
            Self::Ordinary => false,
        }
    }
}

struct Search<'a> {
    text: &'a str,
    secrets: Vec<Range<usize>>,
    /// The names of variables that are passed where a secret goes.
    variables: HashSet<&'a str>,
}

impl<'a> Search<'a> {
    fn by_context(&mut self) {
        let text = self.text;
        let mut previous = "";
        let mut done = 0;
        for span in words(text) {
            if span.start >= done {
                let known = self.secrets.len();
                self.after_word(previous, span.clone());
                done = self.secrets[known..]
                    .last()
                    .map_or(done, |secret| secret.end);
            }
            previous = &text[span];
        }
    }

    fn after_word(&mut self, previous: &str, span: Range<usize>) {
        let word = &self.text[span.clone()];
        let before = &self.text[..span.start];
        let rest = self.rest(span.end);
        let has_extension = rest
            .strip_prefix('.')
            .is_some_and(|after| after.starts_with(char::is_alphabetic));
        let is_in_path = before.ends_with(['/', '\\']) || rest.starts_with('/') || has_extension;
        if is_token(word) && word.starts_with("eyJ") {
            // A JSON web token has three parts, with dots between them.
            self.secrets.push(span.start..span.end + bare_length(rest));
        } else if is_token(word) && !is_in_path {
            self.secrets.push(span);
        } else if rest.starts_with("://") {
            self.user_of_url(span.end + "://".len());
        } else if matches!(word, "login" | "Roboflow" | "HUBTrainingSession")
            && rest.starts_with('(')
        {
            self.first_argument(span.end + 1);
        } else if word == "login" && rest.starts_with(' ') {
            self.words_after_login(previous, span.end);
        } else if matches!(word, "-u" | "--user") && rest.starts_with([' ', '=']) {
            self.user_and_password(span.end + 1);
        } else if word == "Bearer" || (word == "-p" && previous == "sshpass") {
            self.value(
                Name::Secret,
                span.end + rest.len() - rest.trim_start_matches(' ').len(),
            );
        } else {
            self.assigned_value(previous, span);
        }
    }

    /// The text from `start`, as far as a secret may reach.
    fn rest(&self, start: usize) -> &'a str {
        &self.text[start..self.text.floor_char_boundary(start + LONGEST_SECRET)]
    }

    /// `https://user:password@host`. A token may also stand there alone.
    fn user_of_url(&mut self, start: usize) {
        let mut parts = self
            .rest(start)
            .split(|letter: char| letter.is_whitespace() || "/\"'".contains(letter));
        if let Some((user, _)) = parts.next().unwrap_or_default().rsplit_once('@')
            && !matches!(user, "" | "git")
        {
            self.secrets.push(start..start + user.len());
        }
    }

    /// curl's `-u user:password`.
    fn user_and_password(&mut self, start: usize) {
        let span = self.value_at(start);
        if self.text[span.clone()].contains(':') {
            self.secrets.push(span);
        }
    }

    fn first_argument(&mut self, start: usize) {
        let rest = self.rest(start);
        let start = start + rest.len() - rest.trim_start().len();
        let is_keyword = rest
            .trim_start()
            .trim_start_matches(is_in_word)
            .trim_start()
            .starts_with('=');
        if !is_keyword {
            self.value(Name::Secret, start);
        }
    }

    /// `wandb login --relogin KEY`. A log may also say "wandb login failed".
    fn words_after_login(&mut self, tool: &str, start: usize) {
        let line = self
            .rest(start)
            .split(['\n', '\r', ';', '&', '|', '#', '`'])
            .next()
            .unwrap_or_default();
        let takes_key = matches!(
            tool,
            "wandb" | "yolo" | "hub" | "comet" | "swanlab" | "docker"
        );
        let mut at = start;
        for word in line.split(' ').take(8) {
            let is_other = word.starts_with('-') || word.contains("://");
            if takes_key
                && !is_other
                && (word.len() >= SHORTEST_RANDOM || word.contains(['$', '{', '%']))
            {
                self.value(Name::Secret, at);
            }
            at += word.len() + 1;
        }
    }

    /// `name=value`, `"name": "value"`, `environ["NAME"] = value`, `getenv("NAME", "value")` and `--name value`.
    fn assigned_value(&mut self, previous: &str, span: Range<usize>) {
        let word = &self.text[span.clone()];
        let rest = self.rest(span.end);
        let unquoted = rest.trim_start_matches(['\\', '"', '\'', ']']);
        let sign = unquoted.trim_start_matches(' ');
        let sign = sign.strip_prefix(": str ").unwrap_or(sign);
        let is_default = is_upper_case(word) && unquoted.len() < rest.len();
        let is_spaced =
            word.starts_with("--") || (SETTERS.contains(&previous) && is_upper_case(word));
        let value = if sign.starts_with("==") {
            return;
        } else if let Some(value) = [":-", ":=", "=", ":"]
            .iter()
            .find_map(|start| sign.strip_prefix(start))
        {
            value
        } else if is_default && let Some(value) = sign.strip_prefix(',') {
            value
        } else if is_spaced && rest.starts_with(' ') && !sign.starts_with('-') {
            sign.trim_start_matches(['\\', '\r', '\n'])
        } else {
            return;
        };
        let is_in_query = self.text[..span.start].ends_with(['?', '&']);
        let name = match Name::of(word) {
            _ if self.variables.contains(word) => Name::Secret,
            Name::Doubtful if is_in_query || previous == "login" => Name::Secret,
            Name::Ordinary => return,
            name => name,
        };
        // In a shell, `TOKEN= python train.py` sets nothing.
        if is_upper_case(word)
            && rest.starts_with("= ")
            && !value.trim_start().starts_with(['"', '\''])
        {
            return;
        }
        let value = value.trim_start_matches(' ');
        let value = ["Bearer ", "Basic ", "token "]
            .iter()
            .find_map(|scheme| value.strip_prefix(scheme))
            .unwrap_or(value);
        self.value(name, span.end + rest.len() - value.len());
    }

    fn value(&mut self, name: Name, start: usize) {
        let span = self.value_at(start);
        let value = &self.text[span.clone()];
        let is_bare = span.start == start;
        let is_code = value
            .chars()
            .all(|letter| is_in_word(letter) || letter == '.');
        if is_bare && is_code && self.text[span.end..].starts_with(['(', '[']) {
            return;
        }
        let variable = variable_in(value);
        // A bare word is a value in a shell, and a variable in Python.
        let is_argument = is_bare && is_code && self.text[span.end..].starts_with([')', ',']);
        if name == Name::Secret {
            self.variables
                .extend(if is_argument { Some(value) } else { variable });
        }
        if variable.is_none() && name.hides(value) {
            self.secrets.push(span);
        }
    }

    /// The word that starts there, or what is between its quotes.
    fn value_at(&self, start: usize) -> Range<usize> {
        let rest = self.rest(start);
        let unprefixed = rest.strip_prefix(['f', 'r', 'b']).unwrap_or(rest);
        let Some(quote) = QUOTES.iter().find(|quote| unprefixed.starts_with(**quote)) else {
            return start..start + bare_length(rest);
        };
        let inside = &unprefixed[quote.len()..];
        let start = start + rest.len() - inside.len();
        let line = if quote.len() == 3 {
            inside
        } else {
            inside.lines().next().unwrap_or_default()
        };
        let end = line
            .match_indices(quote)
            .find(|(at, _)| !line[..*at].ends_with('\\'));
        start..start + end.map_or(bare_length(line), |(at, _)| at)
    }

    /// A key that was found once is also hidden where nothing names it.
    fn repetitions(&mut self) {
        let text = self.text;
        let found = self.secrets.iter().map(|secret| &text[secret.clone()]);
        let known: HashSet<_> = found.filter(|secret| looks_random(secret)).collect();
        if !known.is_empty() {
            self.secrets
                .extend(words(text).filter(|word| known.contains(&text[word.clone()])));
        }
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == '-'
}

fn is_upper_case(word: &str) -> bool {
    !word.contains(|letter: char| letter.is_ascii_lowercase())
}

fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.split(|letter| !is_in_word(letter))
        .filter(|word| !word.is_empty())
        .map(move |word| {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            start..start + word.len()
        })
}

/// The length of the unquoted value at the start of `text`.
fn bare_length(text: &str) -> usize {
    if text.starts_with("${") || text.starts_with('{') {
        let variable = text
            .trim_start_matches(['$', '{'])
            .trim_start_matches(is_in_word);
        return variable
            .strip_prefix('}')
            .map_or(0, |rest| text.len() - rest.len());
    }
    let ends = |letter: char| letter.is_whitespace() || "\"'`,;&|()[]}<>\\".contains(letter);
    text.find(ends).unwrap_or(text.len())
}

/// The name in `$NAME`, `${NAME}`, `{name}` or `%NAME%`. It is empty for `$(command)`.
fn variable_in(value: &str) -> Option<&str> {
    let name = value
        .trim_start_matches(['$', '{', '%'])
        .trim_end_matches(['}', '%']);
    if value == "$" || value.starts_with("$(") || (value.starts_with("${") && name.contains(':')) {
        return Some("");
    }
    let is_variable =
        value.starts_with(['$', '{', '%']) && name.chars().all(is_in_word) && !looks_random(name);
    is_variable.then_some(name)
}

/// Whether it mixes letters and digits, or both cases, as no name or path does.
fn looks_random(value: &str) -> bool {
    let has = |kind: fn(&char) -> bool, part: &str| part.chars().any(|letter| kind(&letter));
    let is_mixed = |part: &str| {
        let kinds = [
            char::is_ascii_digit,
            char::is_ascii_lowercase,
            char::is_ascii_uppercase,
        ];
        part.len() >= SHORTEST_RANDOM
            && kinds.into_iter().filter(|kind| has(*kind, part)).count() >= 2
    };
    value != PLACEHOLDER && value.split(['_', '-', '.', '/', ' ']).any(is_mixed)
}

/// Whether its form alone gives it away. W&B's and Ultralytics' keys have 40 or more hexadecimal digits.
fn is_token(word: &str) -> bool {
    if word.len() < 2 * SHORTEST_RANDOM {
        return false;
    }
    let is_hexadecimal = word.len() >= 40 && word.chars().all(|letter| letter.is_ascii_hexdigit());
    (is_hexadecimal || TOKEN_STARTS.iter().any(|start| word.starts_with(start)))
        && looks_random(word)
}
