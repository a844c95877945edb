//! Checks of `spec.job`, and of what its upgrade mode needs.

use super::deployment::TURN_ON_HA;
use super::draft::{Draft, key_field, problem, quoted};
use super::table::*;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::flink::Version;
use crate::policy::flink::model::effective::{EffectiveConfig, HIGH_AVAILABILITY};
use crate::policy::flink::model::resource::Reconciliation;
use crate::policy::flink::model::spec::{DeploymentMode, JobSpec, UpgradeMode};
use crate::policy::flink::model::uri::Uri;

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("parallelism", BOTH, Once(parallelism), "`job.parallelism` is 1 or more, unless `taskManager.replicas` is set"),
    Validation.check("checkpoint-dir", BOTH, Once(checkpoint_directory), "A stateful `upgradeMode` has a checkpoint directory"),
    Validation.check("savepoint-dir", BOTH, Once(savepoint_directory), "Savepoint upgrades, a savepoint nonce, periodic savepoints and a maximum checkpoint age have a savepoint directory"),
    Validation.check("redeploy-path", CLUSTER, Once(redeploy_has_savepoint), "A new `savepointRedeployNonce` has an `initialSavepointPath`").since(8),
    Validation.check("last-state-ha", CLUSTER, Once(last_state_has_ha), "`last-state` has high availability").until(9),
    Validation.check("last-state-switch", CLUSTER, Once(switch_to_last_state), "A switch to `last-state` from no high availability has a savepoint directory").until(9),
    Deployment.check("jar-uri", CLUSTER, Once(jar), "`jarURI` is a URI; native mode has one, unless for Python; standalone mode has a scheme"),
    Deployment.check("remote-jar", CLUSTER, Once(operator_takes_remote_jar), "A native application's jar is `local://`").until(9),
    Later.check("ha-type", CLUSTER, Once(ha_type), "The type of high availability is one that Flink has, or a class"),
    Later.check("jar-fetch", CLUSTER, Once(flink_fetches_jar), "Flink can fetch a remote jar: it is 1.19 or newer, and plain `http` is allowed if used"),
];

const PERIODIC_SAVEPOINTS: &str = "kubernetes.operator.periodic.savepoint.interval";
const MAX_CHECKPOINT_AGE: &str =
    "kubernetes.operator.job.upgrade.last-state.max.allowed.checkpoint.age";
pub const JAR: &str = "spec.job.jarURI";

/// The job, if the operator would check it.
fn checked_job<'a>(draft: &Draft<'a>) -> Option<&'a JobSpec> {
    draft
        .spec
        .job
        .as_ref()
        .filter(|_| draft.written.has_cluster())
}

fn parallelism(draft: &Draft<'_>) -> Option<Diagnostic> {
    let is_needed = !draft.written.json.at("taskManager.replicas").is_set();
    (is_needed && checked_job(draft)?.parallelism < 1).then(|| {
        problem(
            "spec.job.parallelism",
            "it is missing or below 1",
            "use 1 or more",
        )
    })
}

fn checkpoint_directory(draft: &Draft<'_>) -> Option<Diagnostic> {
    let mode = checked_job(draft)?.upgrade_mode;
    (mode != UpgradeMode::Stateless && draft.config.checkpoint_directory().is_none()).then(|| {
        let names = ["state.checkpoints.dir", "execution.checkpointing.dir"];
        missing_directory(
            draft,
            names,
            &format!("upgradeMode: {mode} needs a directory for checkpoints"),
        )
    })
}

fn savepoint_directory(draft: &Draft<'_>) -> Option<Diagnostic> {
    let job = checked_job(draft)?;
    let user = if job.upgrade_mode == UpgradeMode::Savepoint {
        "upgradeMode: savepoint"
    } else if job.savepoint_trigger_nonce.is_some() {
        "savepointTriggerNonce"
    } else {
        draft
            .config
            .option(&[PERIODIC_SAVEPOINTS, MAX_CHECKPOINT_AGE])?
            .key
    };
    draft.config.savepoint_directory().is_none().then(|| {
        let names = [
            "state.savepoints.dir",
            "execution.checkpointing.savepoint-dir",
        ];
        missing_directory(
            draft,
            names,
            &format!("{user} needs a directory for savepoints"),
        )
    })
}

/// Every release reads the older name. The newer one wins where it is read, even if it is blank.
fn missing_directory(draft: &Draft<'_>, [older, newer]: [&str; 2], what: &str) -> Diagnostic {
    let release = draft.config.release();
    let durable = "set it to a path on storage that outlives the pods, such as s3://bucket/folder";
    match draft.spec.flink_configuration.get(newer) {
        Some(path) if path.trim().is_empty() => problem(key_field(newer), what, durable),
        Some(_) => problem(
            key_field(older),
            what,
            format!("set it too, since operator {release} does not read {newer}"),
        ),
        None => problem(key_field(older), what, durable),
    }
}

fn redeploy_has_savepoint(draft: &Draft<'_>) -> Option<Diagnostic> {
    let (job, last) = (
        draft.spec.job.as_ref()?,
        draft.written.last_reconciled?.job.as_ref()?,
    );
    let is_new = Some(job.savepoint_redeploy_nonce?) != last.savepoint_redeploy_nonce;
    let path = job.initial_savepoint_path.as_deref().unwrap_or_default();
    (is_new && path.trim().is_empty()).then(|| {
        let what = "a new savepointRedeployNonce needs it";
        problem(
            "spec.job.initialSavepointPath",
            what,
            "name the savepoint to start from",
        )
    })
}

fn last_state_has_ha(draft: &Draft<'_>) -> Option<Diagnostic> {
    let is_last_state = draft.spec.job.as_ref()?.upgrade_mode == UpgradeMode::LastState;
    (is_last_state && !draft.config.has_high_availability()).then(|| {
        let what = "before operator 1.10, last-state needs high availability";
        problem("spec.job.upgradeMode", what, TURN_ON_HA)
    })
}

fn switch_to_last_state(draft: &Draft<'_>) -> Option<Diagnostic> {
    let (last, stored) = (draft.written.last_reconciled?, &draft.written.write.stored);
    let runs_that_spec =
        stored.reconciliation == Reconciliation::Deployed && !stored.job_manager_is_missing;
    let switches = runs_that_spec
        && draft.spec.job.as_ref()?.upgrade_mode == UpgradeMode::LastState
        && last.job.as_ref()?.upgrade_mode != UpgradeMode::LastState
        && !EffectiveConfig::new(last, None, draft.config.defaults()).has_high_availability();
    (switches && draft.config.savepoint_directory().is_none()).then(|| {
        let what = "before operator 1.10, the switch to last-state from no high availability takes a savepoint";
        problem(key_field("state.savepoints.dir"), what, "name a directory for it")
    })
}

pub fn malformed_jar() -> Diagnostic {
    problem(
        JAR,
        "it is not a URI",
        "write a space as %20, and escape other odd characters likewise",
    )
}

fn jar(draft: &Draft<'_>) -> Option<Diagnostic> {
    let job = draft.spec.job.as_ref()?;
    let example = "use a form such as local:///opt/flink/usrlib/job.jar";
    let is_native = draft.spec.mode == DeploymentMode::Native;
    match job.jar_uri.as_deref().map(Uri::parse) {
        Some(None) => Some(malformed_jar()),
        Some(Some(Uri { scheme: None, .. })) if !is_native => {
            Some(problem(JAR, "standalone mode needs a scheme", example))
        }
        None if is_native
            && !is_python(draft, job)
            && draft.config.get("pipeline.jars").is_none() =>
        {
            Some(problem(JAR, "native mode needs it", example))
        }
        _ => None,
    }
}

fn is_python(draft: &Draft<'_>, job: &JobSpec) -> bool {
    let class = job.entry_class.as_deref().unwrap_or_default();
    let is_python_option = |word: &String| word.starts_with("-py") || word.starts_with("--py");
    class.starts_with("org.apache.flink.client.python.")
        || draft
            .written
            .json
            .at("job.args")
            .strings()
            .iter()
            .any(is_python_option)
}

/// The jar of a native application, unless it is in the image.
fn remote_jar<'a>(draft: &Draft<'a>) -> Option<Uri<'a>> {
    let job = draft.spec.job.as_ref()?;
    let is_fetched = draft.spec.mode == DeploymentMode::Native && !is_python(draft, job);
    let jar = job
        .jar_uri
        .as_deref()
        .filter(|jar| is_fetched && !jar.is_empty())?;
    Uri::parse(jar).filter(|uri| !uri.has_scheme(&["local"]))
}

const PUT_JAR_IN_IMAGE: &str = "put the jar in the image, and name it with local://";

fn operator_takes_remote_jar(draft: &Draft<'_>) -> Option<Diagnostic> {
    remote_jar(draft)?;
    Some(problem(
        JAR,
        "before operator 1.10, native mode takes only a local:// jar",
        PUT_JAR_IN_IMAGE,
    ))
}

fn flink_fetches_jar(draft: &Draft<'_>) -> Option<Diagnostic> {
    const RAW_HTTP: &str = "user.artifacts.raw-http-enabled";
    let (uri, flink) = (remote_jar(draft)?, draft.flink_version()?);
    if flink < Version(1, 19) {
        return Some(problem(
            JAR,
            format!("Flink {flink} cannot fetch a jar in native mode"),
            PUT_JAR_IN_IMAGE,
        ));
    }
    (uri.has_scheme(&["http"]) && draft.config.boolean(&[RAW_HTTP]) != Some(true)).then(|| {
        problem(
            JAR,
            "Flink will not fetch it over plain http",
            format!("use https, or set {RAW_HTTP}: true"),
        )
    })
}

fn ha_type(draft: &Draft<'_>) -> Option<Diagnostic> {
    let entry = draft.config.option(HIGH_AVAILABILITY)?;
    let is_it = |known: &&str| entry.value.trim().eq_ignore_ascii_case(known);
    let is_known =
        entry.value.contains(['.', '$']) || ["none", "kubernetes", "zookeeper"].iter().any(is_it);
    (!is_known).then(|| {
        let what = format!(
            "Flink will take {} for a class, and fail to start",
            quoted(entry.key, entry.value)
        );
        draft.at_key(entry.key, what, "use kubernetes, zookeeper or none")
    })
}
