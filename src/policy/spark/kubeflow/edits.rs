//! Which writes of Kubeflow's specs weir sees, and what an edit does.

use super::{kinds::*, *};

const ACCOUNTS: &str = "system:serviceaccount:";

pub const OPERATOR: SparkOperator = SparkOperator {
    kinds: &[APPLICATION, SCHEDULE],
    status: &status::GUARD,
    is_routine: |request| {
        (request.by_operator || request.user.starts_with(ACCOUNTS))
            && !request.old_object.is_set()
            && is_run(request.object)
    },
    outcome: |review, facts, fields| match review.resource == SCHEDULE.plural {
        true => of_schedule(review, facts, fields),
        false => of_application(review, fields),
    },
};

/// A schedule's runs start while weir is down, whatever the operator's account is called.
pub const SPEC_WRITES: Webhook = spec_writes(&status::GUARD, || {
    format!(
        "oldObject == null && request.userInfo.username.startsWith('{ACCOUNTS}') ? !object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == '{SCHEDULE}') : {SPEC_IS_WRITTEN}"
    )
});

/// Whether a schedule made it.
pub fn is_run(application: Node) -> bool {
    application
        .at("metadata.ownerReferences")
        .items()
        .any(|owner| owner.get("kind") == SCHEDULE.name)
}

/// Makes the operator work out a field of a schedule's status again.
pub fn clear(schedule: Node, field: &str) -> Fix {
    let command = ShellCommand::new("kubectl patch")
        .arg(SCHEDULE.short_name)
        .arg(schedule.text("metadata.name"))
        .in_namespace(schedule.text("metadata.namespace"))
        .then(&format!(
            r#"--subresource=status --type=merge -p '{{"status":{{"{field}":null}}}}'"#
        ));
    Fix::run(
        format!("Once the spec is right, clear status.{field}"),
        command,
    )
}

fn of_schedule(review: &Review, facts: &Facts, fields: &[String]) -> Outcome {
    let stored = review.old_object;
    let is_retimed = fields.iter().any(|it| it == "schedule" || it == "timeZone");
    let (effect, summary, stale_field) = match stored.time("status.nextRun") {
        _ if stored.text("status.scheduleState") == "FailedValidation" => (
            Effect::None,
            "stays in FailedValidation, where the operator ignores every edit",
            Some("scheduleState"),
        ),
        Some(next) if is_retimed && next > facts.now => (
            Effect::Deferred,
            &*format!("ignores its new schedule until its next run, at {next}"),
            Some("nextRun"),
        ),
        None if is_retimed => (Effect::Deferred, "changes after its next run", None),
        _ => (Effect::Deferred, "changes for later runs only", None),
    };
    let told =
        stale_field.map(|field| tell("ignored-edit", review, summary).fix(clear(stored, field)));
    (Prediction::new(effect, summary), told)
}

fn of_application(review: &Review, fields: &[String]) -> Outcome {
    let [was_suspended, is_suspended] = review.specs().map(|it| it.get("suspend").is_true());
    let only = |known: &[&str]| fields.iter().all(|field| known.contains(&&**field));
    let resubmits = !only(&["suspend", "timeToLiveSeconds"]);
    let state = review.old_object.text("status.applicationState.state");
    let has_ended = state == "COMPLETED" || state == "FAILED";
    let (effect, summary) = match (was_suspended, is_suspended) {
        _ if has_ended && !resubmits => (Effect::None, "does not run again"),
        (false, true) if !has_ended => (Effect::SuspendEmpty, "stops, and loses its progress"),
        (_, true) => (Effect::Deferred, "stays suspended"),
        _ if has_ended => (Effect::RestartEmpty, "runs again from the beginning"),
        (true, false) => (Effect::RestartEmpty, "resumes from the beginning"),
        _ if resubmits => (Effect::RestartEmpty, "restarts from the beginning"),
        _ => (Effect::None, "keeps running"),
    };
    let mut prediction = Prediction::new(effect, summary);
    let placement = [
        "priorityClassName",
        "nodeSelector",
        "tolerations",
        "affinity",
        "schedulerName",
    ];
    let places = |field: &String| {
        field
            .strip_prefix("executor.")
            .is_some_and(|it| placement.contains(&it))
    };
    if only(&["timeToLiveSeconds"]) && !is_suspended {
        prediction
            .notes
            .push("An operator before 2.5.1 submits it again");
    } else if fields.iter().all(places) && state == "RUNNING" {
        prediction
            .notes
            .push("With the gate PartialRestart, only new executors change");
    }
    let runs_again = state == "COMPLETED" && effect == Effect::RestartEmpty;
    (
        prediction,
        runs_again.then(|| {
            tell(
                "runs-again",
                review,
                "has completed, and this edit runs it again",
            )
        }),
    )
}
