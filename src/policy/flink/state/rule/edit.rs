//! The creation of a job, and edits of its spec.

use super::{Stakes, Subject, advice, session_cluster, warning};
use crate::policy::core::facts::Need;
use crate::policy::flink::state::edit::Loss;

pub fn of_create(subject: &Subject<'_>) -> Stakes {
    let job = subject.object.at("spec.job");
    if !job.is_set()
        || job.get("upgradeMode").is_set()
        || !subject.job.takes_checkpoints()
        || subject.may_lose_state()
    {
        return Stakes::Nothing;
    }
    let what = format!(
        "{} takes checkpoints but has no job.upgradeMode. The default is stateless, so its next upgrade will discard them",
        subject.review.name
    );
    Stakes::Said(
        warning(what)
            .fix("To keep them, set job.upgradeMode to savepoint or last-state")
            .fix(advice::how_to_silence(&subject.job)),
    )
}

pub fn stakes(subject: &Subject<'_>) -> Result<Stakes, Need> {
    let (job, name) = (&subject.job, &subject.review.name);
    let prediction = job.edit(&subject.sent.spec);
    let what = format!("{name} {prediction}");
    if prediction.loss == Some(Loss::JobsNotRecovered)
        && let Some(stakes) = session_cluster::of_restart(subject, &what)?
    {
        return Ok(stakes);
    }
    Ok(
        match prediction
            .loss
            .filter(|loss| *loss != Loss::JobsNotRecovered)
        {
            Some(loss) if subject.is_protected() => Stakes::Refused(
                warning(format!(
                    "{name} is protected, and with this edit it {prediction}"
                ))
                .fix(advice::keep_in_edit(job, loss)),
                vec![
                    subject.how_to_lift_protection(),
                    "Then repeat the edit, and restore the annotation".into(),
                ],
            ),
            Some(loss) if subject.has_state_to_keep() => Stakes::Said(
                warning(what)
                    .fix(advice::keep_in_edit(job, loss))
                    .fix(advice::how_to_silence(job)),
            ),
            _ if subject.review.dry_run && prediction.effect.interrupts() => {
                Stakes::Said(warning(what))
            }
            _ if subject.is_protected() && job.unreadable().is_some() => {
                Stakes::Said(warning(what))
            }
            _ => Stakes::Nothing,
        },
    )
}
