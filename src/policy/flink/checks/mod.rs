//! The checks of Flink's specs, for the rule `invalid-spec`.

mod autoscaler;
mod deployment;
mod draft;
mod job;
mod jvm;
mod keys;
mod memory;
mod proof;
mod references;
mod table;
#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock};

use itertools::Itertools;

use super::model::spec::read_leniently;
use super::model::write::{Write, look_up};
use super::{Operator, Resource, kinds};
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::facts::{Facts, Lookup, Need};
use crate::policy::core::json::Node;
use crate::policy::core::kind::Kind;
use crate::policy::core::operator::Examination;
use crate::policy::core::rule::Request;
use crate::policy::guards::invalid_spec::drop_ignored;
use draft::{Written, problem};
use proof::Certainty;
use table::Check;

pub static CHECKS: LazyLock<Vec<&Check>> = LazyLock::new(|| {
    let files = [
        memory::CHECKS,
        deployment::CHECKS,
        keys::CHECKS,
        job::CHECKS,
        jvm::CHECKS,
        autoscaler::CHECKS,
        references::CHECKS,
    ];
    files
        .into_iter()
        .flatten()
        .sorted_by_key(|check| check.stage)
        .collect()
});

const CHECKED: [&Kind; 3] = [kinds::DEPLOYMENT, kinds::SESSION_JOB, kinds::SNAPSHOT];

pub fn examine(
    request: &Request<'_>,
    operator: &Operator,
    facts: &Facts,
) -> Result<Examination, Need> {
    let review = request.review;
    let Some(kind) = CHECKED
        .into_iter()
        .find(|kind| kind.plural == review.resource)
    else {
        return Ok(Examination::default());
    };
    let mut written = Written::new(kind, Write::of(request), review.object, review.old_object);
    written.other = match written.referent() {
        Some((kind, name)) => {
            Some(look_up(facts, kind, &review.namespace, name)?.map(|it| Arc::clone(&it.resource)))
        }
        None => None,
    };
    let mut examination = conclude(&written, operator);
    // On a CREATE, `terminating-cluster` has met the same failure, and says so.
    if let Some(Lookup::Unknown(why)) = &written.other
        && review.old_object.is_object()
        && kind == kinds::SESSION_JOB
    {
        let what = "the cluster could not be read, so the job was not checked against it";
        examination
            .problems
            .push(problem("spec.deploymentName", what, why));
    }
    Ok(examination)
}

/// The problems of a stored resource's spec. Errors come first. `cluster` is a session job's FlinkDeployment.
pub fn stored_problems(
    kind: &'static Kind,
    object: Node<'_>,
    cluster: Option<Node<'_>>,
    operator: &Operator,
) -> Vec<Diagnostic> {
    if !CHECKED.contains(&kind) {
        return Vec::new();
    }
    let resource = Arc::new(Resource::read(object));
    let write = Write {
        stored: Arc::clone(&resource),
        sent: resource,
    };
    let mut written = Written::new(kind, &write, object, object);
    written.other =
        cluster.map(|cluster| Lookup::Found(Arc::new(Resource::read_without_status(cluster))));
    let mut problems = conclude(&written, operator).problems;
    drop_ignored(&mut problems, object);
    problems
}

fn conclude(written: &Written<'_>, operator: &Operator) -> Examination {
    if written.write.sent.canary {
        return Examination::default();
    }
    let mistyped = match written.kind {
        kinds::SNAPSHOT => read_leniently::<draft::SnapshotSpec>(written.json.0).1,
        _ => written.spec.mistyped.clone(),
    };
    if !mistyped.is_empty() {
        let what = "it is not of the type that Apache's CRD gives it, so the spec was not checked";
        let problems = mistyped
            .into_iter()
            .map(|field| problem(field, what, "compare it with kubectl explain"));
        return Examination {
            problems: problems.collect(),
            doubt: None,
        };
    }
    let found = proof::examine(written, operator);
    let is_foreign = written
        .json
        .members()
        .keys()
        .any(|name| !apache_fields(written.kind).split(' ').contains(&&**name));
    let doubt = match found.first().map(|(certainty, _)| certainty) {
        None | Some(Certainty::FailsLater) => None,
        _ if is_foreign => {
            Some("its spec has fields that Apache's CRD lacks, so it may be for another operator")
        }
        Some(Certainty::Proven) => None,
        Some(Certainty::UnknownOperator) => Some(
            "weir has no proof of this operator's version and defaults (flinkOperator.configMap)",
        ),
        Some(Certainty::FilesDiffer) => {
            Some("the two files in the operator's ConfigMap disagree about it")
        }
    };
    let problems = found.into_iter().map(|(certainty, mut problem)| {
        if certainty == Certainty::Proven && !is_foreign {
            problem.severity = Severity::Error;
        }
        problem
    });
    Examination {
        problems: problems.collect(),
        doubt,
    }
}

fn apache_fields(kind: &Kind) -> &'static str {
    match kind {
        kinds::SESSION_JOB => "deploymentName flinkConfiguration job restartNonce",
        kinds::SNAPSHOT => "backoffLimit checkpoint jobReference savepoint",
        _ => {
            "flinkConfiguration flinkVersion image imagePullPolicy ingress job jobManager logConfiguration mode podTemplate \
              restartNonce serviceAccount taskManager"
        }
    }
}
