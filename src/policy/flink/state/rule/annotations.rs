//! What there is to say of the annotations that a write gives weir.

use super::{Subject, warning};
use crate::policy::core::annotations::{PROTECT_STATE, SET_BY_PEOPLE};
use crate::policy::core::app::{App, Tool};
use crate::policy::core::diagnostic::Diagnostic;

pub fn remarks(subject: &Subject<'_>) -> Vec<Diagnostic> {
    [misspelt(subject), will_not_last(subject)]
        .into_iter()
        .flatten()
        .collect()
}

fn misspelt(subject: &Subject<'_>) -> Option<Diagnostic> {
    subject
        .sent
        .annotation(PROTECT_STATE)
        .filter(|_| subject.sent.protects_state.is_none())?;
    Some(warning(format!(
        "{PROTECT_STATE} is neither \"true\" nor \"false\", so it has no effect"
    )))
}

/// For `kubectl annotate` on an object that comes from Git.
fn will_not_last(subject: &Subject<'_>) -> Option<Diagnostic> {
    subject
        .review
        .field_manager()
        .filter(|manager| manager.starts_with("kubectl"))?;
    let key = SET_BY_PEOPLE
        .into_iter()
        .find(|key| subject.job.annotation(key) != subject.sent.annotation(key))?;
    let app = App::in_git(subject.object)?;
    let fate = match app.tool {
        Tool::FluxKustomization => "undoes this change at its next reconcile",
        Tool::ArgoCd => {
            "undoes this change at its next sync if the manifest sets that annotation, or with Replace=true"
        }
        Tool::FluxHelmRelease | Tool::Helm => {
            "undoes this change at its next upgrade if the chart sets that annotation"
        }
    };
    let what = format!(
        "{} manages {} ({app}), and {fate}",
        app.tool_name(),
        subject.job.name
    );
    Some(warning(what).fix(format!("Set {key} in its manifest in Git")))
}
