//! `stale-version`: explains the 409 that a status write with an old resourceVersion gets, and spares an operator
//! that 409 where its write loses nothing.

use json_patch::{PatchOperation, ReplaceOperation, jsonptr::PointerBuf};
use k8s_openapi::api::core::v1::ObjectReference;

use super::*;

pub const ID: &str = "stale-version";
const UID: &str = "metadata.uid";
const VERSION: &str = "metadata.resourceVersion";

pub const RULE: Rule = Rule {
    id: ID,
    // The API server refuses an old resourceVersion before it calls any validating webhook.
    webhooks: &[&Webhook::mutating(
        ID,
        &["UPDATE"],
        Subject::Statuses(filter),
    )],
    fails_closed: FailsClosed::Never,
    judge,
};

fn judge(request: &Request, facts: &Facts) -> Ruling {
    let (Some(sent), Some(stored)) = (version(request.object), version(request.old_object)) else {
        return allow("the write has no resourceVersion to compare");
    };
    // A newer one is correct: the API server took the stored object from a cache that lags.
    if sent >= stored {
        return allow("the resourceVersion is current");
    }
    let is_enforced = request.spared_by(ID).is_none();
    decide(match harmless_write(request, facts)? {
        // Without weir there would have been no conflict, so a trial must not cause one.
        Some(what) if is_enforced || weir_caused_conflict(request) => {
            absorb(request, what, sent, stored)
        }
        // No mode can admit it: the API server refuses it next, without the detail.
        _ => explain(request, is_enforced, sent, stored),
    })
}

fn explain(review: &Review, refuses: bool, sent: u64, stored: u64) -> Decision {
    let object = review.old_object;
    let differences = Differences::between(object.get("status"), review.object.get("status"));
    let (last, of_status) = (
        Manager::last(Manager::all(object)),
        Manager::last_of_status(object),
    );
    let by = |it: Manager| format!("by {} at {}", it.shown(), it.time().unwrap_or_default());
    let mut writers = last.map_or(String::new(), |it| format!(", last written {}", by(it)));
    writers.extend(
        of_status
            .filter(|it| Some(*it) != last)
            .map(|it| format!(" (the status {})", by(it))),
    );
    let fields = match differences.count {
        0 => "The status that was sent is the stored one".to_owned(),
        count => format!("{} in the status", text::counted(count, "difference")),
    };
    let what = format!(
        "the write is based on resourceVersion {sent}, but {stored} is stored{writers}. {fields}"
    );
    let conflict = Diagnostic {
        details: differences.listed(),
        ..error_if(refuses, what).fix("Read the object again, and retry on top of it")
    };
    Decision {
        last_writer: last.map(Manager::shown),
        differences: differences.kept,
        ..conflict.into()
    }
}

/// Compares as text, because `int()` errors on what is not a number.
fn filter(_: Guarded) -> String {
    let (sent, stored) = (Field::sent(VERSION), Field::stored(VERSION));
    let older = format!(
        "size({sent}) < size({stored}) || (size({sent}) == size({stored}) && {sent} < {stored})"
    );
    // A correct write ends at the first test. That errors on a missing version, but `&&` is false if any side is.
    format!("{sent} != {stored} && has({sent}) && has({stored}) && ({older})")
}

fn version(object: Node) -> Option<u64> {
    object
        .at(VERSION)
        .as_str()
        .filter(|text| text.starts_with(|first| matches!(first, '1'..='9')))?
        .parse()
        .ok()
}

/// Asks whether a later version than a review's `oldObject` is stored.
#[derive(Default)]
pub struct IsOutdated {
    pub object: ObjectReference,
    pub resource: String,
    version: Option<u64>,
}
question!(IsOutdated => bool, |_it| "whether the review shows the object as it is stored");

impl IsOutdated {
    pub fn of(review: &Review) -> Self {
        Self {
            object: review.reference(),
            resource: review.resource.to_string(),
            version: version(review.old_object),
        }
    }

    pub fn given(&self, stored: Node) -> bool {
        stored.at(UID).as_string() == self.object.uid
            && self.version.is_some()
            && version(stored) > self.version
    }
}

/// Says what the write is, if it is the operator's own and storing it loses nothing.
fn harmless_write(request: &Request<'_>, facts: &Facts) -> Result<Option<&'static str>, Need> {
    let review = request.review;
    let Some(Guarded::BuiltIn(guard)) = request.guarded else {
        return Ok(None);
    };
    if !request.by_operator || request.by_foreign_operator {
        return Ok(None);
    }
    let write = StatusWrite::new(review.old_object, review.object, true);
    let uid = review.object.at(UID);
    let same_object = uid == review.old_object.at(UID);
    if write.stored == write.sent {
        let absorbs = guard.absorbs_repeats && (same_object || uid.is_blank());
        return Ok(absorbs.then_some("repeat of the stored status"));
    }
    let appends = same_object
        && guard.only_appends.is_some_and(|appends| appends(&write))
        && guard.breaches(&write).is_empty()
        && !matches!(
            leader::status_of(review, facts)?,
            Lookup::Found(LeaderStatus::Deposed(_))
        );
    Ok(appends.then_some("addition to the stored history"))
}

/// An operator sends the whole object as it read it. Since then, only annotations that weir writes have changed.
fn weir_caused_conflict(review: &Review) -> bool {
    let [sent, stored] = [review.object, review.old_object].map(|object| object.get("metadata"));
    let changed = sent
        .get("annotations")
        .unequal(stored.get("annotations"))
        .map(|it| it.0)
        .collect_vec();
    !changed.is_empty()
        && changed
            .iter()
            .all(|key| annotations::WRITTEN_BY_WEIR.contains(key))
        && ["generation", "labels"]
            .iter()
            .all(|field| sent.get(field) == stored.get(field))
}

/// Gives the write the stored metadata, and with it the current resourceVersion.
fn absorb(review: &Review, what: &str, sent: u64, stored: u64) -> Decision {
    // Replacing only the resourceVersion would drop other writers' entries from `managedFields`.
    let metadata = ReplaceOperation {
        path: PointerBuf::from_tokens(["metadata"]),
        value: review.old_object.get("metadata").to_value(),
    };
    let message = format!(
        "absorbed the operator's {what}, sent with resourceVersion {sent} instead of {stored}"
    );
    Decision::from(note(message)).with_patch(vec![PatchOperation::Replace(metadata)])
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use weir_lab::fixtures::{FLINK_OPERATOR, application};

    use super::*;
    use crate::policy::core::Verdict;
    use crate::policy::core::Verdict::{Allowed, Patched, Refused, Warned};
    use crate::policy::engine::judge::sample::{decide, deployed, merged, review};

    const WARN: &str = "modes: {default: warn}";
    const SPARK_OPERATOR: &str = "system:serviceaccount:spark:spark-operator";
    const FLINK: [&str; 2] = ["flink.apache.org", "flinkdeployments"];
    const APACHE: [&str; 2] = ["spark.apache.org", "sparkapplications"];
    const KUBEFLOW: [&str; 2] = ["sparkoperator.k8s.io", "sparkapplications"];

    fn at_version(object: &Value, version: &str) -> Value {
        let metadata = json!({"uid": "one", "generation": 1, "resourceVersion": version});
        merged(object, json!({"metadata": metadata}))
    }

    fn verdict(
        [group, resource]: [&str; 2],
        user: &str,
        [stored, sent]: [&Value; 2],
        config: &str,
        facts: &Facts,
    ) -> Verdict {
        let request = json!({
            "resource": {"group": group, "resource": resource},
            "subResource": "status",
            "userInfo": {"username": user},
        });
        let review = merged(&review(stored, sent), json!({"request": request}));
        let decision = decide(crate::policy::core::Phase::Mutating, &review, config, facts);
        assert_eq!(decision.rule, RULE.id);
        if decision.verdict == Patched {
            let mut patched = sent.clone();
            json_patch::patch(&mut patched, &decision.patch).unwrap();
            assert_eq!(patched["metadata"], stored["metadata"]);
            assert_eq!(patched["status"], sent["status"]);
        }
        decision.verdict
    }

    #[test]
    fn only_an_older_version_conflicts() {
        let flink = deployed(&application("data", "orders"));
        for (sent, expected) in [
            ("99", Refused),
            ("100", Allowed),
            ("101", Allowed),
            ("", Allowed),
            ("0", Allowed),
            ("abc", Allowed),
        ] {
            let objects = [&at_version(&flink, "100"), &at_version(&flink, sent)];

            assert_eq!(
                verdict(FLINK, "ci", objects, "", &Facts::default()),
                expected,
                "{sent}"
            );
        }
    }

    #[test]
    fn a_repeat_is_absorbed_for_its_own_operator_and_in_warn_mode_only_after_weirs_annotation() {
        let sent = at_version(&deployed(&application("data", "orders")), "1");
        let annotated = |annotations| json!({"metadata": {"annotations": annotations}});
        let by_weir = annotated(json!({annotations::CRASH_LOOP: "OOMKilled"}));
        let and_weir = |change| merged(&by_weir, change);
        for (user, change, config, expected) in [
            (FLINK_OPERATOR, annotated(json!({"team": "a"})), "", Patched),
            ("ci", by_weir.clone(), "", Refused),
            (SPARK_OPERATOR, by_weir.clone(), "", Refused),
            (
                FLINK_OPERATOR,
                json!({"metadata": {"uid": "two"}}),
                "",
                Refused,
            ),
            (
                FLINK_OPERATOR,
                json!({"status": {"error": "x"}}),
                "",
                Refused,
            ),
            (FLINK_OPERATOR, by_weir.clone(), WARN, Patched),
            ("ci", by_weir.clone(), WARN, Warned),
            (FLINK_OPERATOR, json!({}), WARN, Warned),
            (
                FLINK_OPERATOR,
                annotated(json!({annotations::OVERRIDE: "crash-loop"})),
                WARN,
                Warned,
            ),
            (
                FLINK_OPERATOR,
                and_weir(annotated(json!({"team": "a"}))),
                WARN,
                Warned,
            ),
            (
                FLINK_OPERATOR,
                and_weir(json!({"metadata": {"labels": {"a": "b"}}})),
                WARN,
                Warned,
            ),
            (
                FLINK_OPERATOR,
                and_weir(json!({"metadata": {"generation": 2}})),
                WARN,
                Warned,
            ),
            (
                FLINK_OPERATOR,
                and_weir(json!({"status": {"error": "x"}})),
                WARN,
                Warned,
            ),
        ] {
            let stored = merged(&at_version(&sent, "2"), change.clone());

            assert_eq!(
                verdict(FLINK, user, [&stored, &sent], config, &Facts::default()),
                expected,
                "{user} after {change} under {config:?}"
            );
        }
    }

    fn spark(version: &str, keys: &[u8]) -> Value {
        let mut status = json!({});
        for key in keys {
            let time = format!("2026-01-01T00:00:0{key}Z");
            status["currentState"] =
                json!({"currentStateSummary": "Running", "lastTransitionTime": time});
            status["stateTransitionHistory"][key.to_string()] = status["currentState"].clone();
        }
        at_version(&json!({"status": status}), version)
    }

    #[test]
    fn only_the_active_apache_operators_addition_to_the_history_is_let_through() {
        let (stored, longer) = (spark("9", &[0, 1]), spark("8", &[0, 1, 2]));
        let with_uid = |uid| merged(&longer, json!({"metadata": {"uid": uid}}));
        let own_account = "staleStatus: {operatorAccounts: [ours]}";
        for (resource, user, sent, config, expected) in [
            (APACHE, SPARK_OPERATOR, longer.clone(), "", Patched),
            (APACHE, "ours", longer.clone(), own_account, Patched),
            (APACHE, SPARK_OPERATOR, spark("8", &[0, 1]), "", Patched),
            (APACHE, SPARK_OPERATOR, longer.clone(), WARN, Warned),
            (APACHE, "ci", longer.clone(), "", Refused),
            (APACHE, FLINK_OPERATOR, longer.clone(), "", Refused),
            (APACHE, SPARK_OPERATOR, spark("8", &[2, 3, 4]), "", Refused),
            (APACHE, SPARK_OPERATOR, spark("8", &[0]), "", Refused),
            // Its current state is not the newest entry.
            (APACHE, SPARK_OPERATOR, spark("8", &[0, 2, 1]), "", Refused),
            (APACHE, SPARK_OPERATOR, with_uid(json!("two")), "", Refused),
            (APACHE, SPARK_OPERATOR, with_uid(Value::Null), "", Refused),
            (KUBEFLOW, SPARK_OPERATOR, longer.clone(), "", Refused),
            (KUBEFLOW, SPARK_OPERATOR, spark("8", &[0, 1]), "", Refused),
        ] {
            assert_eq!(
                verdict(resource, user, [&stored, &sent], config, &Facts::default()),
                expected,
                "{user} sends {sent} to {resource:?} under {config:?}"
            );
        }
        let deposed = Facts::default().with(
            leader::OperatorPod::default(),
            LeaderStatus::Deposed("its pod is gone".into()),
        );
        assert_eq!(
            verdict(APACHE, SPARK_OPERATOR, [&stored, &longer], "", &deposed),
            Refused
        );
    }
}
