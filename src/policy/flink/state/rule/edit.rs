//! An edit of a spec.

use super::{Stakes, Subject, advice, session_cluster};
use crate::policy::core::{Diagnostic, Need, warning};
use crate::policy::flink::{
    UpgradeMode, Write,
    state::{
        approval::{nobody_wrote_stateless, token_for_edit},
        edit::{Effect, Loss, Prediction},
        way_back::past_obstacle,
    },
};

pub fn stakes(subject: &mut Subject, write: &Write) -> Result<Stakes, Need> {
    let new = &subject.sent.spec;
    let mut prediction = subject.job.edit(new);
    let stakes = if subject.job.is_session_cluster() {
        session_cluster::of_restart(subject, &prediction)?
    } else {
        if depends_on_job_manager(subject, &prediction) {
            subject.job.ask_job_manager(subject.facts)?;
            prediction = subject.job.edit(new);
        }
        of_restart(subject, &prediction).or_else(|| of_mode(subject))
    };
    write.effect.get_or_init(|| prediction.plain());
    let is_foretold = prediction.effect == Effect::Unknown
        || (subject.review.dry_run && prediction.effect.interrupts());
    Ok(match stakes {
        Some(Stakes::Noted(note, _)) if subject.review.dry_run => {
            Stakes::Remark(warning(note.what))
        }
        Some(stakes) => stakes,
        None if is_foretold => Stakes::Remark(forecast(subject, &prediction)),
        None => Stakes::Nothing,
    })
}

fn forecast(subject: &Subject, prediction: &Prediction) -> Diagnostic {
    let mut forecast = warning(format!("{} {prediction}", subject.review.name));
    forecast
        .fixes
        .extend(prediction.obstacle.map(|_| past_obstacle(&subject.job)));
    forecast
}

/// A plain upgrade by savepoint needs no answer, and so never waits for one.
fn depends_on_job_manager(subject: &Subject, prediction: &Prediction) -> bool {
    let by_savepoint = subject.sent.spec.upgrade_mode() == Some(UpgradeMode::Savepoint)
        && subject.job.job_state == "RUNNING"
        && matches!(
            prediction.effect,
            Effect::RestartWithState | Effect::SuspendWithState
        )
        && !prediction.fields.iter().any(|field| {
            field.contains("parallelism") || field.ends_with("replicas") || field.ends_with("Slots")
        });
    (prediction.effect.interrupts() && !by_savepoint)
        || becomes_stateless(subject)
        || newly_unattended(subject).is_some()
}

fn of_restart(subject: &Subject, prediction: &Prediction) -> Option<Stakes> {
    let job = &subject.job;
    let asks_to_keep = subject
        .sent
        .spec
        .upgrade_mode()
        .is_some_and(|mode| mode != UpgradeMode::Stateless);
    if job.holds_nothing() || !(asks_to_keep || subject.has_state()) {
        return None;
    }
    let Some(loss) = prediction.loss else {
        let (mut risk, point) = (forecast(subject, prediction), job.restore_point());
        // The restore point comes with the same command.
        risk.fixes
            .retain(|fix| fix.command.is_none() || point.is_none());
        return (prediction.effect == Effect::Unknown).then(|| subject.admit(risk, point));
    };
    let is_chosen = match loss {
        Loss::Redeploy => true,
        Loss::Rewind => false,
        _ => chose_stateless(subject),
    };
    Some(judge(subject, &prediction.to_string(), loss, is_chosen))
}

/// For an edit that loses nothing now, and lets the next restart do so.
fn of_mode(subject: &Subject) -> Option<Stakes> {
    let unattended = newly_unattended(subject).filter(|_| subject.has_state());
    if let Some(cause) = unattended {
        let what = format!(
            "is stateless under {cause}, which can restart it with empty state and no further write"
        );
        return Some(judge(
            subject,
            &what,
            Loss::StatelessMode,
            chose_stateless(subject),
        ));
    }
    let what = "becomes stateless, so its next restart starts it with empty state";
    if !becomes_stateless(subject) || subject.may_lose_state() {
        None
    } else if subject.is_protected() {
        Some(judge(subject, what, Loss::StatelessMode, true))
    } else {
        let loss = warning(format!("{} {what}", subject.review.name))
            .fix(advice::keep_in_edit(&subject.job, Loss::StatelessMode));
        subject
            .has_state()
            .then(|| Stakes::Told(loss.fix(advice::how_to_silence(&subject.job)), None))
    }
}

fn judge(subject: &Subject, what: &str, loss: Loss, is_chosen: bool) -> Stakes {
    let (job, name) = (&subject.job, &subject.review.name);
    let said = |what| warning(what).fix(advice::keep_in_edit(job, loss));
    let token = || token_for_edit(name, &job.spec, &subject.sent.spec);
    if subject.is_protected() {
        let what = format!(
            "{name} is protected by {}, and with this edit it {what}",
            subject.protector()
        );
        subject.refuse_without(&token(), said(what), job.restore_point())
    } else if subject.may_lose_state() || loss == Loss::Redeploy {
        subject.admit(warning(format!("{name} {what}")), job.restore_point())
    } else if is_chosen {
        subject.admit(
            said(format!("{name} {what}")).fix(advice::how_to_silence(job)),
            job.restore_point(),
        )
    } else {
        subject.refuse_without(
            &token(),
            said(format!("{name} {what}")),
            job.restore_point(),
        )
    }
}

/// When weir cannot tell who wrote it, it counts as chosen.
fn chose_stateless(subject: &Subject) -> bool {
    let sent = if subject.review.subresource.is_some() {
        subject.object
    } else {
        subject.review.object
    };
    subject.sent.spec.upgrade_mode() == Some(UpgradeMode::Stateless)
        && !nobody_wrote_stateless(subject.object, sent)
}

fn becomes_stateless(subject: &Subject) -> bool {
    let [was, is] = [&subject.job.spec, &subject.sent.spec]
        .map(|spec| spec.upgrade_mode() == Some(UpgradeMode::Stateless));
    is && !was && subject.job.deleted_at.is_none()
}

/// What can restart the job empty with no write, if nothing could before this one.
fn newly_unattended(subject: &Subject<'_>) -> Option<&'static str> {
    let [was, is] = [&subject.job.spec, &subject.sent.spec].map(|spec| {
        let is_exposed =
            spec.upgrade_mode() == Some(UpgradeMode::Stateless) && !spec.is_suspended();
        subject.job.restarts_by_itself(spec).filter(|_| is_exposed)
    });
    is.filter(|_| was.is_none() && subject.job.deleted_at.is_none())
}
