//! A pasted nvidia-smi table.

use serde::Serialize;

use crate::bytes::Bytes;
use crate::pattern::{Pattern, captured};
use crate::trainers::TRAINERS;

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
    pub(super) fn find(lines: &str, error: usize, cuda_index: u32) -> Option<Self> {
        let index = listed_index(&lines[..error], cuda_index);
        let rows: Vec<_> = CARD
            .captures_iter(lines.as_bytes())
            .filter(|row| captured(row, 0) == Some(index))
            .collect();
        let chosen = rows
            .iter()
            .rposition(|row| row.get_match().start() < error)
            .unwrap_or(0);
        let row = rows.get(chosen)?;
        let next_table = rows
            .get(chosen + 1)
            .map_or(lines.len(), |next| next.get_match().start());
        let below = &lines.as_bytes()[row.get_match().end()..next_table];
        Some(Self {
            index,
            name: captured(row, 1)?,
            used: Bytes::mib(captured(row, 2)?),
            total: Bytes::mib(captured(row, 3).filter(|&total| total > 0)?),
            processes: processes_on(index, below),
            is_later: row.get_match().start() > error,
        })
    }

    /// `None` where the table has cut it short.
    pub(super) fn whole_name(&self) -> Option<String> {
        Some(self.name.clone()).filter(|name| !name.ends_with("..."))
    }

    /// What programs other than the trainer hold.
    pub(super) fn others(&self) -> Bytes {
        if !self.is_later {
            return self.used;
        }
        let trainers = self.processes.iter().filter(|process| process.is_trainer());
        self.used - trainers.map(|process| process.used).sum()
    }
}

impl ListedProcess {
    /// Only a trainer that needs no Python is listed under its own program's name.
    fn is_trainer(&self) -> bool {
        let native = TRAINERS.iter().filter(|trainer| !trainer.uses_python);
        let mut tools = native.flat_map(|trainer| trainer.launchers.tools);
        self.name.contains("train") || tools.any(|tool| self.name.contains(tool.name))
    }
}

/// nvidia-smi numbers all cards, and CUDA only those in `CUDA_VISIBLE_DEVICES`.
fn listed_index(lines: &str, cuda_index: u32) -> u32 {
    let visible: String = VISIBLE.last_value(lines).unwrap_or_default();
    let listed = visible.split(',').nth(cuda_index as usize);
    listed
        .and_then(|index| index.parse().ok())
        .unwrap_or(cuda_index)
}

fn processes_on(index: u32, table: &[u8]) -> Vec<ListedProcess> {
    PROCESS
        .captures_iter(table)
        .filter(|row| captured(row, 0) == Some(index))
        .filter_map(|row| {
            Some(ListedProcess {
                name: captured(&row, 1)?,
                used: Bytes::mib(captured(&row, 2)?),
            })
        })
        .collect()
}
