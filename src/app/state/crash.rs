//! What a crash log does to the open project.

use super::State;
use crate::diagnose::Cause;

impl State {
    /// Switches to the log's GPU and PyTorch release.
    pub(super) fn take_crash(&mut self) {
        let (Some(project), Some(crash)) = (&mut self.project, &self.crash) else {
            return;
        };
        project.take_crash(crash);
        let target = project.document.target.clone();
        self.set_target(target);
        self.follow_crash();
    }

    /// Places the failed request, and shows plans where they can help.
    pub(super) fn follow_crash(&mut self) {
        let (Some(project), Some(crash)) = (&mut self.project, &self.crash) else {
            return;
        };
        project.place_crash(crash);
        let died_of_search = project.is_at_risk() && crash.cause == Some(Cause::WorkspaceSearch);
        if !project.fits() || died_of_search {
            self.show_plans();
        }
    }
}
