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

use std::borrow::Cow;

pub use checks::{CHECKS, Check, Stage};
use draft::{Other, Problem, Written, problem};
use exemptions::Leniency;
use proof::Certainty;

use crate::policy::core::decision::{Cause, Decision, SparedBy};
use crate::policy::core::facts::{Facts, Lookup, Need};
use crate::policy::core::json::{Document, Node};
use crate::policy::core::rule::{Declaration, FailsClosed, Request, Rule, Ruling};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text;
use crate::policy::core::webhook::SPEC_WRITES;
use crate::policy::flink::model::schema::{FlinkSpec, SnapshotSpec, UnreadableSpec};
use crate::policy::flink::model::specs::WriteSpecs;
use crate::policy::flink::{self, Kind};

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
        if flink::is_canary(review.object) {
            return allow("a canary never runs");
        }

        let mut written = match read(
            &review.resource,
            &review.namespace,
            &review.name,
            &request.specs,
        ) {
            Ok(written) => written,
            Err(unreadable) => {
                return Ok(wording::warning(vec![not_checked(unreadable)], None).into());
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

/// The problems of a stored resource's spec, each with whether the operator will reject it. Errors come first.
/// `cluster` is a session job's FlinkDeployment.
pub fn stored_problems(
    resource: &str,
    object: Node<'_>,
    cluster: Option<Node<'_>>,
    operator: &flink::Operator,
) -> Vec<(bool, Cause)> {
    let [namespace, name] = ["metadata.namespace", "metadata.name"]
        .map(|path| object.at(path).as_string().unwrap_or_default());
    let labels = object.at("metadata.labels");
    let specs = WriteSpecs::at_rest(object);
    let mut written = match read(resource, &namespace, &name, &specs) {
        _ if flink::is_canary(object) => return Vec::new(),
        Ok(written) => written,
        Err(unreadable) => return vec![(false, wording::cause(&not_checked(unreadable)))],
    };
    if let Some(cluster) = cluster.and_then(|cluster| FlinkSpec::read(cluster.get("spec")).ok()) {
        written.other = Other::Cluster(Box::new(cluster));
    }
    let is_apaches = !exemptions::has_foreign_fields(written.json, written.kind);
    let found = proof::examine(&written, operator, labels)
        .into_iter()
        .take(wording::MAX_PROBLEMS);
    found
        .map(|(certainty, problem)| {
            (
                is_apaches && certainty == Certainty::Proven,
                wording::cause(&problem),
            )
        })
        .collect()
}

fn not_checked(UnreadableSpec { field }: UnreadableSpec) -> Problem {
    let what = "it is not of the type that Apache's CRD gives it, so the spec was not checked";
    problem(field, what, "compare it with kubectl explain")
}

fn read<'a>(
    resource: &str,
    namespace: &'a str,
    name: &'a str,
    specs: &'a WriteSpecs<'_>,
) -> Result<Written<'a>, UnreadableSpec> {
    let json = specs.sent.get("spec");
    let typed = || {
        specs
            .written()
            .map(|spec| &spec.typed)
            .map_err(Clone::clone)
    };
    let mut snapshot = SnapshotSpec::default();
    let (kind, spec) = match resource {
        flink::SNAPSHOTS => {
            snapshot = SnapshotSpec::read(json)?;
            (Kind::FlinkStateSnapshot, Cow::Owned(FlinkSpec::default()))
        }
        flink::SESSION_JOBS => {
            let whole = typed()?;
            let spec = FlinkSpec {
                job: whole.job.clone(),
                flink_configuration: whole.flink_configuration.clone(),
                deployment_name: whole.deployment_name.clone(),
                ..FlinkSpec::default()
            };
            (Kind::FlinkSessionJob, Cow::Owned(spec))
        }
        _ => (Kind::FlinkDeployment, Cow::Borrowed(typed()?)),
    };
    Ok(Written {
        kind,
        namespace,
        name,
        json,
        stored_status: specs.stored.get("status"),
        spec,
        snapshot,
        last_reconciled: specs.reconciled().map(|spec| &spec.typed),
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
