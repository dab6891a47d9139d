//! Splits text into commands and words as POSIX shells, cmd and PowerShell do, and forgives what pasting does to it.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::{
    Command, Expansion, Home, LONGEST_PATH, Reading, Shell, UNKNOWN, VISIBLE_DEVICES, Word, entered,
};
use crate::config::Span;

/// What variables may add to one script, in bytes. Past that they are unknown.
const MOST_EXPANDED: usize = 1 << 20;

/// In letters; twice what cmd takes. The rest of a longer one is unknown.
const LONGEST_COMMAND: usize = 16_384;

static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
    let place = r"PS [^>]*>|[A-Za-z]:\\[^>]*>|[^ =]+@[^ ]+( [^ ]+)? ?[$#%] |\[[^\]]*\][$#]|[$>%❯] ";
    Regex::new(&format!(r"^ *((\([^ ]*\) +)?({place})|\([^ ]*\) )"))
        .expect("the built-in patterns are valid")
});

pub(super) struct Lexer<'a> {
    text: &'a str,
    shell: Shell,
    letters: Vec<(char, Span)>,
    at: usize,
    words: Vec<Word>,
    word: Option<Word>,
    /// Whether the next word is a redirection's file.
    redirects: bool,
    /// Each with the span of its value, where that is written out.
    variables: HashMap<String, (Word, Option<Span>)>,
    usages: HashMap<String, Vec<Option<Home>>>,
    expanded: usize,
    /// Open conditions and loops, under which an assignment may not happen.
    blocks: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, span: Span, shell: Shell, expansions: &[Expansion]) -> Self {
        let own = |span: Span| {
            let letters = text[span.clone()].char_indices();
            letters.map(move |(at, letter)| {
                (letter, span.start + at..span.start + at + letter.len_utf8())
            })
        };
        let (mut letters, mut done) = (Vec::new(), span.start);
        for Expansion { span, text } in expansions {
            letters.extend(
                own(done..span.start).chain(text.chars().map(|letter| (letter, span.clone()))),
            );
            done = span.end;
        }
        letters.extend(own(done..span.end));
        letters.retain(|(letter, _)| *letter != '\r');
        let (words, variables, usages) = Default::default();
        Self {
            text,
            shell,
            letters,
            at: 0,
            words,
            word: None,
            redirects: false,
            variables,
            usages,
            expanded: 0,
            blocks: 0,
        }
    }

    pub fn read(mut self, folder: &str) -> Reading {
        let (mut commands, mut folder) = (Vec::new(), folder.to_owned());
        while self.at < self.letters.len() {
            if self.at == 0 || self.letters[self.at - 1].0 == '\n' {
                self.skip_prompt();
            }
            self.read_command();
            let words = std::mem::take(&mut self.words);
            commands.extend(self.follow(words, &mut folder));
        }
        let once = self.usages.into_values().filter(|usages| usages.len() == 1);
        Reading {
            commands,
            homes: once.flatten().flatten().collect(),
            folder,
        }
    }

    fn ahead(&self) -> impl Iterator<Item = char> + '_ {
        self.letters[self.at.min(self.letters.len())..]
            .iter()
            .map(|(letter, _)| *letter)
    }

    fn peek(&self) -> Option<char> {
        self.ahead().next()
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> String {
        let taken: String = self.ahead().take_while(|&letter| test(letter)).collect();
        self.at += taken.chars().count();
        taken
    }

    fn skip_prompt(&mut self) {
        let line: String = self
            .ahead()
            .take_while(|&letter| letter != '\n')
            .take(512)
            .collect();
        let first = line
            .split_whitespace()
            .next()
            .unwrap_or_default()
            .trim_start_matches('@');
        if self.shell == Shell::Cmd
            && (first.eq_ignore_ascii_case("rem") || first.starts_with("::"))
        {
            self.take_while(|letter| letter != '\n');
        } else if let Some(prompt) = PROMPT.find(&line) {
            self.at += prompt.as_str().chars().count();
        }
    }

    /// Adds `text` to the word, for the letters from `start` to here.
    fn push(&mut self, start: usize, text: &str) {
        let span = self.span_from(start);
        let word = self.word.get_or_insert(Word {
            span: span.clone(),
            text: String::new(),
        });
        word.span.end = span.end;
        word.text.push_str(text);
    }

    fn span_from(&self, start: usize) -> Span {
        self.letters[start].1.start..self.letters[self.at.min(self.letters.len()) - 1].1.end
    }

    fn end_word(&mut self) {
        if let Some(word) = self
            .word
            .take()
            .filter(|_| !std::mem::take(&mut self.redirects))
        {
            self.words.push(word);
        }
    }

    fn read_command(&mut self) {
        let escape = match self.shell {
            Shell::Posix | Shell::IPython => '\\',
            Shell::Cmd => '^',
            Shell::Power => '`',
        };
        let first = self.at;
        while let Some(letter) = self.peek() {
            let start = self.at;
            self.at += 1;
            match letter {
                _ if start - first > LONGEST_COMMAND => {
                    self.end_word();
                    self.push(start, &UNKNOWN.to_string());
                    self.take_while(|letter| letter != '\n');
                    break;
                }
                '&' if self.peek() == Some('>') => self.end_word(),
                '\n' | '&' | '|' => break,
                ';' if self.shell != Shell::Cmd => break,
                '(' if self.word.is_none() && self.words.is_empty() => {}
                ')' if self
                    .word
                    .as_ref()
                    .is_none_or(|word| !word.text.contains(['(', ','])) =>
                {
                    break;
                }
                '#' if self.word.is_none() => drop(self.take_while(|letter| letter != '\n')),
                '<' | '>' => {
                    self.word
                        .take_if(|word| matches!(&*word.text, "1" | "2" | "*"));
                    self.end_word();
                    self.take_while(|letter| matches!(letter, '<' | '>' | '&'));
                    self.redirects = true;
                }
                '\'' | '"' if self.is_closed(letter) => self.quoted(start, letter),
                _ if letter == escape => self.escaped(start, letter),
                _ if letter.is_whitespace() => self.end_word(),
                _ => self.letter(start, letter, false),
            }
        }
        self.end_word();
        self.redirects = false;
    }

    /// An apostrophe in prose opens no quotation.
    fn is_closed(&self, quote: char) -> bool {
        let is_in_word = self
            .word
            .as_ref()
            .is_some_and(|word| word.text.ends_with(char::is_alphabetic));
        let stays_on_line = is_in_word || self.shell == Shell::Cmd;
        self.ahead()
            .take_while(|&letter| letter != '\n' || !stays_on_line)
            .any(|letter| letter == quote)
    }

    fn escaped(&mut self, start: usize, escape: char) {
        let gap = self
            .ahead()
            .take_while(|letter| matches!(letter, ' ' | '\t'))
            .count();
        let ends_line = self.ahead().nth(gap).is_none_or(|letter| letter == '\n');
        match self.peek() {
            _ if ends_line => self.at += gap + 1,
            // A continuation whose line end was lost in pasting.
            Some(' ') if self.word.is_none() => {}
            // No one escapes a letter: this is a Windows path.
            Some(next)
                if escape == '\\'
                    && (next.is_alphanumeric() || "._-".contains(next) || next == UNKNOWN) =>
            {
                self.push(start, "\\");
            }
            next => {
                self.at += 1;
                self.push(start, &String::from_iter(next));
            }
        }
    }

    fn quoted(&mut self, start: usize, quote: char) {
        self.push(start, "");
        while let Some(letter) = self.peek() {
            let start = self.at;
            self.at += 1;
            let escapes = match (self.shell, letter, self.peek()) {
                (Shell::Power, _, next) if letter == quote => next == Some(quote),
                (Shell::Power, '`', _)
                | (Shell::Posix | Shell::IPython, '\\', Some('"' | '$' | '`' | '\\' | '\n')) => {
                    quote == '"'
                }
                _ => false,
            };
            if escapes {
                let next = self.peek().filter(|&next| next != '\n');
                self.at += 1;
                self.push(start, &String::from_iter(next));
            } else if letter == quote {
                return self.push(start, "");
            } else if quote == '"' {
                self.letter(start, letter, true);
            } else {
                self.push(start, letter.encode_utf8(&mut [0; 4]));
            }
        }
    }

    /// A plain letter, or the start of a variable.
    fn letter(&mut self, start: usize, letter: char, is_quoted: bool) {
        let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let reference = match (self.shell, letter, self.peek()) {
            (Shell::Cmd, '%', Some(next)) if is_name(next) || "*~%".contains(next) => {
                let name = if next == '*' {
                    self.take_while(|letter| letter == '*')
                } else {
                    self.take_while(is_name)
                };
                self.take_one(&['%']);
                name
            }
            (Shell::Cmd, ..) => return self.push(start, letter.encode_utf8(&mut [0; 4])),
            (_, '$', Some('{')) => self.enclosed('{', '}'),
            (_, '$', Some('(')) => format!("({}", self.enclosed('(', ')')),
            (_, '$', Some('@' | '*')) => self.take_one(&['@', '*']),
            (Shell::Power, '$', Some(next)) if is_name(next) => {
                let name = self.take_while(|letter| is_name(letter) || letter == ':');
                let name = name.strip_prefix("env:").unwrap_or(&name).to_owned();
                if self.words.is_empty() && self.ahead().find(|&letter| letter != ' ') == Some('=')
                {
                    self.take_while(|letter| matches!(letter, ' ' | '='));
                    return self.push(start, &format!("{name}="));
                }
                name
            }
            (_, '$', Some(next)) if is_name(next) => self.take_while(is_name),
            (_, '`', _) => {
                self.take_while(|letter| !matches!(letter, '`' | '\n'));
                self.take_one(&['`'])
            }
            _ => return self.push(start, letter.encode_utf8(&mut [0; 4])),
        };
        let text = self.value_of(&reference, self.span_from(start));
        let is_assigned = !is_quoted
            && self
                .word
                .as_ref()
                .is_some_and(|word| assigned_name(word).is_some())
            && self
                .words
                .iter()
                .all(|word| assigned_name(word).is_some() || is_declaration(word));
        if is_quoted || is_assigned || self.shell == Shell::Power {
            return self.push(start, &text);
        }
        for (index, piece) in text.split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.end_word();
            }
            if !piece.is_empty() {
                self.push(start, piece);
            }
        }
    }

    fn take_one(&mut self, letters: &[char]) -> String {
        let next = self.peek().filter(|next| letters.contains(next));
        self.at += usize::from(next.is_some());
        String::from_iter(next)
    }

    /// What the brackets that open here hold.
    fn enclosed(&mut self, open: char, close: char) -> String {
        let (mut depth, mut inside) = (0, String::new());
        while let Some(letter) = self.peek() {
            self.at += 1;
            depth += i32::from(letter == open) - i32::from(letter == close);
            if depth == 0 {
                break;
            }
            inside.push(letter);
        }
        inside.split_off(1)
    }

    /// The script is taken as started without arguments, so `$@` is empty and `${BATCH:-16}` is 16.
    fn value_of(&mut self, reference: &str, usage: Span) -> String {
        if reference.starts_with(['@', '*']) {
            return String::new();
        }
        let (name, default) = reference
            .split_once(":-")
            .map_or((reference, None), |(name, rest)| (name, Some(rest)));
        let known = self.variables.get(name);
        let home = known.and_then(|(_, value)| {
            Some(Home {
                usage,
                value: value.clone()?,
            })
        });
        self.usages.entry(name.into()).or_default().push(home);
        let default = default
            .filter(|text| !text.contains(['$', '`']))
            .map(|text| text.trim_matches(['"', '\'']));
        let text = known.map(|(word, _)| word.text.as_str()).or(default);
        self.expanded += text.map_or(0, str::len);
        text.filter(|_| self.expanded <= MOST_EXPANDED)
            .map_or(UNKNOWN.into(), String::from)
    }

    /// Takes note of what a command does to the folder and the variables, and gives it if it does anything else.
    fn follow(&mut self, mut words: Vec<Word>, folder: &mut String) -> Option<Command> {
        let is_glue = |word: &Word| matches!(&*word.text, "then" | "else" | "do" | "{");
        words.drain(..words.iter().take_while(|word| is_glue(word)).count());
        let first = words
            .first()?
            .text
            .trim_start_matches('@')
            .to_ascii_lowercase();
        let is_posix = matches!(self.shell, Shell::Posix | Shell::IPython);
        match first.as_str() {
            "cd" | "chdir" | "pushd" | "set-location" => {
                *folder = entered(folder, &words.last()?.text)
            }
            "if" | "case" | "while" | "until" | "for" if is_posix => {
                self.blocks += 1;
                if let Some(name) = words.get(1).filter(|_| first == "for") {
                    self.variables.remove(&name.text);
                }
            }
            "if" | "for" | "foreach" => {
                self.blocks += usize::from(matches!(&*words.last()?.text, "(" | "{"))
            }
            "fi" | "esac" | "done" if is_posix => self.blocks = self.blocks.saturating_sub(1),
            "}" if !is_posix => self.blocks = self.blocks.saturating_sub(1),
            _ => return self.assign(words, folder),
        }
        None
    }

    fn assign(&mut self, mut words: Vec<Word>, folder: &str) -> Option<Command> {
        if is_declaration(&words[0]) {
            words.remove(0);
            // cmd's value runs to the end of the line.
            while self.shell == Shell::Cmd && words.len() > 1 {
                let next = words.remove(1);
                words[0].span.end = next.span.end;
                words[0].text.extend([" ", &next.text]);
            }
        }
        let count = words
            .iter()
            .take_while(|word| assigned_name(word).is_some())
            .count();
        let (words, assignments) = (words.split_off(count), words);
        let mut visible_devices = self
            .variables
            .get(VISIBLE_DEVICES)
            .map(|(word, _)| word.clone());
        for Word { span, text } in assignments {
            let (name, value) = text.split_once('=')?;
            let (written, value) = (&self.text[span.clone()], value.to_owned());
            let own = written
                .split_once('=')
                .filter(|(name, _)| !name.contains('"'));
            let own = own.map(|(_, value)| span.end - value.trim_start().len()..span.end);
            let is_unknown = value.starts_with('(')
                || (name == VISIBLE_DEVICES && value.len() > LONGEST_PATH)
                || (words.is_empty() && self.blocks > 0);
            let word = Word {
                span: own.clone().unwrap_or(span),
                text: if is_unknown { UNKNOWN.into() } else { value },
            };
            if name == VISIBLE_DEVICES {
                visible_devices = Some(word.clone());
            }
            if words.is_empty() {
                let home =
                    own.filter(|own| self.text[own.clone()].trim_matches(['"', '\'']) == word.text);
                self.variables.insert(name.into(), (word, home));
            }
        }
        (!words.is_empty()).then(|| Command {
            words,
            folder: folder.into(),
            visible_devices,
        })
    }
}

fn is_declaration(word: &Word) -> bool {
    [
        "export", "set", "@set", "local", "readonly", "declare", "env",
    ]
    .iter()
    .any(|known| word.text.eq_ignore_ascii_case(known))
}

fn assigned_name(word: &Word) -> Option<&str> {
    let (name, _) = word.text.split_once('=')?;
    (!name.is_empty()
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_'))
    .then_some(name)
}
