//! The checks of Flink's specs, for the rule `invalid-spec`.

mod autoscaler;
mod deployment;
mod draft;
mod job;
mod jvm;
mod keys;
mod memory;
mod pods;
mod proof;
mod references;
mod resources;
mod settings;
mod storage;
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
use crate::policy::guards::invalid_spec::{FIELD_TYPE, drop_ignored};
use draft::{Written, problem};
use proof::Certainty;
use table::Check;

pub static CHECKS: LazyLock<Vec<&Check>> = LazyLock::new(|| {
    let files = [
        memory::CHECKS,
        resources::CHECKS,
        deployment::CHECKS,
        pods::CHECKS,
        settings::CHECKS,
        keys::CHECKS,
        job::CHECKS,
        storage::CHECKS,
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
            Some(look_up(facts, kind, review.namespace, name)?.map(|it| Arc::clone(&it.resource)))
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
        kinds::SNAPSHOT => read_leniently::<draft::SnapshotSpec>(written.json.0, "spec").1,
        _ => written.spec.mistyped.clone(),
    };
    let mut found = proof::examine(written, operator);
    // To the checks, a mistyped field looks absent.
    let is_mistyped = |field: &String| {
        mistyped
            .iter()
            .any(|it| field.starts_with(it) || it.starts_with(field))
    };
    found.retain(|(_, problem)| !problem.field.as_ref().is_some_and(is_mistyped));
    found.extend(mistyped.iter().map(|field| {
        let what = "it is not of the type that Apache's CRD gives it";
        let problem = problem(field, what, "compare it with kubectl explain");
        (
            Certainty::FailsLater,
            Diagnostic {
                id: Some(FIELD_TYPE),
                ..problem
            },
        )
    }));
    let is_foreign = written.is_for_emr();
    let doubt = match found.first().map(|(certainty, _)| certainty) {
        None | Some(Certainty::FailsLater) => None,
        _ if is_foreign => {
            Some("it has fields of Amazon EMR's operator, whose rules weir does not know")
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

pub fn is_for_emr(spec: Node<'_>) -> bool {
    let fields = [
        "emrReleaseLabel",
        "executionRoleArn",
        "monitoringConfiguration",
    ];
    fields.iter().any(|field| spec.get(field).is_set())
}
