//! Which writes of Kubeflow's specs weir sees, and what an edit does.

use super::kinds::{APPLICATION, GROUP, SCHEDULE};
use crate::policy::core::diagnostic::{Fix, ShellCommand};
use crate::policy::core::effect::{Effect, Prediction};
use crate::policy::core::webhook::{SPEC_IS_WRITTEN, Webhook};
use crate::policy::core::{facts::Facts, json::Node, kind::Kind, review::Review, rule::Request};
use crate::policy::guards::findings::workload::word;
use crate::policy::spark::known::{Outcome, SparkOperator, warning, webhook};

pub struct Kubeflow;

const ACCOUNTS: &str = "system:serviceaccount:";

impl SparkOperator for Kubeflow {
    const KINDS: &[&Kind] = &[APPLICATION, SCHEDULE];
    // A schedule's runs start while weir is down, whatever the operator's account is called.
    const WEBHOOK: &Webhook = &webhook(
        "kubeflow-spark",
        GROUP,
        const { &[APPLICATION.plural, SCHEDULE.plural] },
        || {
            format!(
                "oldObject == null && request.userInfo.username.startsWith('{ACCOUNTS}') ? !object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == '{SCHEDULE}') : {SPEC_IS_WRITTEN}"
            )
        },
    );

    fn is_routine(request: &Request<'_>) -> bool {
        let review = request.review;
        (request.by_operator || review.user.starts_with(ACCOUNTS))
            && !review.old_object.is_set()
            && is_run(review.object)
    }

    fn outcome(review: &Review<'_>, facts: &Facts, fields: &[String]) -> Outcome {
        match review.resource == SCHEDULE.plural {
            true => of_schedule(review, facts, fields),
            false => of_application(review, fields),
        }
    }
}

/// Whether a schedule made it.
pub fn is_run(application: Node<'_>) -> bool {
    let owners = application.at("metadata.ownerReferences").items();
    owners.iter().any(|owner| owner.0["kind"] == SCHEDULE.name)
}

/// Makes the operator work out a field of a schedule's status again.
pub fn clear(schedule: Node<'_>, field: &str) -> Fix {
    let command = ShellCommand::new("kubectl patch")
        .arg(SCHEDULE.short_name)
        .arg(word(schedule, "metadata.name"))
        .in_namespace(&word(schedule, "metadata.namespace"))
        .then(&format!(
            r#"--subresource=status --type=merge -p '{{"status":{{"{field}":null}}}}'"#
        ));
    Fix::run(
        format!("Once the spec is right, clear status.{field}"),
        command,
    )
}

fn of_schedule(review: &Review<'_>, facts: &Facts, fields: &[String]) -> Outcome {
    let (stored, name) = (review.old_object, review.name);
    let ignored = |effect, what: String, field| {
        let warning = warning("ignored-edit", format!("{name} {what}")).fix(clear(stored, field));
        (Prediction::new(effect, what), Some(warning))
    };
    let is_retimed = fields
        .iter()
        .any(|field| field == "schedule" || field == "timeZone");
    match stored.at("status.nextRun").as_time() {
        _ if word(stored, "status.scheduleState") == "FailedValidation" => ignored(
            Effect::None,
            "stays in FailedValidation, where the operator ignores every edit".into(),
            "scheduleState",
        ),
        Some(next) if is_retimed && next > facts.now => ignored(
            Effect::Deferred,
            format!("ignores its new schedule until its next run, at {next}"),
            "nextRun",
        ),
        None if is_retimed => (
            Prediction::new(Effect::Deferred, "changes after its next run"),
            None,
        ),
        _ => (
            Prediction::new(Effect::Deferred, "changes for later runs only"),
            None,
        ),
    }
}

fn of_application(review: &Review<'_>, fields: &[String]) -> Outcome {
    let [was_suspended, is_suspended] =
        [review.old_object, review.object].map(|it| it.at("spec.suspend").is_true());
    let only = |known: &[&str]| fields.iter().all(|field| known.contains(&&**field));
    let resubmits = !only(&["suspend", "timeToLiveSeconds"]);
    let state = word(review.old_object, "status.applicationState.state");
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
        "executor.priorityClassName",
        "executor.nodeSelector",
        "executor.tolerations",
        "executor.affinity",
        "executor.schedulerName",
    ];
    if only(&["timeToLiveSeconds"]) && !is_suspended {
        prediction
            .notes
            .push("An operator before 2.5.1 submits it again");
    } else if only(&placement) && state == "RUNNING" {
        prediction
            .notes
            .push("With the gate PartialRestart, only new executors change");
    }
    let runs_again = (state == "COMPLETED" && effect == Effect::RestartEmpty).then(|| {
        warning(
            "runs-again",
            format!("{} has completed, and this edit runs it again", review.name),
        )
    });
    (prediction, runs_again)
}
