//! `stale-status`: a write with a current resourceVersion that puts an older status over a newer one.

use super::*;
use crate::policy::core::{
    custom, remedies,
    values::{self, Patterns},
};

pub const ID: &str = "stale-status";
const EVENT: Option<&str> = Some("StaleStatus");

#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct StaleStatus {
    /// `None` for those of the operators' stock manifests, as with the Leases.
    pub operator_accounts: Option<Patterns>,
    pub refuse_operator_in_charge: bool,
    /// Names or patterns of the operators' Leases, looked for in the writer's namespace.
    pub leases: Option<Patterns>,
    #[serde(deserialize_with = "values::or_default")]
    pub resources: Vec<custom::Resource>,
}

pub const RULE: Rule = Rule {
    id: ID,
    webhooks: &[&Webhook::validating(
        ID,
        &["UPDATE"],
        Subject::Statuses(|guarded| {
            format!(
                "({}) && !has(oldObject.metadata.deletionTimestamp)",
                guarded.filter()
            )
        }),
    )],
    fails_closed: FailsClosed::WhenNamedOrByDefault,
    judge,
};

fn judge(request: &Request, facts: &Facts) -> Ruling {
    let review = request.review;
    if review.is_being_deleted() {
        return allow("the object is being deleted");
    }
    if !review.object.is_object() {
        return allow("the review holds no object to read");
    }
    let write = StatusWrite::new(review.old_object, review.object, request.by_operator);
    let breaches = request
        .guarded
        .map(|guarded| guarded.breaches(&write))
        .unwrap_or_default();
    if breaches.is_empty() || write.stored == write.sent {
        return allow("the status does not go back");
    }
    // The API server first tries a patch on its cached object, which may lack the latest edit or status. That
    // attempt cannot be stored, and is repeated on the real object, but its warning would reach the writer.
    if facts.proves(stale_version::IsOutdated::of(review))? {
        return allow("the API server will repeat this write on a later version of the object");
    }
    let mut acts = breaches
        .iter()
        .map(|breach| format!("{} ({})", breach.what, breach.invariant));
    let what = format!("this write by {} {}", review.writer(), acts.join(", and "));
    let with_evidence = |found: Diagnostic| Decision {
        event: EVENT,
        last_writer: Manager::last_of_status(review.old_object).map(Manager::shown),
        differences: Differences::between(write.stored, write.sent).kept,
        overwrites_status: true,
        ..found.into()
    };
    if breaches.iter().all(|breach| breach.only_warns) {
        let advice = "A healthy operator rarely does that. If it recurs, restart the operator";
        return decide(with_evidence(warning(what).fix(advice)));
    }
    let leader = request
        .by_operator
        .then(|| leader::status_of(review, facts));
    let (advice, spared_by) = match leader.transpose()? {
    None => ("It looks like an old copy: read the object again, and write on top of its status".to_owned(), None),
    Some(Lookup::Found(LeaderStatus::Deposed(why))) => (
        format!("That operator is no longer in charge: {why}. Delete its pod if it does not stop by itself"),
        None,
    ),
    Some(active) => (
match active {
    Lookup::Unknown(why) => format!("weir cannot tell whether that pod is still in charge: {why}. If this recurs, restart the operator"),
    _ => "The operator's cached status is out of date. If it does not recover, restart the operator".to_owned(),
},
        (!request.config.section::<StaleStatus>().refuse_operator_in_charge).then_some(SparedBy::Operator),
    ),
};
    let way_past = vec![remedies::override_first(
        request,
        review.old_object,
        "If it is intended",
        ID,
    )];
    decide(Decision {
        spared_by,
        refusal: Refusal {
            way_past,
            event: EVENT,
            ..Refusal::default()
        },
        ..with_evidence(error(what).fix(advice))
    })
}

/// An invariant whose breach is refused.
pub const fn never(
    id: &'static str,
    broken_by: fn(&StatusWrite) -> Option<String>,
    filter: fn() -> String,
) -> Invariant {
    Invariant {
        id,
        broken_by,
        filter,
        only_warns: false,
    }
}

pub fn blanks(write: &StatusWrite, path: &str) -> bool {
    write.sent.at(path).is_blank() && !write.stored.at(path).is_blank()
}

pub fn blanks_filter(path: &str) -> String {
    let (stored, sent) = Field::both_statuses(path);
    format!("!{} && {}", sent.is_filled(), stored.is_filled())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use weir_lab::fixtures::{FLINK_OPERATOR, application};

    use super::{stale_version::IsOutdated, *};
    use crate::policy::core::Verdict::{self, Allowed, Refused, Warned};
    use crate::policy::engine::judge::sample::{decide, deployed, merged, review};

    const STRICT: &str = "staleStatus: {refuseOperatorInCharge: true}";

    fn stored() -> Value {
        deployed(&merged(
            &application("data", "orders"),
            json!({"metadata": {"generation": 2}}),
        ))
    }

    fn judged(user: &str, stored: &Value, observed: u8, config: &str, facts: &Facts) -> Decision {
        let sent = merged(stored, json!({"status": {"observedGeneration": observed}}));
        let request = json!({"subResource": "status", "userInfo": {"username": user}});
        let review = merged(&review(stored, &sent), json!({"request": request}));
        let decision = decide(
            crate::policy::core::Phase::Validating,
            &review,
            config,
            facts,
        );
        assert_eq!(decision.rule, RULE.id);
        decision
    }

    #[test]
    fn the_verdict_on_an_older_status_depends_on_its_writer() {
        let deposed = LeaderStatus::Deposed("its pod is gone".into());
        let account = |name| format!("system:serviceaccount:operators:{name}");
        let by_operator = (Warned, Some(SparedBy::Operator));
        let cases: [(&str, _, _, (Verdict, _)); 9] = [
            ("ci", None, "", (Refused, None)),
            (
                "ci",
                None,
                "modes: {default: warn}",
                (Warned, Some(SparedBy::Mode)),
            ),
            (FLINK_OPERATOR, None, "", by_operator),
            (FLINK_OPERATOR, None, STRICT, (Refused, None)),
            (FLINK_OPERATOR, Some(deposed), "", (Refused, None)),
            (&account("sparkoperator"), None, "", by_operator),
            (&account("spark-operator-controller"), None, "", by_operator),
            (&account("spark"), None, "", (Refused, None)),
            (
                "ours",
                None,
                "staleStatus: {operatorAccounts: [ours]}",
                by_operator,
            ),
        ];
        for (user, leader_status, config, expected) in cases {
            let facts = Facts::default().with(
                leader::OperatorPod::default(),
                leader_status.unwrap_or_default(),
            );

            let decision = judged(user, &stored(), 1, config, &facts);

            assert_eq!(
                (decision.verdict, decision.spared_by),
                expected,
                "{user} {config}"
            );
            assert!(decision.message().contains("from 2 to 1 (S1)"));
            assert_eq!(decision.event, Some("StaleStatus"));
        }
    }

    #[test]
    fn an_attempt_on_an_outdated_cached_object_raises_no_alarm() {
        for (user, observed) in [(FLINK_OPERATOR, 3), (FLINK_OPERATOR, 1), ("ci", 1)] {
            let outcome = |is_outdated| {
                let facts = Facts::default().with(IsOutdated::default(), is_outdated);
                let decision = judged(user, &stored(), observed, STRICT, &facts);
                (decision.verdict, decision.event)
            };

            assert_eq!(outcome(true), (Allowed, None));
            assert_eq!(outcome(false), (Refused, Some("StaleStatus")));
        }
    }

    #[test]
    fn an_unchanged_status_and_any_write_to_a_terminating_object_pass() {
        let deleted = json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}});
        for (stored, observed) in [(stored(), 2), (merged(&stored(), deleted), 1)] {
            let decision = judged("ci", &stored, observed, "", &Facts::default());

            assert_eq!(decision.verdict, Allowed);
        }
    }
}
