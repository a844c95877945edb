//! The findings for a Spark application that is wrong in ways that its state does not show.

use super::draft::{Draft, ROLES};
use super::kubeflow::edits::is_run;
use super::{apache, checks, kubeflow};
use crate::policy::core::diagnostic::{Diagnostic, Fix, Severity};
use crate::policy::core::facts::Need;
use crate::policy::core::text::first_few;
use crate::policy::guards::findings::pod::{Role, SetbackKind, fittings};
use crate::policy::guards::findings::workload::Phase;
use crate::policy::guards::findings::{Assessment, Evidence, Finding, later};
use crate::policy::guards::invalid_spec::drop_ignored;
use crate::policy::guards::not_running::{self, PATIENCE, cause};

pub const INVALID_SPEC: Finding = Finding {
    rule: "invalid-spec",
    kinds: checks::ALL,
    event: None,
    assess: |evidence| {
        let (workload, object) = (evidence.workload, evidence.whole());
        let mut problems = checks::problems(workload.profile.kind, object);
        drop_ignored(&mut problems, object);
        // Ended applications pile up, and a schedule has its runs' warnings.
        let is_over = workload.deleted_at.is_some() || workload.progress.state == "COMPLETED";
        problems.retain(|it| !is_over && (it.severity == Severity::Error || !is_run(object)));
        Ok(Assessment::of(problems))
    },
};

pub const NOT_RUNNING: Finding = Finding {
    kinds: &[kubeflow::kinds::APPLICATION, apache::kinds::APPLICATION],
    assess,
    ..not_running::FINDING
};

fn assess(evidence: &Evidence<'_>) -> Result<Assessment, Need> {
    if !evidence.workload.should_run() {
        return Ok(Assessment::default());
    }
    let mut found = not_running::assess(evidence, None)?.found;
    match unfitted_pod(evidence) {
        // The usual advice would be to correct tolerations that are right.
        Some(lack) if lack.severity == Severity::Error => found = vec![lack],
        None if found.is_empty() => found.extend(no_executor(evidence)),
        lack => found.extend(lack),
    }
    Ok(Assessment::of(found))
}

/// A role's newest pod that lacks what Kubeflow's pod webhook adds. It is an error if that pod fits no node.
fn unfitted_pod(evidence: &Evidence<'_>) -> Option<Diagnostic> {
    [Role::Leader, Role::Worker].into_iter().find_map(|role| {
        let pods = evidence.pods().iter().filter(|pod| pod.role == role && !pod.terminating);
        let pod = pods.max_by_key(|pod| pod.began_at)?;
        let draft = Draft::new(evidence.whole(), ROLES[role as usize]);
        let mut lacking = fittings(draft.at("ROLE.tolerations"), checks::added_by_webhook(&draft));
        lacking.retain(|it| !pod.fittings.contains(it));
        let unscheduled = pod.setback.as_ref().filter(|it| it.kind == SetbackKind::Unschedulable);
        let what = format!("Pod {} has lacked its spec's {}", pod.name, first_few(&lacking));
        (!lacking.is_empty()).then(|| {
            cause(evidence, unscheduled.is_some(), &what, pod.began_at, unscheduled.map_or("", |it| &it.message))
                .fix("The operator's pod webhook did not act. Check that it is on, answers, and selects this namespace")
                .fix("Then run the application again")
        })
    })
}

fn no_executor(evidence: &Evidence<'_>) -> Option<Diagnostic> {
    let (workload, draft) = (evidence.workload, Draft::new(evidence.whole(), ROLES[1]));
    let driver = evidence.pods().iter().find(|pod| pod.is_live_leader())?;
    let since = driver.changed_at.max(workload.since);
    let wanted = match draft.is("dynamicAllocation.enabled", "true") {
        true => draft.count("dynamicAllocation.minExecutors").unwrap_or(0),
        false => draft.count("executor.instances").unwrap_or(1),
    };
    let is_local = draft
        .get("master")
        .is_some_and(|it| it.value.starts_with("local"));
    // A driver may go on after it has stopped its executors.
    let states = draft.object.at("status.executorState").members();
    let has_some = states
        .values()
        .any(|state| state.0 == "RUNNING" || state.0 == "COMPLETED")
        || evidence
            .pods()
            .iter()
            .any(|pod| pod.role == Role::Worker && !pod.leaving);
    let is_due = workload.progress.phase == Phase::Running && later(since, PATIENCE) < evidence.now;
    (is_due && wanted > 0 && !is_local && !has_some).then(|| {
        let logs = evidence.command("kubectl logs", &driver.name);
        cause(
            evidence,
            false,
            "It has no executor, and its driver has run",
            since,
            "",
        )
        .fix(Fix::run(
            "The driver's log says why, often a quota or an invalid executor pod",
            logs,
        ))
    })
}
