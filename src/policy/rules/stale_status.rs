//! `stale-status`: a write with a current resourceVersion that puts an older status over a newer one.

use serde::Deserialize;

use super::RuleId;
use super::stale_version::LastWriters;
use crate::policy::decision::{Decision, SparedBy, override_command};
use crate::policy::difference::Differences;
use crate::policy::facts::{Facts, Need};
use crate::policy::leader::LeaderStatus;
use crate::policy::operators::{Guarded, StatusWrite, custom};
use crate::policy::rule::{Declaration, FailsClosed, Request, Rule, Ruling};
use crate::policy::values::{self, Patterns};
use crate::policy::webhook::{Phase, Subject, Webhook};

const RULE: RuleId = RuleId::StaleStatus;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct StaleStatus {
    pub operator_accounts: Patterns,
    pub refuse_operator_in_charge: bool,
    /// Names or patterns of the operators' Leases, looked for in the writer's namespace.
    pub leases: Patterns,
    #[serde(deserialize_with = "values::or_default")]
    pub resources: Vec<custom::Resource>,
}

impl Default for StaleStatus {
    fn default() -> Self {
        Self {
            operator_accounts: Patterns::new(&[
                "system:serviceaccount:*:*flink-operator*",
                "system:serviceaccount:*:*flink-kubernetes-operator*",
                "system:serviceaccount:*:*spark-operator*",
                "system:serviceaccount:*:*spark-kubernetes-operator*",
            ]),
            refuse_operator_in_charge: false,
            leases: Patterns::new(&[
                "flink-operator-lease",
                "spark-operator-lease",
                "spark-operator-lock",
                "*spark-operator*-controller-lock",
            ]),
            resources: Vec::new(),
        }
    }
}

impl Rule for StaleStatus {
    fn declaration(&self) -> &'static Declaration {
        &Declaration {
            id: RULE,
            webhooks: &[&Webhook {
                name: "stale-status",
                phase: Phase::Validating,
                operations: &["UPDATE"],
                subject: Subject::Statuses { filter },
            }],
            fails_closed: FailsClosed::WhenNamedOrByDefault,
        }
    }

    fn judge(&self, request: &Request<'_>, facts: &Facts) -> Result<Ruling, Need> {
        let review = request.review;
        let allow = |why| Ok(Decision::allow(RULE, why).into());
        let metadata = review.old_object.get("metadata");
        if metadata.get("deletionTimestamp").is_set() {
            return allow("the object is being deleted");
        }
        if !review.object.is_object() {
            return allow("the review holds no object to read");
        }
        let write = StatusWrite {
            stored: review.old_object.get("status"),
            sent: review.object.get("status"),
            stored_metadata: metadata,
            sent_metadata: review.object.get("metadata"),
            generation: metadata.get("generation").as_i64(),
            by_operator: request.by_operator,
        };
        let breaches = request
            .guarded
            .map(|guarded| guarded.breaches(&write))
            .unwrap_or_default();
        if breaches.is_empty() || write.stored.same_as(write.sent) {
            return allow("the status does not go back");
        }
        let acts = breaches
            .iter()
            .map(|breach| format!("{} ({})", breach.what, breach.invariant));
        let what = format!(
            "this write by {} {}.",
            review.writer(),
            Vec::from_iter(acts).join(", and ")
        );
        let with_evidence = |decision| Decision {
            event: Some("StaleStatus"),
            last_writer: LastWriters::of(review.old_object).status_manager(),
            differences: Differences::between(write.stored, write.sent).kept,
            overwrites_status: true,
            ..decision
        };
        if breaches.iter().all(|breach| breach.only_warns) {
            let what = format!(
                "{what} A healthy operator rarely does that. If it recurs, restart the operator."
            );
            return Ok(with_evidence(Decision::warn(RULE, &what)).into());
        }
        let (advice, spared_by) = match request.by_operator.then(|| facts.leader_status()).transpose()? {
            None => ("It looks like an old copy: read the object again, and write on top of its status.".to_owned(), None),
            Some(LeaderStatus::Deposed(why)) => (
                format!("That operator is no longer in charge: {why}. Delete its pod if it does not stop by itself."),
                None,
            ),
            Some(LeaderStatus::Active) => (
                "The operator's cached status is out of date. If it does not recover, restart the operator.".to_owned(),
                (!self.refuse_operator_in_charge).then_some(SparedBy::Operator),
            ),
        };
        let refusal = Decision {
            spared_by,
            ..Decision::refuse(RULE, &format!("{what} {advice}"))
        };
        let way_past = format!(
            "If it is intended, allow it first:\n  {}",
            override_command(RULE, review)
        );
        Ok(Ruling::objection(with_evidence(refusal), way_past))
    }
}

fn filter(guarded: Guarded<'_>) -> String {
    format!(
        "!has(oldObject.metadata.deletionTimestamp) && ({})",
        guarded.filter()
    )
}
