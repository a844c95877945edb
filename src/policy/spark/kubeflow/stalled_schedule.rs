//! `not-running` for a schedule that starts no runs, or only ones that fail.

use super::*;
use checks::{LONGEST_NAME, has_policy};

pub const FINDING: Finding = Finding {
    kinds: &[kinds::SCHEDULE],
    assess: |evidence| {
        let (schedule, mut found) = (evidence.whole(), not_running::assess(evidence, None)?.found);
        if let Some(last_step) = found.first_mut().and_then(|it| it.fixes.last_mut()) {
            *last_step = edits::clear(schedule, "scheduleState");
        } else if !schedule.at("spec.suspend").is_true() && evidence.deleted_at.is_none() {
            found.extend(match schedule.time("status.nextRun") {
                Some(due) if later(due, PATIENCE) < evidence.now => Some(overdue(evidence, due)?),
                _ => failing(evidence),
            });
        }
        report(found)
    },
    ..not_running::FINDING
};

fn overdue(evidence: &Evidence, due: Timestamp) -> Result<Diagnostic, Need> {
    let (schedule, what) = (evidence.whole(), "Its next run has been due");
    let say = |why| evidence.cause(true, what, due, why);
    let last = schedule.text("status.lastRunName");
    let has_ended = |run: &Json| {
        matches!(
            run.node().text("status.applicationState.state"),
            "COMPLETED" | "FAILED"
        )
    };
    let waits = schedule.text("spec.concurrencyPolicy") == "Forbid"
        && !last.is_empty()
        && !evidence
            .select(
                GROUP,
                kinds::APPLICATION.plural,
                format!("metadata.name={last}"),
            )?
            .iter()
            .all(has_ended);
    Ok(if waits {
        // A run may just be slow.
        let is_stuck = evidence.now.duration_since(due).as_hours() >= 24;
        evidence
            .cause(
                is_stuck,
                what,
                due,
                &format!("under Forbid it waits for {last}, which has not ended"),
            )
            .fix(explain(
                evidence,
                "If that run should have ended, see why not, and delete it",
                last,
            ))
    } else if !has_policy(schedule) && !last.is_empty() {
        say("with this concurrencyPolicy, none starts while a past run exists")
            .fix("Set it to Allow, Forbid or Replace")
    } else if evidence.name.len() > LONGEST_NAME {
        say("its name is too long for its runs").fix(format!(
            "Create it anew with a name of at most {LONGEST_NAME} characters"
        ))
    } else {
        check_the_operator(say(""))
    })
}

/// Names end in their time. The newest success is kept however old it is, so after one it takes two failures.
fn failing(evidence: &Evidence) -> Option<Diagnostic> {
    let schedule = evidence.whole();
    let [failed, succeeded] = ["status.pastFailedRunNames", "status.pastSuccessfulRunNames"]
        .map(|it| schedule.at(it).strings());
    let (last, success) = (failed.iter().max()?, succeeded.iter().max());
    let failures = failed.iter().filter(|name| Some(*name) > success).count();
    let found = error(format!(
        "Its recent runs have all failed. The last was {}",
        text::shorten(last, 253)
    ));
    (failures > usize::from(success.is_some())
        && schedule.at("spec.successfulRunHistoryLimit").as_i64() != Some(0))
    .then(|| found.fix(explain(evidence, "For the cause", last)))
}

fn explain(evidence: &Evidence, text: &str, run: &str) -> Fix {
    Fix::run(
        text,
        evidence.command("weir explain", &format!("sparkapp.{GROUP}/{run}")),
    )
}
