//! The findings for a Spark application that is wrong in ways that its state does not show.

use super::*;
use crate::policy::guards::invalid_spec::drop_ignored;

const MANY_FAILURES: usize = 3;

pub const INVALID_SPEC: Finding = Finding {
    rule: "invalid-spec",
    kinds: checks::ALL,
    event: None,
    assess: |evidence| {
        let object = evidence.whole();
        let mut problems = checks::problems(evidence.profile.kind, object);
        drop_ignored(&mut problems, object);
        // Ended applications pile up, and a schedule has its runs' warnings.
        let is_over = evidence.deleted_at.is_some() || evidence.progress.state == "COMPLETED";
        problems
            .retain(|it| !is_over && (it.severity == Severity::Error || !kubeflow::is_run(object)));
        report(problems)
    },
};

pub const NOT_RUNNING: Finding = Finding {
    kinds: &[kubeflow::kinds::APPLICATION, apache::kinds::APPLICATION],
    assess: |evidence| {
        let found = not_running::assess(evidence, None)?.found.pop();
        match unfitted_pod(evidence).filter(|_| evidence.should_run()) {
            // The usual advice would be to correct tolerations that are right.
            Some(lack) if lack.severity == Severity::Error => report([lack]),
            None => report(found.or_else(|| no_executor(evidence))),
            lack => report(found.into_iter().chain(lack)),
        }
    },
    ..not_running::FINDING
};

/// A role's newest pod that lacks what Kubeflow's pod webhook adds. It is an error if that pod fits no node.
fn unfitted_pod(evidence: &Evidence) -> Option<Diagnostic> {
    [Role::Leader, Role::Worker].into_iter().find_map(|role| {
        let pods = evidence.pods().iter().filter(|pod| pod.role == role && !pod.terminating);
        let pod = pods.max_by_key(|pod| pod.began_at)?;
        let draft = Draft::new(evidence.whole(), ROLES[role as usize]);
        let mut lacking = fittings(draft.at("ROLE.tolerations").node, checks::added_by_webhook(&draft));
        lacking.retain(|it| !pod.fittings.contains(it));
        let unscheduled = pod.setback.as_ref().filter(|it| it.kind == SetbackKind::Unschedulable);
        let what = format!("Pod {} has lacked its spec's {}", pod.name, text::first_few(&lacking));
        let found = evidence
            .cause(unscheduled.is_some(), &what, pod.began_at, unscheduled.map_or("", |it| &it.message))
            .fix("The operator's pod webhook did not act. Check that it is on, answers, and selects this namespace")
            .fix("Then run the application again");
        (!lacking.is_empty()).then_some(found)
    })
}

fn no_executor(evidence: &Evidence) -> Option<Diagnostic> {
    if evidence.progress.phase != Phase::Running || !evidence.should_run() {
        return None;
    }
    let (draft, driver) = (
        Draft::new(evidence.whole(), "executor"),
        evidence.live(Role::Leader).next(),
    );
    let states = evidence.whole().at("status.executorState").members();
    let count = |state: &str| states.values().filter(|it| **it == state).count();
    let say = |what: &str, since, advice| {
        let look = driver.map_or(evidence.on_it("kubectl describe"), |pod| {
            evidence.command("kubectl logs", &pod.name)
        });
        evidence
            .cause(false, what, since, "")
            .run(format!("The driver's log says why, often {advice}"), look)
    };
    // A dead executor's pod is deleted, and a status keeps only that it failed.
    if let Some(oldest) = evidence.live(Role::Worker).map(|pod| pod.changed_at).min() {
        let what = format!(
            "No executor has stayed up, and {} have failed",
            count("FAILED")
        );
        let keep_failing =
            count("FAILED") >= MANY_FAILURES && evidence.now < later(oldest, evidence.stable());
        return keep_failing.then(|| {
            say(
                &what,
                evidence.since,
                "a lack of spec.executor.memoryOverhead",
            )
        });
    }
    let since = driver?.changed_at.max(evidence.since);
    let wanted = match draft.is_on(DYNAMIC) {
        true => draft.count("dynamicAllocation.minExecutors").unwrap_or(0),
        false => draft.count("executor.instances").unwrap_or(1),
    };
    let is_local = draft
        .get("master")
        .is_some_and(|it| it.value.starts_with("local"));
    // A driver may go on after it has stopped its executors.
    let has_none = count("RUNNING") + count("COMPLETED") == 0;
    (later(since, PATIENCE) < evidence.now && wanted > 0 && !is_local && has_none).then(|| {
        say(
            "It has no executor, and its driver has run",
            since,
            "a quota or an invalid executor pod",
        )
    })
}
