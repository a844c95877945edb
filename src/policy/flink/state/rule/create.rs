//! The creation of a job. After a delete it is a restart, from whatever its manifest says.

use super::{Stakes, Subject, advice};
use crate::policy::core::{Lookup, Need, RestorePoint, checkpoint_in, warning};
use crate::policy::flink::{
    UpgradeMode,
    state::{
        approval,
        way_back::{self, Memory, Remembered},
    },
};

pub fn stakes(subject: &Subject) -> Result<Stakes, Need> {
    let (job, name) = (&subject.job, &subject.review.name);
    if job.spec.job.is_none() || subject.may_lose_state() {
        return Ok(Stakes::Nothing);
    }
    let question = Remembered {
        kind: job.kind(),
        namespace: job.namespace.clone(),
        name: name.to_string(),
    };
    let again = match subject.facts.get(question)? {
        Lookup::Found(memory) if !job.blue_green_child => of_second_life(subject, memory),
        Lookup::Unknown(why) if subject.is_protected() => Some(Stakes::Remark(warning(format!(
            "cannot tell whether an earlier {name} left state that this one starts without: {why}"
        )))),
        _ => None,
    };
    let drops_state = job.spec.upgrade_mode() == Some(UpgradeMode::Stateless)
        && job.has_state()
        && !job.names_upgrade_mode;
    Ok(again.unwrap_or_else(|| match drops_state && !subject.is_protected() {
        true => Stakes::Remark(
            warning(format!("{name} takes checkpoints but has no job.upgradeMode, so an edit that restarts it would discard them, and will be refused"))
                .fix("To keep them, set job.upgradeMode to savepoint or last-state")
                .fix(advice::how_to_silence(job)),
        ),
        false => Stakes::Nothing,
    }))
}

/// `None` if it starts from the remembered point, or a later one.
fn of_second_life(
    subject: &Subject,
    Memory {
        point,
        is_of_delete,
    }: &Memory,
) -> Option<Stakes> {
    let (job, name) = (&subject.job, &subject.review.name);
    let initial = job
        .spec
        .job
        .as_ref()?
        .initial_savepoint_path
        .as_deref()
        .map(str::trim)
        .filter(|path| !path.is_empty());
    let path = initial.map(|path| RestorePoint::at(path).path);
    let (folder, number) = checkpoint_in(&point.path).unwrap_or((&point.path, 0));
    let in_folder = path
        .as_deref()
        .and_then(checkpoint_in)
        .filter(|(own, _)| *own == folder);
    if path.as_deref().is_some_and(|path| point.is_at(path))
        || in_folder.is_some_and(|(_, own)| own >= number)
    {
        return None;
    }
    // Savepoints' paths have no order, and a refusal here is an outage.
    let (start, is_proven) = match &path {
        None => ("with empty state", true),
        Some(path)
            if point
                .initial_path
                .as_deref()
                .is_some_and(|old| RestorePoint::at(old).is_at(path)) =>
        {
            (
                "from the initialSavepointPath that the deleted job began with",
                true,
            )
        }
        Some(_) if in_folder.is_some() => {
            ("from an older checkpoint than the deleted job's last", true)
        }
        Some(_) => (
            "from an initialSavepointPath that may be older than the deleted job's state",
            false,
        ),
    };
    let loss = warning(format!("{name} was deleted, and is created again {start}"));
    let is_restored = subject
        .object
        .at("metadata.labels")
        .members()
        .keys()
        .any(|label| label.starts_with("velero.io/"));
    if !(is_proven && *is_of_delete && subject.is_protected()) || is_restored {
        return Some(Stakes::Told(loss, Some(point.clone())));
    }
    let keep = format!(
        "It is protected by {}. To keep its state, set job.initialSavepointPath{}",
        subject.protector(),
        advice::in_git(job)
    );
    let token = approval::token_for_create(name, path.as_deref(), &point.path);
    Some(
        match subject.refuse_without(&token, loss, Some(point.clone())) {
            Stakes::Refused(loss, _, way_past) => Stakes::Refused(
                loss.fix(keep).fix(way_back::describe(job, point)),
                None,
                way_past,
            ),
            approved => approved,
        },
    )
}
