//! `terminating-cluster`: a new session job would hold the finalizer of a cluster that is being deleted.

use super::deletion::{self, Switches};
use crate::policy::core::{
    Decision, Facts, FailsClosed, Fix, Lookup, Refusal, Request, Rule, Ruling, StatusCode, allow,
    decide, error, warning,
};
use crate::policy::flink::{self, Write, known::SPEC_WRITES};

pub const RULE: Rule = Rule {
    id: "terminating-cluster",
    webhooks: &[&SPEC_WRITES],
    fails_closed: FailsClosed::Never,
    judge,
};

fn judge(request: &Request, facts: &Facts) -> Ruling {
    if request.operation != "CREATE" || request.resource != flink::SESSION_JOBS {
        return Ok(None);
    }
    let job = &Write::of(request).sent;
    let cluster = match job.session_cluster(facts)? {
        Lookup::Found(cluster) => cluster,
        Lookup::Missing => return allow("its cluster does not exist yet"),
        Lookup::Unknown(why) => {
            return decide(warning(format!(
                "cannot tell whether session cluster {} is being deleted: {why}",
                job.cluster
            )));
        }
    };
    if cluster.deleted_at.is_none() {
        return allow("its cluster is not being deleted");
    }
    if !cluster.waits_for_jobs() || !Switches::of(&cluster, request.config.section()).session_jobs {
        return allow("its cluster is being deleted, but the operator waits for no job there");
    }
    let what = format!(
        "session cluster {}/{} is being deleted, and a new job would hold up that delete",
        job.namespace, job.cluster
    );
    let way_past = vec![Fix::run(
        "If its delete is stuck, release it with",
        deletion::drain_command(&cluster),
    )];
    decide(Decision {
        refusal: Refusal {
            way_past,
            event: None,
            code: StatusCode::Conflict,
        },
        ..error(what)
            .fix("Name another cluster, or wait until this one is gone and create it again")
            .into()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use weir_lab::fixtures::{session_cluster, session_job};

    use super::*;
    use crate::policy::core::Verdict::{self, Allowed, Refused, Warned};
    use crate::policy::core::webhook::Phase;
    use crate::policy::engine::judge::sample::{decide, deployed, merged, review};

    fn verdict(cluster: Lookup<Value>, version: &str) -> Verdict {
        let review = merged(
            &review(&Value::Null, &session_job("data", "orders", "etl")),
            json!({"request": {"resource": {"resource": flink::SESSION_JOBS}}}),
        );
        let mut facts = Facts::default();
        let named = flink::model::write::Named {
            kind: flink::kinds::DEPLOYMENT,
            namespace: "data".into(),
            name: "etl".into(),
        };
        facts.answer(&named, cluster.map(Into::into));
        let config = format!(
            "{{modes: {{default: off, terminating-cluster: enforce}}, flinkOperator: {{version: {version}}}}}"
        );
        let decision = decide(Phase::Validating, &review, &config, &facts);
        assert_eq!(decision.rule, RULE.id);
        decision.verdict
    }

    #[test]
    fn a_new_job_is_refused_only_where_it_would_hold_up_a_delete() {
        let terminating = merged(
            &deployed(&session_cluster("data", "etl")),
            json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}),
        );
        let switch_off = json!({"spec": {"flinkConfiguration": {"kubernetes.operator.session.deletion.block-on-session-jobs": false}}});
        for (change, version, expected) in [
            (json!({}), "1.15", Refused),
            (
                json!({"metadata": {"deletionTimestamp": null}}),
                "1.15",
                Allowed,
            ),
            (
                json!({"metadata": {"finalizers": ["example.org/other"]}}),
                "1.15",
                Allowed,
            ),
            (
                json!({"metadata": {"labels": {"flink.apache.org/canary": "true"}}}),
                "1.15",
                Allowed,
            ),
            (
                json!({"spec": {"job": {}}, "status": null}),
                "1.15",
                Allowed,
            ),
            (switch_off.clone(), "1.15", Allowed),
            (switch_off, "1.14", Refused),
        ] {
            let cluster = Lookup::Found(merged(&terminating, change.clone()));
            assert_eq!(verdict(cluster, version), expected, "{change} {version}");
        }
    }

    #[test]
    fn a_cluster_that_is_missing_or_cannot_be_read_proves_nothing() {
        assert_eq!(verdict(Lookup::Missing, "1.15"), Allowed);
        assert_eq!(verdict(Lookup::Unknown("no answer".into()), "1.15"), Warned);
    }
}
