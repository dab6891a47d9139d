//! A pasted nvidia-smi table.

use serde::Serialize;

use super::pattern::{Pattern, value};
use crate::bytes::Bytes;

/// The two lines of a card, which a paste may have joined.
static CARD: Pattern = Pattern::new(
    r"\| +(\d+) +([A-Za-z][^|\n]*?) +(?:On|Off|WDDM|TCC) *\|(?s:.){1,200}?(\d+)MiB */ *(\d+)MiB",
);
static VISIBLE: Pattern = Pattern::new(r"CUDA_VISIBLE_DEVICES=([0-9,]+)");
static PROCESS: Pattern =
    Pattern::new(r"\| +(\d+) +(?:\S+ +\S+ +)?\d+ +(?:C|G|C\+G|M\+C) +([^|\n]+?) +(\d+)MiB *\|");

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ListedCard {
    pub index: u32,
    /// Cut short with `...` where the table does so.
    pub name: String,
    #[serde(rename = "used_bytes")]
    pub used: Bytes,
    #[serde(rename = "total_bytes")]
    pub total: Bytes,
    pub processes: Vec<ListedProcess>,
    /// Whether the table stands after the error. It may then have been taken while the trainer ran again.
    #[serde(skip)]
    is_later: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ListedProcess {
    pub name: String,
    #[serde(rename = "used_bytes")]
    pub used: Bytes,
}

impl ListedCard {
    /// The card with this CUDA index in the last table before `error`, or else in the first one after it.
    pub(super) fn find(lines: &str, error: usize, index: u32) -> Option<Self> {
        let visible: String = VISIBLE.last_value(&lines[..error]).unwrap_or_default();
        let index = visible
            .split(',')
            .nth(index as usize)
            .and_then(|chosen| chosen.parse().ok())
            .unwrap_or(index);
        let rows: Vec<_> = CARD
            .captures_iter(lines.as_bytes())
            .filter(|row| value(row, 0) == Some(index))
            .collect();
        let chosen = rows
            .iter()
            .rposition(|row| row.get_match().start() < error)
            .unwrap_or(0);
        let row = rows.get(chosen)?;
        let end = rows
            .get(chosen + 1)
            .map_or(lines.len(), |next| next.get_match().start());
        let processes = PROCESS.captures_iter(&lines.as_bytes()[row.get_match().end()..end]);
        let processes = processes
            .filter(|row| value(row, 0) == Some(index))
            .filter_map(|row| {
                Some(ListedProcess {
                    name: value(&row, 1)?,
                    used: Bytes::mib(value(&row, 2)?),
                })
            });
        Some(Self {
            index,
            name: value(row, 1)?,
            used: Bytes::mib(value(row, 2)?),
            total: Bytes::mib(value(row, 3).filter(|&total| total > 0)?),
            processes: processes.collect(),
            is_later: row.get_match().start() > error,
        })
    }

    /// What programs other than the trainer hold.
    pub(super) fn others(&self) -> Bytes {
        let is_trainer =
            |name: &str| self.is_later && (name.contains("darknet") || name.contains("train"));
        self.used
            - self
                .processes
                .iter()
                .filter(|process| is_trainer(&process.name))
                .map(|process| process.used)
                .sum()
    }
}
