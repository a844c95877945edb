//! `invalid-spec`: refuses a spec that the operator would reject or could not deploy, and warns of one that fails later.

mod autoscaler;
mod checks;
mod deployment;
mod draft;
mod exemptions;
mod job;
mod jvm;
mod keys;
mod memory;
mod proof;
mod references;
#[cfg(test)]
mod tests;
mod wording;

use draft::{Other, Written, problem};
use exemptions::Leniency;
use proof::Certainty;

use super::RuleId;
use crate::policy::decision::{Decision, SparedBy};
use crate::policy::facts::{Facts, Lookup, Need};
use crate::policy::json::Document;
use crate::policy::operators::flink::schema::{FlinkSpec, SnapshotSpec, UnreadableSpec};
use crate::policy::operators::flink::{self, Kind};
use crate::policy::review::Review;
use crate::policy::rule::{Declaration, FailsClosed, Request, Rule, Ruling};
use crate::policy::text;
use crate::policy::webhook::SPEC_WRITES;

const RULE: RuleId = RuleId::InvalidSpec;
const UNCHANGED: &str = "the spec is unchanged";

pub struct InvalidSpec;

impl Rule for InvalidSpec {
    fn declaration(&self) -> &'static Declaration {
        &Declaration {
            id: RULE,
            webhooks: &[&SPEC_WRITES],
            fails_closed: FailsClosed::WhenNamed,
        }
    }

    fn judge(&self, request: &Request<'_>, facts: &Facts) -> Result<Ruling, Need> {
        let review = request.review;
        let allow = |why| Ok(Decision::allow(RULE, why).into());
        if !review.object.is_object() {
            return allow("the review holds no object");
        }
        if exemptions::leaves_spec_unchanged(review) {
            return allow(UNCHANGED);
        }
        let labels = review.object.at("metadata.labels");
        let canary = labels.get("flink.apache.org/canary").as_str();
        if canary.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return allow("a canary never runs");
        }
        let mut written = match read(review) {
            Ok(written) => written,
            Err(UnreadableSpec { field }) => {
                let what =
                    "it is not of the type that Apache's CRD gives it, so the spec was not checked";
                let problem = problem(field, what, "compare it with kubectl explain");
                return Ok(wording::warning(vec![problem], None).into());
            }
        };
        written.other = look_up(&written, facts)?;

        let mut found = proof::examine(&written, request.operator, labels);
        // On a CREATE, `terminating-cluster` has met the same failure, and says so.
        if let Other::Unknown(why) = &written.other
            && review.old_object.is_object()
            && written.kind == Kind::FlinkSessionJob
        {
            let what = "the cluster could not be read, so the job was not checked against it";
            found.push((
                Certainty::FailsLater,
                problem("spec.deploymentName", what, why),
            ));
        }
        let Some(&(gravest, _)) = found.first() else {
            return allow("found nothing wrong");
        };
        let excuse = match (exemptions::leniency(review, written.kind), gravest) {
            (Some(Leniency::SameSpec), _) => return allow(UNCHANGED),
            (_, Certainty::FailsLater) => None,
            (Some(Leniency::Because(reason)), _) => Some(reason),
            (None, Certainty::UnknownOperator) => Some(
                "weir has no proof of this operator's version and defaults (flinkOperator.configMap)",
            ),
            (None, Certainty::FilesDiffer) => {
                Some("the two files in the operator's ConfigMap disagree about it")
            }
            (None, Certainty::Proven) => {
                let refusal = Decision {
                    spared_by: request.by_operator.then_some(SparedBy::Operator),
                    ..wording::refusal(found)
                };
                return Ok(Ruling::objection(refusal, String::new()));
            }
        };
        let problems = found.into_iter().map(|(_, problem)| problem).collect();
        Ok(wording::warning(problems, excuse).into())
    }
}

fn read<'a>(review: &'a Review<'a>) -> Result<Written<'a>, UnreadableSpec> {
    let (json, stored_status) = (review.object.get("spec"), review.old_object.get("status"));
    let (kind, spec, snapshot) = match &*review.resource {
        flink::SNAPSHOTS => (
            Kind::FlinkStateSnapshot,
            FlinkSpec::default(),
            SnapshotSpec::read(json)?,
        ),
        flink::SESSION_JOBS => {
            let FlinkSpec {
                job,
                flink_configuration,
                deployment_name,
                ..
            } = FlinkSpec::read(json)?;
            let spec = FlinkSpec {
                job,
                flink_configuration,
                deployment_name,
                ..FlinkSpec::default()
            };
            (Kind::FlinkSessionJob, spec, SnapshotSpec::default())
        }
        _ => (
            Kind::FlinkDeployment,
            FlinkSpec::read(json)?,
            SnapshotSpec::default(),
        ),
    };
    Ok(Written {
        kind,
        namespace: &review.namespace,
        name: &review.name,
        json,
        stored_status,
        spec,
        snapshot,
        last_reconciled: FlinkSpec::recorded(
            stored_status.at("reconciliationStatus.lastReconciledSpec"),
        ),
        other: Other::NotNeeded,
    })
}

/// A session job's cluster, or the target of a pending snapshot.
fn look_up(written: &Written<'_>, facts: &Facts) -> Result<Other, Need> {
    let target = written.snapshot.job_reference.as_ref();
    let named = match written.kind {
        Kind::FlinkSessionJob => {
            Some(Kind::FlinkDeployment).zip(written.spec.deployment_name.as_ref())
        }
        _ => target
            .filter(|_| written.is_pending_snapshot())
            .and_then(|target| target.kind.as_ref()?.parse().ok().zip(target.name.as_ref())),
    };
    let Some((kind, name)) = named.filter(|(_, name)| text::is_dns_name(name)) else {
        return Ok(Other::NotNeeded);
    };
    Ok(match facts.object(kind, name)? {
        Lookup::Found(json) if written.kind == Kind::FlinkSessionJob => {
            let cluster = Document::parse_str(json).ok();
            match cluster.and_then(|cluster| FlinkSpec::read(cluster.root().get("spec")).ok()) {
                Some(cluster) => Other::Cluster(Box::new(cluster)),
                None => Other::Unknown("its spec is not one of Apache's CRD".to_owned()),
            }
        }
        Lookup::Found(_) => Other::NotNeeded,
        Lookup::Missing => Other::Missing,
        Lookup::Unknown(why) => Other::Unknown(why.clone()),
    })
}
