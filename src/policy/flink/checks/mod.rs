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
mod settings;
mod storage;
mod table;
#[cfg(test)]
mod tests;

use std::{collections::HashSet, sync::LazyLock};

use itertools::Itertools;

use super::{
    Defaults, EffectiveConfig, Operator, Process, Resource, Spec, UpgradeMode, Version, Write,
    kinds,
    model::{
        configuration,
        effective::{Entry, HIGH_AVAILABILITY},
        keys::{IMAGE, SCHEDULER_MODE},
        main_container::{self as pod, Pod},
        memory::Bytes,
        options::{self, Type},
        uri::{self, Uri},
        values,
        write::look_up,
    },
};
use crate::policy::core::{
    Diagnostic, Facts, Kind, Lookup, Need, Node, Request, Severity,
    operator::Examination,
    text::{is_dns_name, shorten},
};
use crate::policy::guards::invalid_spec::drop_ignored;
use draft::*;
use table::{Find::*, Stage::*, *};

pub static CHECKS: LazyLock<Vec<&Check>> = LazyLock::new(|| {
    let files = [
        memory::CHECKS,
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
    Vec::from_iter(files.into_iter().flatten().sorted_by_key(|it| it.stage))
});

pub fn examine(request: &Request, facts: &Facts) -> Result<Examination, Need> {
    let (review, operator) = (request.review, request.config.section());
    let checked = [kinds::DEPLOYMENT, kinds::SESSION_JOB, kinds::SNAPSHOT];
    let Some(kind) = checked.into_iter().find(|it| it.plural == review.resource) else {
        return Ok(Examination::default());
    };
    let Write { stored, sent, .. } = Write::of(request);
    let mut draft = Draft::new(kind, [stored, sent], review.old_object, operator);
    if let Some((other_kind, name)) = references::referent(&draft) {
        match look_up(facts, other_kind, review.namespace, name)? {
            Lookup::Found(other) => {
                draft.cluster = (kind == kinds::SESSION_JOB).then_some(&other.resource.spec)
            }
            Lookup::Missing => draft.refers_to_nothing = true,
            // On a CREATE, `terminating-cluster` has met the same failure, and says so.
            Lookup::Unknown(why) if kind == kinds::SESSION_JOB && review.old_object.is_set() => {
                let mut found = proof::examine(draft, review.object, operator);
                let what = "the cluster could not be read, so the job was not checked against it";
                found
                    .problems
                    .push(problem("spec.deploymentName", what, why));
                return Ok(found);
            }
            Lookup::Unknown(_) => {}
        }
    }
    Ok(proof::examine(draft, review.object, operator))
}

/// The problems of a stored resource's spec. Errors come first. `cluster` is a session job's FlinkDeployment.
pub fn stored_problems(
    kind: &'static Kind,
    object: Node,
    cluster: Option<Node>,
    operator: &Operator,
) -> Vec<Diagnostic> {
    let (resource, cluster) = (
        Resource::read(object),
        cluster.map(Resource::read_without_status),
    );
    let mut draft = Draft::new(kind, [&resource; 2], object, operator);
    draft.cluster = cluster.as_ref().map(|it| &*it.spec);
    let mut problems = proof::examine(draft, object, operator).problems;
    drop_ignored(&mut problems, object);
    problems
}

pub fn is_for_emr(spec: Node) -> bool {
    let fields = [
        "emrReleaseLabel",
        "executionRoleArn",
        "monitoringConfiguration",
    ];
    fields.iter().any(|field| spec.get(field).is_set())
}
