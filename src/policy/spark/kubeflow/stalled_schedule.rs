//! `not-running` for a schedule that starts no runs, or only ones that fail.

use super::{edits::clear, kinds};
use crate::policy::core::diagnostic::{Diagnostic, Fix, Severity};
use crate::policy::core::{facts::Need, json::Node, text::shorten};
use crate::policy::guards::findings::workload::word;
use crate::policy::guards::findings::{Assessment, Evidence, Finding, check_the_operator, later};
use crate::policy::guards::not_running::{self, PATIENCE, cause};
use crate::policy::spark::checks::{LONGEST_NAME, has_policy};

pub const FINDING: Finding = Finding {
    kinds: &[kinds::SCHEDULE],
    assess: |evidence| {
        let schedule = evidence.whole();
        let mut found = not_running::assess(evidence, None)?.found;
        if let Some(last_step) = found.first_mut().and_then(|it| it.fixes.last_mut()) {
            *last_step = clear(schedule, "scheduleState");
        } else if !schedule.at("spec.suspend").is_true() && evidence.workload.deleted_at.is_none() {
            found.extend(overdue(evidence)?.or_else(|| failing(evidence)));
        }
        Ok(Assessment::of(found))
    },
    ..not_running::FINDING
};

fn overdue(evidence: &Evidence<'_>) -> Result<Option<Diagnostic>, Need> {
    let schedule = evidence.whole();
    let Some(due) = schedule
        .at("status.nextRun")
        .as_time()
        .filter(|due| later(*due, PATIENCE) < evidence.now)
    else {
        return Ok(None);
    };
    let what = "Its next run has been due";
    let say = |why| cause(evidence, true, what, due, why);
    let last = word(schedule, "status.lastRunName");
    let runs = match word(schedule, "spec.concurrencyPolicy") == "Forbid" && !last.is_empty() {
        true => evidence.select(
            kinds::GROUP,
            kinds::APPLICATION.plural,
            format!("metadata.name={last}"),
        )?,
        false => &[],
    };
    let has_ended = |run| {
        matches!(
            &*word(Node(run), "status.applicationState.state"),
            "COMPLETED" | "FAILED"
        )
    };
    Ok(Some(if !runs.iter().all(has_ended) {
        // A run may just be slow.
        let is_stuck = evidence.now.duration_since(due).as_hours() >= 24;
        cause(
            evidence,
            is_stuck,
            what,
            due,
            &format!("under Forbid it waits for {last}, which has not ended"),
        )
        .fix(explain(
            evidence,
            "If that run should have ended, see why not, and delete it",
            &last,
        ))
    } else if !has_policy(schedule) && !last.is_empty() {
        say("with this concurrencyPolicy, none starts while a past run exists")
            .fix("Set it to Allow, Forbid or Replace")
    } else if evidence.workload.name.len() > LONGEST_NAME {
        say("its name is too long for its runs").fix(format!(
            "Create it anew with a name of at most {LONGEST_NAME} characters"
        ))
    } else {
        check_the_operator(say(""))
    }))
}

/// Names end in their time. The newest success is kept however old it is, so after one it takes two failures.
fn failing(evidence: &Evidence<'_>) -> Option<Diagnostic> {
    let schedule = evidence.whole();
    let [failed, succeeded] = ["status.pastFailedRunNames", "status.pastSuccessfulRunNames"]
        .map(|it| schedule.at(it).strings());
    let (last, success) = (failed.iter().max()?, succeeded.iter().max());
    let failures = failed.iter().filter(|name| Some(*name) > success).count();
    let forgets_successes = schedule.at("spec.successfulRunHistoryLimit").as_i64() == Some(0);
    (failures > usize::from(success.is_some()) && !forgets_successes).then(|| {
        let what = format!(
            "Its recent runs have all failed. The last was {}",
            shorten(last, 253)
        );
        Diagnostic::new(FINDING.rule, Severity::Error, what).fix(explain(
            evidence,
            "For the cause",
            last,
        ))
    })
}

fn explain(evidence: &Evidence<'_>, text: &str, run: &str) -> Fix {
    Fix::run(
        text,
        evidence.command("weir explain", &format!("sparkapp.{}/{run}", kinds::GROUP)),
    )
}
