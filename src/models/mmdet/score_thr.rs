//! How many scores pass `test_cfg.score_thr`. That depends on the trained weights, so it is an assumption.

/// Heads start every score at this value (`bias_prob`). Focal loss almost ignores background that scores so low.
pub const BACKGROUND_SCORE: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub struct ScoreThr(pub f64);

impl ScoreThr {
    /// Whether it is so low that every score is taken to pass.
    pub fn admits_background(self) -> bool {
        self.0 <= BACKGROUND_SCORE
    }

    /// How many of an image's `scores` pass.
    ///
    /// Above the background, the score of rank r is taken to be c / r. Like probabilities, these scores add up to the
    /// image's `positives`. Their sum is c × ln(1 / background), which gives c.
    pub(super) fn passing(self, scores: u64, positives: u64) -> u64 {
        if self.admits_background() {
            return scores;
        }
        let above_threshold = positives as f64 / -BACKGROUND_SCORE.ln() / self.0;
        scores.min((above_threshold as u64).max(positives))
    }
}
