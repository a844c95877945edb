//! `terminating-cluster`: a new session job would hold the finalizer of a cluster that is being deleted.

use super::deletion::{self, Switches};
use crate::policy::core::decision::Decision;
use crate::policy::core::diagnostic::Fix;
use crate::policy::core::facts::{Facts, Lookup, Need};
use crate::policy::core::rule::{Declaration, FailsClosed, Request, Rule, Ruling};
use crate::policy::core::rule_id::RuleId;
use crate::policy::flink::known::SPEC_WRITES;
use crate::policy::flink::model::write::Write;
use crate::policy::flink::{self, Operator};

const RULE: RuleId = RuleId::TerminatingCluster;

pub struct TerminatingCluster<'a>(pub &'a Operator);

impl Rule for TerminatingCluster<'_> {
    fn declaration(&self) -> Declaration {
        Declaration {
            id: RULE,
            webhooks: vec![&SPEC_WRITES],
            fails_closed: FailsClosed::Never,
        }
    }

    fn judge(&self, request: &Request<'_>, facts: &Facts) -> Result<Ruling, Need> {
        if request.review.operation != "CREATE" || request.review.resource != flink::SESSION_JOBS {
            return Ok(Ruling::Abstain);
        }
        let allow = |why| Ok(Decision::allow(RULE, why).into());
        let job = &Write::of(request).sent;
        let cluster = match job.session_cluster(facts)? {
            Lookup::Found(cluster) => cluster,
            Lookup::Missing => return allow("its cluster does not exist yet"),
            Lookup::Unknown(why) => {
                let what = format!(
                    "cannot tell whether session cluster {} is being deleted: {why}",
                    job.cluster
                );
                return Ok(Decision::warn(RULE, what).into());
            }
        };
        if cluster.deleted_at.is_none() {
            return allow("its cluster is not being deleted");
        }
        if !cluster.waits_for_jobs() || !Switches::of(&cluster, self.0).session_jobs {
            return allow("its cluster is being deleted, but the operator waits for no job there");
        }
        let what = format!(
            "session cluster {}/{} is being deleted, and a new job would hold up that delete",
            job.namespace, job.cluster
        );
        let refusal = Decision::refuse(RULE, what)
            .fix("Name another cluster, or wait until this one is gone and create it again");
        let way_past = Fix::run(
            "If its delete is stuck, release it with",
            deletion::drain_command(&cluster),
        );
        Ok(Ruling::objection(refusal, vec![way_past]))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use weir_lab::fixtures::{session_cluster, session_job};

    use super::*;
    use crate::policy::core::decision::Verdict::{self, Allowed, Refused, Warned};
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
            "{{modes: {{default: off, {RULE}: enforce}}, flinkOperator: {{version: {version}}}}}"
        );
        let decision = decide(Phase::Validating, &review, &config, &facts);
        assert_eq!(decision.rule, Some(RULE));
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
