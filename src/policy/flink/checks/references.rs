//! Checks of the two kinds that refer to another resource: session jobs and snapshots.

use super::deployment::name_fault;
use super::draft::{Draft, problem};
use super::job::{JAR, malformed_jar};
use super::table::*;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::facts::Lookup;
use crate::policy::core::text;
use crate::policy::flink::model::spec::UpgradeMode;
use crate::policy::flink::model::uri::{self, Uri};
use crate::policy::flink::model::values;

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("cluster-name", SESSION_JOB, Once(cluster_name), "`deploymentName` is a valid name for a cluster"),
    Validation.check("has-job", SESSION_JOB, Once(has_job), "`job` is set"),
    Validation.check("cluster-switch", SESSION_JOB, Once(keeps_its_cluster), "A deployed job keeps its `deploymentName`"),
    Validation.check("session-cluster", SESSION_JOB, Once(cluster_is_for_sessions), "The cluster has no `job` of its own"),
    Validation.check("session-last-state", SESSION_JOB, Once(not_last_state), "`upgradeMode` is not `last-state`").until(9),
    Validation.check("jar-scheme", SESSION_JOB, Once(jar_scheme), "`jarURI` is a URI with a scheme that the operator allows").since(15),
    Validation.check("jar-host", SESSION_JOB, Once(jar_host), "`jarURI` has a host, which is not a private or local address").since(15),
    Validation.check("snapshot-kind", SNAPSHOT, Once(one_kind_of_snapshot), "Exactly one of `savepoint` and `checkpoint` is set"),
    Validation.check("snapshot-reference", SNAPSHOT, Once(names_a_target), "`jobReference` has a kind and a name, unless the savepoint `alreadyExists`"),
    Later.check("cluster-exists", SESSION_JOB, Once(cluster_exists), "The cluster exists"),
    Later.check("jar-service", SESSION_JOB, Once(jar_host_in_cluster), "The host in `jarURI` does not look like a Service").since(15),
    Later.check("snapshot-target", SNAPSHOT, Once(target_exists), "The job of a pending snapshot exists"),
];

const CLUSTER_NAME: &str = "spec.deploymentName";
const TARGET: &str = "spec.jobReference";
const SCHEMES: &str = "kubernetes.operator.user.artifacts.allowed-schemes";
const RESTRICT_HOSTS: &str = "kubernetes.operator.user.artifacts.disallow-restricted-hosts";

fn cluster_name(draft: &Draft<'_>) -> Option<Diagnostic> {
    let Some(name) = &draft.spec.deployment_name else {
        return Some(problem(
            CLUSTER_NAME,
            "it is required",
            "name the session cluster's FlinkDeployment",
        ));
    };
    name_fault(name).map(|(what, fix)| problem(CLUSTER_NAME, what, fix))
}

fn has_job(draft: &Draft<'_>) -> Option<Diagnostic> {
    (draft.spec.job.is_none()).then(|| {
        problem(
            "spec.job",
            "it is required",
            "give it a jarURI and a parallelism",
        )
    })
}

fn keeps_its_cluster(draft: &Draft<'_>) -> Option<Diagnostic> {
    let deployed = draft.written.last_reconciled?.deployment_name.as_ref()?;
    (deployed != draft.spec.deployment_name.as_ref()?).then(|| {
        let fix = format!(
            "keep {}, or create a new FlinkSessionJob",
            text::shorten(deployed, 63)
        );
        problem(
            CLUSTER_NAME,
            "a deployed job cannot move to another cluster",
            fix,
        )
    })
}

fn cluster_is_for_sessions(draft: &Draft<'_>) -> Option<Diagnostic> {
    draft.written.cluster()?.job.as_ref()?;
    let what = format!(
        "{} runs a job of its own",
        draft.spec.deployment_name.as_ref()?
    );
    Some(problem(
        CLUSTER_NAME,
        what,
        "name a FlinkDeployment that has no job",
    ))
}

fn cluster_exists(draft: &Draft<'_>) -> Option<Diagnostic> {
    let (namespace, name) = (
        draft.written.namespace,
        draft.spec.deployment_name.as_ref()?,
    );
    matches!(draft.written.other, Some(Lookup::Missing)).then(|| {
        let what =
            format!("session cluster {namespace}/{name} does not exist, so the job will wait");
        problem(
            CLUSTER_NAME,
            what,
            "create the cluster, or correct the name",
        )
    })
}

fn not_last_state(draft: &Draft<'_>) -> Option<Diagnostic> {
    (draft.spec.job.as_ref()?.upgrade_mode == UpgradeMode::LastState).then(|| {
        let what = "before operator 1.10, a session job cannot use last-state";
        problem("spec.job.upgradeMode", what, "use savepoint")
    })
}

fn jar<'a>(draft: &Draft<'a>) -> Option<&'a str> {
    draft.spec.job.as_ref()?.jar_uri.as_deref()
}

fn jar_scheme(draft: &Draft<'_>) -> Option<Diagnostic> {
    let Some(uri) = Uri::parse(jar(draft)?) else {
        return Some(malformed_jar());
    };
    // Only the operator's own configuration counts, so that a job cannot widen the list.
    let listed = draft.config.defaults().global(SCHEMES).unwrap_or("https");
    let allowed: Vec<_> = listed.split([';', ',', ' ', '[', ']', '"', '\'']).collect();
    let what = match uri.scheme {
        None => "it has no scheme".to_owned(),
        Some(_) if uri.has_scheme(&allowed) => return None,
        // What comes before the first colon may be anything, such as a user's name.
        Some(
            scheme @ ("http" | "https" | "file" | "local" | "s3" | "s3a" | "gs" | "hdfs" | "oss"),
        ) => {
            format!("the operator does not fetch from {scheme}:")
        }
        Some(_) => "the operator does not fetch from its scheme".to_owned(),
    };
    let fix = format!(
        "use a scheme from {SCHEMES} in the operator's configuration (https unless set), or add it there"
    );
    Some(problem(JAR, what, fix))
}

/// The web address of a jar, if the operator restricts its host.
fn restricted_jar<'a>(draft: &Draft<'a>) -> Option<Uri<'a>> {
    let uri = Uri::parse(jar(draft)?).filter(|uri| uri.has_scheme(&["http", "https"]))?;
    let restricts = draft.config.defaults().global(RESTRICT_HOSTS);
    (restricts.map_or(Some(true), values::boolean)?).then_some(uri)
}

fn restricted_host(what: &str) -> Diagnostic {
    problem(
        JAR,
        what,
        format!(
            "use a public host, or set {RESTRICT_HOSTS}: false in the operator's configuration"
        ),
    )
}

fn jar_host(draft: &Draft<'_>) -> Option<Diagnostic> {
    match restricted_jar(draft)?.host {
        None => Some(problem(
            JAR,
            "it has no valid host",
            "use a name of letters, digits, dots and dashes",
        )),
        Some(host) => uri::is_restricted(host).then(|| {
            restricted_host("the operator does not fetch from a private or local address")
        }),
    }
}

fn jar_host_in_cluster(draft: &Draft<'_>) -> Option<Diagnostic> {
    let host = restricted_jar(draft)?.host?.trim_end_matches('.');
    let is_service =
        !host.contains(['.', ':']) || host.ends_with(".svc") || host.ends_with(".cluster.local");
    is_service.then(|| {
        restricted_host(
            "its host looks like a Service, and the operator rejects one with a private address",
        )
    })
}

fn one_kind_of_snapshot(draft: &Draft<'_>) -> Option<Diagnostic> {
    let snapshot = &draft.written.snapshot;
    let (what, fix) = match (&snapshot.savepoint, &snapshot.checkpoint) {
        (Some(_), Some(_)) => (
            "a snapshot cannot be both a savepoint and a checkpoint",
            "remove one",
        ),
        (None, None) => (
            "a snapshot must be a savepoint or a checkpoint",
            "add savepoint: {} or checkpoint: {}",
        ),
        _ => return None,
    };
    Some(problem("spec.savepoint", what, fix))
}

fn names_a_target(draft: &Draft<'_>) -> Option<Diagnostic> {
    let snapshot = &draft.written.snapshot;
    let is_wanting = match &snapshot.job_reference {
        None => snapshot
            .savepoint
            .as_ref()
            .is_none_or(|savepoint| savepoint.already_exists != Some(true)),
        Some(target) => {
            (target.kind.is_none() || target.name.is_none()) && draft.written.is_pending_snapshot()
        }
    };
    is_wanting.then(|| {
        problem(
            TARGET,
            "a new snapshot needs a job",
            "give the kind and the name of its resource",
        )
    })
}

fn target_exists(draft: &Draft<'_>) -> Option<Diagnostic> {
    let target = draft.written.snapshot.job_reference.as_ref()?;
    let (kind, name) = (target.kind.as_ref()?, target.name.as_ref()?);
    matches!(draft.written.other, Some(Lookup::Missing)).then(|| {
        let what = format!(
            "{kind} {}/{name} does not exist, so no snapshot will be taken",
            draft.written.namespace
        );
        problem(TARGET, what, "correct the kind or the name")
    })
}
