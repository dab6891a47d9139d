//! Small rules of presentation that the window and the command line share.

use crate::diagnose::Diagnosis;
use crate::document::{Answer, Comparison};
use crate::memory::Verdict;
use crate::trainers::Change;

impl Answer {
    /// Whether this run fits, although the log shows that it was too large for its card.
    pub fn is_contradicted_by(&self, diagnosis: &Diagnosis) -> bool {
        self.estimate.verdict == Verdict::Fits && diagnosis.is_too_large()
    }
}

impl Change {
    /// The value before, and the value after.
    pub fn shown_values(&self) -> [&str; 2] {
        [self.from.as_deref().unwrap_or("unset"), &self.to]
    }
}

impl Comparison {
    pub fn shown_values(&self) -> [&str; 2] {
        self.values
            .each_ref()
            .map(|value| value.as_deref().unwrap_or("–"))
    }
}
