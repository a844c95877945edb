//! All that `weir explain` has found out.

use super::outlook::Outlook;
use crate::audit::Recent;
use crate::inspect::scan::{Report, Subject};
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::findings::Severity;
use crate::policy::findings::kind::WorkloadKind;
use crate::policy::findings::progress::Progress;

pub struct Explanation {
    pub(super) kind: WorkloadKind,
    pub(super) subject: Subject,
    pub(super) progress: Progress,
    pub(super) report: Report,
    /// Each with whether the operator will reject it. `None` for a kind whose spec weir does not check.
    pub(super) spec_problems: Option<Vec<Diagnostic>>,
    pub(super) recent: Recent,
    pub(super) outlook: Option<Outlook>,
}

impl Explanation {
    pub fn finds_fault(&self) -> bool {
        self.report.has(Severity::Warning) || self.spec_problems.iter().flatten().next().is_some()
    }
}
