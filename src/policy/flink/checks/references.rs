//! Checks of the two kinds that refer to another resource: session jobs and snapshots.

use super::{
    job::{JAR, malformed_jar},
    *,
};

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("cluster-name", "`deploymentName` is a valid name for a cluster", Once(|draft| {
        match &draft.spec.deployment_name {
            Some(name) => deployment::cluster_name(CLUSTER, name),
            None => Some(problem(CLUSTER, "it is required", "name the session cluster's FlinkDeployment")),
        }
    })).of(SESSION_JOB),
    Validation.check("has-job", "`job` is set", Once(|draft| {
        draft.spec.job.is_none().then(|| problem("spec.job", "it is required", "give it a jarURI and a parallelism"))
    })).of(SESSION_JOB),
    Validation.check("cluster-switch", "A deployed job keeps its `deploymentName`", Once(|draft| {
        let deployed = draft.last_reconciled?.deployment_name.as_ref()?;
        (deployed != draft.text("deploymentName")?).then(|| {
            let fix = format!("keep {}, or create a new FlinkSessionJob", shorten(deployed, 63));
            problem(CLUSTER, "a deployed job cannot move to another cluster", fix)
        })
    })).of(SESSION_JOB),
    Validation.check("session-cluster", "The cluster has no `job` of its own", Once(|draft| {
        draft.cluster?.job.as_ref()?;
        Some(problem(CLUSTER, format!("{} runs a job of its own", draft.sent.cluster), "name a FlinkDeployment that has no job"))
    })).of(SESSION_JOB),
    Validation.check("session-last-state", "`upgradeMode` is not `last-state`", Once(|draft| {
        (draft.spec.upgrade_mode()? == UpgradeMode::LastState)
            .then(|| problem("spec.job.upgradeMode", "before operator 1.10, a session job cannot use last-state", "use savepoint"))
    })).of(SESSION_JOB).until(9),
    Validation.check("jar-scheme", "`jarURI` is a URI with a scheme that the operator allows", Once(jar_scheme)).of(SESSION_JOB).since(15),
    Validation.check("jar-host", "`jarURI` has a host, which is not a private or local address", Once(|draft| {
        match restricted_jar(draft)?.host {
            Some(host) => uri::is_restricted(host).then(|| restricted_host("the operator does not fetch from a private or local address")),
            None => Some(problem(JAR, "it has no valid host", "use a name of letters, digits, dots and dashes")),
        }
    })).of(SESSION_JOB).since(15),
    Validation.check("snapshot-kind", "Exactly one of `savepoint` and `checkpoint` is set", Once(|draft| {
        let (what, fix) = match ["savepoint", "checkpoint"].map(|it| draft.at(it).is_set()) {
            [true, true] => ("a snapshot cannot be both a savepoint and a checkpoint", "remove one"),
            [false, false] => ("a snapshot must be a savepoint or a checkpoint", "add savepoint: {} or checkpoint: {}"),
            _ => return None,
        };
        Some(problem("spec.savepoint", what, fix))
    })).of(SNAPSHOT),
    Validation.check("snapshot-reference", "`jobReference` has a kind and a name, unless the savepoint `alreadyExists`", Once(|draft| {
        let is_wanting = match draft.at("jobReference") {
            target if !target.is_set() => !draft.at("savepoint.alreadyExists").is_true(),
            target => is_pending(draft) && !(target.get("kind").is_set() && target.get("name").is_set()),
        };
        is_wanting.then(|| problem("spec.jobReference", "a new snapshot needs a job", "give the kind and the name of its resource"))
    })).of(SNAPSHOT),
    Later.check("cluster-exists", "The cluster exists", Once(|draft| {
        let what = format!("session cluster {} does not exist, so the job will wait", missing(draft)?.1);
        Some(problem(CLUSTER, what, "create the cluster, or correct the name"))
    })).of(SESSION_JOB),
    Later.check("jar-service", "The host in `jarURI` does not look like a Service", Once(|draft| {
        let host = restricted_jar(draft)?.host?.trim_end_matches('.');
        (!host.contains(['.', ':']) || host.ends_with(".svc") || host.ends_with(".cluster.local"))
            .then(|| restricted_host("its host looks like a Service, and the operator rejects one with a private address"))
    })).of(SESSION_JOB).since(15),
    Later.check("snapshot-target", "The job of a pending snapshot exists", Once(|draft| {
        let (kind, name) = missing(draft)?;
        let what = format!("{kind} {name} does not exist, so no snapshot will be taken");
        Some(problem("spec.jobReference", what, "correct the kind or the name"))
    })).of(SNAPSHOT),
];

const CLUSTER: &str = "spec.deploymentName";
const SCHEMES: &str = "kubernetes.operator.user.artifacts.allowed-schemes";
const RESTRICT_HOSTS: &str = "kubernetes.operator.user.artifacts.disallow-restricted-hosts";

/// A session job's cluster, or a pending snapshot's target.
pub fn referent<'a>(draft: &Draft<'a>) -> Option<(&'static Kind, &'a str)> {
    let (kind, field) = match draft.kind {
        kinds::SESSION_JOB => (kinds::DEPLOYMENT, "deploymentName"),
        _ => {
            let kind = draft
                .text("jobReference.kind")
                .filter(|_| is_pending(draft))?;
            (
                *BOTH.iter().find(|it| it.name == kind)?,
                "jobReference.name",
            )
        }
    };
    Some((kind, draft.text(field).filter(|it| is_dns_name(it))?))
}

fn missing(draft: &Draft) -> Option<(&'static Kind, String)> {
    let (kind, name) = referent(draft).filter(|_| draft.refers_to_nothing)?;
    Some((kind, format!("{}/{name}", draft.sent.namespace)))
}

/// The operator needs a snapshot's target only until it has triggered the snapshot.
fn is_pending(draft: &Draft) -> bool {
    let state = draft.stored_json.at("status.state").as_str();
    !draft.at("savepoint.alreadyExists").is_true() && state.is_none_or(|it| it == "TRIGGER_PENDING")
}

fn jar_scheme(draft: &Draft) -> Option<Diagnostic> {
    let Some(uri) = Uri::parse(draft.text("job.jarURI")?) else {
        return Some(malformed_jar());
    };
    // Only the operator's own configuration counts, so that a job cannot widen the list.
    let allowed = draft.config.defaults().global(SCHEMES).unwrap_or("https");
    let what = match uri.scheme {
        None => "it has no scheme",
        _ if uri.has_scheme(&Vec::from_iter(
            allowed.split([';', ',', ' ', '[', ']', '"', '\'']),
        )) =>
        {
            return None;
        }
        // What comes before the first colon may be anything, such as a user's name.
        Some(
            scheme @ ("http" | "https" | "file" | "local" | "s3" | "s3a" | "gs" | "hdfs" | "oss"),
        ) => &format!("the operator does not fetch from {scheme}:"),
        _ => "the operator does not fetch from its scheme",
    };
    let fix = format!(
        "use a scheme from {SCHEMES} in the operator's configuration (https unless set), or add it there"
    );
    Some(problem(JAR, what, fix))
}

/// The web address of a jar, if the operator restricts its host.
fn restricted_jar<'a>(draft: &Draft<'a>) -> Option<Uri<'a>> {
    let uri =
        Uri::parse(draft.text("job.jarURI")?).filter(|it| it.has_scheme(&["http", "https"]))?;
    let restricts = draft.config.defaults().global(RESTRICT_HOSTS);
    values::boolean(restricts.unwrap_or("true"))?.then_some(uri)
}

fn restricted_host(what: &str) -> Diagnostic {
    let fix = format!(
        "use a public host, or set {RESTRICT_HOSTS}: false in the operator's configuration"
    );
    problem(JAR, what, fix)
}
