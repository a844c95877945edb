//! What there is to say of a write's annotations and paths, apart from any loss.

use super::{Subject, advice};
use crate::policy::core::{
    Diagnostic, Tool,
    annotations::{PROTECT_STATE, SET_BY_PEOPLE},
    warning,
};
use crate::policy::flink::{UpgradeMode, Version, state::edit::Loss};

pub fn remarks(subject: &Subject) -> Vec<Diagnostic> {
    [
        misspelt(subject),
        will_not_last(subject),
        protects_stateless(subject),
        ignored_path(subject),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn misspelt(subject: &Subject) -> Option<Diagnostic> {
    subject
        .sent
        .annotation(PROTECT_STATE)
        .filter(|_| subject.sent.protects_state.is_none())?;
    Some(warning(format!(
        "{PROTECT_STATE} is neither \"true\" nor \"false\", so it has no effect"
    )))
}

fn protects_stateless(subject: &Subject) -> Option<Diagnostic> {
    let (sent, is_create) = (subject.sent, subject.review.operation == "CREATE");
    let is_protected = subject.protects(sent);
    let is_news = is_protected && (is_create || !subject.is_protected());
    (is_news && sent.spec.upgrade_mode() == Some(UpgradeMode::Stateless)).then(|| {
        warning(format!("{} is protected, but its upgradeMode is stateless, so every edit that restarts it will be refused", sent.name))
            .fix(advice::keep_in_edit(&subject.job, Loss::StatelessMode))
    })
}

fn ignored_path(subject: &Subject) -> Option<Diagnostic> {
    let job = &subject.job;
    let (stored, sent, deployed) = (
        job.spec.job.as_ref()?,
        subject.sent.spec.job.as_ref()?,
        job.last_reconciled.known()?.job.as_ref()?,
    );
    let is_new = sent
        .initial_savepoint_path
        .as_ref()
        .is_some_and(|path| !path.trim().is_empty())
        && sent.initial_savepoint_path != stored.initial_savepoint_path;
    let has_no_nonce = job.defaults.release < Version(1, 8);
    let is_ignored = has_no_nonce
        || sent
            .savepoint_redeploy_nonce
            .is_none_or(|nonce| Some(nonce) == deployed.savepoint_redeploy_nonce);
    let fix = match has_no_nonce {
        true => {
            "This operator can start it from that path only if you delete it and create it again"
        }
        false => {
            "To start from that path, set it and a higher job.savepointRedeployNonce in one write"
        }
    };
    (is_new && is_ignored).then(|| {
        warning(format!(
            "the operator ignores the new job.initialSavepointPath of {}, which has been deployed",
            job.name
        ))
        .fix(fix)
    })
}

/// For `kubectl annotate` on an object that comes from Git.
fn will_not_last(subject: &Subject) -> Option<Diagnostic> {
    subject
        .review
        .field_manager()
        .filter(|manager| manager.starts_with("kubectl"))?;
    let key = SET_BY_PEOPLE
        .into_iter()
        .find(|key| subject.job.annotation(key) != subject.sent.annotation(key))?;
    let app = subject.job.git.as_ref()?;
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
