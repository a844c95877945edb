//! Apache's operator, as the rules for any operator see it.

use super::kinds::{APPLICATION, CLUSTER, GROUP};
use crate::policy::core::effect::{Effect, Prediction};
use crate::policy::core::facts::{Facts, Need};
use crate::policy::core::operator::{Edit, Examination, KnownOperator, ListedCheck, Specs};
use crate::policy::core::review::Review;
use crate::policy::core::rule::Request;
use crate::policy::core::webhook::{Phase, SPEC_IS_WRITTEN, Subject, Webhook};
use crate::policy::guards::findings::workload::word;
use crate::policy::spark::checks;
use crate::policy::spark::edit::{self, Outcome, warning};

pub struct Apache;

const SPECS: Specs = Specs {
    webhook: &Webhook {
        name: "specs",
        phase: Phase::Validating,
        operations: &["CREATE", "UPDATE"],
        subject: Subject::Resources {
            operator: "apache-spark",
            group: GROUP,
            resources: &[APPLICATION.plural, CLUSTER.plural],
            filter: Some(|| SPEC_IS_WRITTEN.into()),
        },
    },
    defaults: &[],
    suspension: ("", "suspend", "true"),
};

impl KnownOperator for Apache {
    fn group(&self) -> &'static str {
        GROUP
    }

    fn specs(&self) -> Option<&'static Specs> {
        Some(&SPECS)
    }

    fn checks(&self) -> Vec<ListedCheck> {
        checks::listed(&[APPLICATION])
    }

    fn examine(&self, request: &Request<'_>, _: &Facts) -> Result<Examination, Need> {
        // It writes out its defaults when it adds a finalizer.
        if request.by_operator {
            return Ok(Examination::default());
        }
        Ok(edit::examine(request, &[APPLICATION], |fields| {
            outcome(request.review, fields)
        }))
    }

    fn predict(&self, request: &Request<'_>, _: &Facts) -> Result<Option<Edit>, Need> {
        let edit = edit::predict(request, |fields| outcome(request.review, fields));
        Ok(edit.filter(|_| !request.by_operator).map(|(edit, _)| edit))
    }
}

fn outcome(review: &Review<'_>, fields: Vec<String>) -> Outcome {
    let state = word(review.old_object, "status.currentState.currentStateSummary");
    let has_ended = state == "ResourceReleased" || state == "TerminatedWithoutReleaseResources";
    let is_read = fields
        .iter()
        .all(|field| field.starts_with("applicationTolerations"));
    let is_waiting = matches!(&*state, "Submitted" | "ScheduledToRestart" | "Suspended");
    let (effect, summary) = match () {
        _ if is_read => (Effect::None, "takes the edit with no restart"),
        _ if is_waiting => (Effect::Deferred, "takes the edit when it starts"),
        _ if has_ended || review.resource == CLUSTER.plural => (Effect::None, "ignores this edit"),
        _ => (Effect::Deferred, "ignores this edit until it restarts"),
    };
    let prediction = Prediction {
        fields,
        ..Prediction::new(effect, summary)
    };
    let warning = (!is_read && !is_waiting && !state.is_empty()).then(|| {
        warning("ignored-edit", format!("{} {prediction}", review.name))
            .fix("For it to have an effect now, delete the object and create it anew, which stops what runs")
    });
    (prediction, warning)
}
