//! Finding a card of the catalogue by its name, or by a part of it.

use similar::TextDiff;

use super::{Card, catalogue};
use crate::error::Error;

const BRANDS: &[&str] = &["nvidia", "geforce", "tesla"];
/// Words that do not tell one card from another, so people leave them out.
const FILLERS: &[&str] = &[
    "gtx",
    "rtx",
    "gpu",
    "generation",
    "edition",
    "with",
    "design",
];
const MOST_SUGGESTIONS: usize = 4;
const MOST_LISTED_MATCHES: usize = 12;

/// In lower case and without the brands.
fn words(name: &str) -> Vec<String> {
    let all = name
        .split(|letter: char| !letter.is_alphanumeric())
        .map(str::to_lowercase);
    all.filter(|word| !word.is_empty() && !BRANDS.contains(&word.as_str()))
        .collect()
}

/// A name without what differs between drivers and typists: case, punctuation and brands.
pub(super) fn key(name: &str) -> String {
    words(name).concat()
}

pub(super) fn find(name: &str) -> Option<&'static Card> {
    by_whole_name(name).or_else(|| by_part_of_name(name))
}

/// The size on the box may follow the name, so `RTX 3080 10GB` works as `RTX 3080 12GB` does.
pub(super) fn by_whole_name(name: &str) -> Option<&'static Card> {
    let wanted = key(name);
    catalogue().iter().find(|card| {
        let rest = wanted.strip_prefix(&key(&card.name));
        rest.is_some_and(|rest| rest.is_empty() || is_size_of(card, rest))
    })
}

/// The one card that a shortened name can sensibly mean.
pub(super) fn by_part_of_name(name: &str) -> Option<&'static Card> {
    let mut found = matches(name);
    // `3060` is the RTX 3060, although the 3060 Ti has that word too.
    if found.iter().any(|each| each.is_whole) {
        found.retain(|each| each.is_whole);
    }
    // `A100 40GB` is two cards, which differ only in their socket.
    let smallest = found
        .iter()
        .map(|each| each.card)
        .min_by_key(|card| card.capacity)?;
    let traits = |card: &Card| (card.kind, card.chip, card.size);
    let are_alike = found
        .iter()
        .all(|each| traits(each.card) == traits(smallest));
    are_alike.then_some(smallest)
}

struct Match {
    card: &'static Card,
    /// Whether only fillers of the card's name were left out.
    is_whole: bool,
}

/// The cards that have every word of `name`, in any order.
fn matches(name: &str) -> Vec<Match> {
    let mut typed: Vec<String> = Vec::new();
    for word in words(name) {
        match (word.as_str(), typed.last_mut()) {
            ("gb", Some(number)) => number.push_str("gb"),
            ("mobile" | "notebook", _) => typed.push("laptop".into()),
            _ => typed.push(word),
        }
    }
    if typed.is_empty() {
        return Vec::new();
    }
    catalogue()
        .iter()
        .filter_map(|card| compare(card, &typed))
        .collect()
}

fn compare(card: &'static Card, typed: &[String]) -> Option<Match> {
    let known = words(&card.name);
    // Without a model's number, `RTX` and `GTX` are what tells the TITANs apart.
    let has_number = typed.iter().any(|word| word.contains(char::is_numeric));
    let mut is_told: Vec<_> = known
        .iter()
        .map(|word| has_number && FILLERS.contains(&word.as_str()))
        .collect();
    for word in typed {
        let place = (0..known.len())
            .find_map(|start| Some(start..start + words_spelt(word, &known[start..])?));
        match place {
            Some(place) => is_told[place].fill(true),
            None if is_size_of(card, word) => {}
            None => return None,
        }
    }
    Some(Match {
        card,
        is_whole: !is_told.contains(&false),
    })
}

/// How many of the first words of `known` this one spells, as `4060ti` spells two. The last may be cut short, as in
/// `lap`, but a number may not.
fn words_spelt(typed: &str, known: &[String]) -> Option<usize> {
    let mut rest = typed;
    for (index, word) in known.iter().enumerate() {
        let is_its_start =
            rest.len() > 1 && rest.chars().all(char::is_alphabetic) && word.starts_with(rest);
        if rest == word || is_its_start {
            return Some(index + 1);
        }
        rest = rest.strip_prefix(word.as_str())?;
    }
    None
}

/// `word` is such as `16gb`.
fn is_size_of(card: &Card, word: &str) -> bool {
    let gb = word
        .strip_suffix("gb")
        .and_then(|number| number.parse().ok());
    gb.is_some_and(|gb| card.is_sold_as(gb))
}

/// Why `find` has no card for this name.
pub(super) fn refusal(name: &str) -> Error {
    let quoted = |card: &Card| format!("`{}`", card.name);
    let found = matches(name);
    if !found.is_empty() {
        let cause = format!("`{name}` could be any of {} GPUs", found.len());
        if found.len() > MOST_LISTED_MATCHES {
            return Error::new(cause, "Use a name from `vramtune gpus`");
        }
        let names: Vec<_> = found.iter().map(|each| quoted(each.card)).collect();
        return Error::new(cause, format!("Use {}", names.join(" or ")));
    }
    let names: Vec<_> = similar_cards(name).into_iter().map(quoted).collect();
    let choice = if names.is_empty() {
        "a name from `vramtune gpus`".into()
    } else {
        names.join(" or ")
    };
    Error::new(
        format!("No GPU is known as `{name}`"),
        format!("Use {choice}, or add its size with --vram"),
    )
}

/// The most similar first.
fn similar_cards(name: &str) -> Vec<&'static Card> {
    let wanted = key(name);
    let likeness = |card: &Card| {
        let known = key(&card.name);
        let is_part_of_it = !wanted.is_empty() && known.contains(&wanted);
        TextDiff::from_chars(&wanted, &known).ratio() + f32::from(is_part_of_it)
    };
    let mut near: Vec<_> = catalogue()
        .iter()
        .map(|card| (likeness(card), card))
        .collect();
    near.retain(|(likeness, _)| *likeness >= 0.6);
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.into_iter()
        .take(MOST_SUGGESTIONS)
        .map(|(_, card)| card)
        .collect()
}
