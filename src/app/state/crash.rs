//! What a crash log does to the open project.

use super::State;
use crate::diagnose::Cause;

impl State {
    pub(super) fn take_crash(&mut self) {
        let (Some(project), Some(crash)) = (&mut self.project, &self.crash) else {
            return;
        };
        project.take_crash(crash);
        let target = project.document.target.clone();
        self.choose(target);
        self.follow_crash();
    }

    /// Places the failed request, and goes on to plans where they can help.
    pub(super) fn follow_crash(&mut self) {
        let (Some(project), Some(crash)) = (&mut self.project, &self.crash) else {
            return;
        };
        project.place(crash);
        if !project.fits() || project.is_at_risk() && crash.cause == Some(Cause::WorkspaceSearch) {
            self.show_plans();
        }
    }
}
