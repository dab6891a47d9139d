//! How many scores pass `test_cfg.score_thr`. That depends on trained weights, so this is a stated assumption.

use super::{Cfgs, Lever, Tradeoff};
use crate::error::Result;

/// Heads start every score here (`bias_prob`), and focal loss all but ignores background that scores so low.
const BACKGROUND_SCORE: f64 = 0.01;

impl Cfgs<'_> {
    /// A count in `test_cfg`, such as `nms_pre`. One that is missing or not positive limits nothing.
    pub(super) fn test_limit(&self, key: &str) -> Result<u64> {
        let limit = self
            .test
            .as_ref()
            .map_or(Ok(-1), |cfg| cfg.integer_or(key, -1))?;
        Ok(if limit > 0 {
            limit.unsigned_abs()
        } else {
            u64::MAX
        })
    }
}

#[derive(Clone, Debug)]
pub(super) struct ScoreThr {
    pub value: f64,
    pub path: String,
}

impl ScoreThr {
    pub fn read(cfgs: &Cfgs) -> Result<Self> {
        Ok(match &cfgs.test {
            Some(cfg) => Self {
                value: cfg.number_or("score_thr", 0.0)?,
                path: cfg.key_of("score_thr"),
            },
            None => Self {
                value: 0.0,
                path: "model.test_cfg.score_thr".into(),
            },
        })
    }

    fn admits_background(&self) -> bool {
        self.value <= BACKGROUND_SCORE
    }

    /// How many of `scores` pass. From 1 down to the background, the score of rank r is taken to be c / r, and all of
    /// them to add up to the image's `positives`, as probabilities do. That sum is c × ln(1 / background).
    pub fn passing(&self, scores: u64, positives: u64) -> u64 {
        let above_background = positives as f64 / -BACKGROUND_SCORE.ln() / self.value;
        if self.admits_background() {
            scores
        } else {
            scores.min((above_background as u64).max(positives))
        }
    }

    /// A sentence on what `passing` assumes.
    pub fn assumption(&self) -> String {
        let rule = match self.admits_background() {
            true => format!("Background scores start at {BACKGROUND_SCORE} and fall slowly, so all are taken to pass"),
            false => "Scores are taken to fall off as 1 / rank, and to add up to the positives of the most crowded \
                      image. An early checkpoint can pass many more"
                .into(),
        };
        format!(
            "How many scores pass score_thr={} depends on the trained weights. {rule}.",
            self.value
        )
    }

    pub fn lever(&self) -> Lever {
        Lever {
            label: "Score threshold in evaluation",
            key: "score_thr",
            path: self.path.clone(),
            values: &[0.0001, 0.001, 0.01, 0.05, 0.1, 0.2, 0.3],
            current: self.value,
            tradeoff: Tradeoff::Loss,
            rising: true,
            helps: "Evaluation holds everything that scores above score_thr before nms_pre and max_per_img act.",
            costs: "A higher threshold can lower AP, most of all for rare classes and early checkpoints. \
                    Training is unchanged.",
        }
    }
}
