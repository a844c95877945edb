//! Checks of `spec.job`, and of what its upgrade mode needs.

use super::{deployment::TURN_ON_HA, *};
use crate::policy::flink::model::resource::Reconciliation;
use UpgradeMode::{LastState, Savepoint, Stateless};

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("parallelism", "`job.parallelism` is 1 or more, unless `taskManager.replicas` is set", Once(|draft| {
        (draft.spec.job.as_ref()?.parallelism < 1 && draft.has_cluster() && !draft.at("taskManager.replicas").is_set())
            .then(|| problem("spec.job.parallelism", "it is missing or below 1", "use 1 or more"))
    })).of(BOTH),
    Validation.check("checkpoint-dir", "A stateful `upgradeMode` has a checkpoint directory", Once(|draft| {
        let mode = draft.spec.upgrade_mode().filter(|it| *it != Stateless && draft.has_cluster())?;
        draft.config.checkpoint_directory().is_none().then(|| {
            let what = format!("upgradeMode: {mode} needs a directory for checkpoints");
            no_directory(draft, "state.checkpoints.dir", "execution.checkpointing.dir", what)
        })
    })).of(BOTH),
    Validation.check("savepoint-dir", "Savepoint upgrades, a savepoint nonce, periodic savepoints and a maximum checkpoint age have a savepoint directory", Once(|draft| {
        let user = match draft.spec.upgrade_mode().filter(|_| draft.has_cluster())? {
            Savepoint => "upgradeMode: savepoint",
            _ if draft.at("job.savepointTriggerNonce").is_set() => "savepointTriggerNonce",
            _ => draft.config.option(&[
                "kubernetes.operator.periodic.savepoint.interval",
                "kubernetes.operator.job.upgrade.last-state.max.allowed.checkpoint.age",
            ])?.key,
        };
        draft.config.savepoint_directory().is_none().then(|| {
            let what = format!("{user} needs a directory for savepoints");
            no_directory(draft, "state.savepoints.dir", "execution.checkpointing.savepoint-dir", what)
        })
    })).of(BOTH),
    Validation.check("redeploy-path", "A new `savepointRedeployNonce` has an `initialSavepointPath`", Once(|draft| {
        let nonce = draft.spec.job.as_ref()?.savepoint_redeploy_nonce?;
        let is_new = draft.last_reconciled?.job.as_ref()?.savepoint_redeploy_nonce != Some(nonce);
        (is_new && draft.text("job.initialSavepointPath").is_none_or(|it| it.trim().is_empty())).then(|| {
            problem("spec.job.initialSavepointPath", "a new savepointRedeployNonce needs it", "name the savepoint to start from")
        })
    })).since(8),
    Validation.check("last-state-ha", "`last-state` has high availability", Once(|draft| {
        (draft.spec.upgrade_mode()? == LastState && !draft.config.has_high_availability())
            .then(|| problem("spec.job.upgradeMode", "before operator 1.10, last-state needs high availability", TURN_ON_HA))
    })).until(9),
    Validation.check("last-state-switch", "A switch to `last-state` from no high availability has a savepoint directory", Once(|draft| {
        let (last, stored) = (draft.last_reconciled?, draft.stored);
        let switches = stored.reconciliation == Reconciliation::Deployed && !stored.job_manager_is_missing
            && draft.spec.upgrade_mode()? == LastState && last.upgrade_mode()? != LastState
            && !EffectiveConfig::new(last, None, draft.config.defaults()).has_high_availability();
        let what = "before operator 1.10, the switch to last-state from no high availability takes a savepoint";
        (switches && draft.config.savepoint_directory().is_none())
            .then(|| problem(key_field("state.savepoints.dir"), what, "name a directory for it"))
    })).until(9),
    Deployment.check("jar-uri", "`jarURI` is a URI; native mode has one, unless for Python; standalone mode has a scheme", Once(|draft| {
        let what = match draft.text("job.jarURI").map(Uri::parse) {
            Some(None) => return Some(malformed_jar()),
            Some(Some(Uri { scheme: None, .. })) if draft.spec.is_standalone() => "standalone mode needs a scheme",
            None if fetches_jar(draft) && !draft.has_key("pipeline.jars") => "native mode needs it",
            _ => return None,
        };
        Some(problem(JAR, what, "use a form such as local:///opt/flink/usrlib/job.jar"))
    })),
    Deployment.check("remote-jar", "A native application's jar is `local://`", Once(|draft| {
        remote_jar(draft).map(|_| problem(JAR, "before operator 1.10, native mode takes only a local:// jar", PUT_IN_IMAGE))
    })).until(9),
    Later.check("ha-type", "The type of high availability is one that Flink has, or a class", Once(|draft| {
        let Entry { key, value } = draft.config.option(HIGH_AVAILABILITY)?;
        (!value.contains(['.', '$']) && !["none", "kubernetes", "zookeeper"].contains(&&*value.trim().to_lowercase()))
            .then(|| draft.at_value(key, "Flink will take {} for a class, and fail to start", "use kubernetes, zookeeper or none"))
    })),
    Later.check("jar-fetch", "Flink can fetch a remote jar: it is 1.19 or newer, and plain `http` is allowed if used", Once(|draft| {
        let (uri, flink, raw_http) = (remote_jar(draft)?, draft.flink_version()?, "user.artifacts.raw-http-enabled");
        if flink < Version(1, 19) {
            return Some(problem(JAR, format!("Flink {flink} cannot fetch a jar in native mode"), PUT_IN_IMAGE));
        }
        (uri.has_scheme(&["http"]) && draft.config.boolean(&[raw_http]) != Some(true))
            .then(|| problem(JAR, "Flink will not fetch it over plain http", format!("use https, or set {raw_http}: true")))
    })),
];

pub const JAR: &str = "spec.job.jarURI";
const PUT_IN_IMAGE: &str = "put the jar in the image, and name it with local://";

/// Every release reads the older name. The newer one wins where it is read, even if it is blank.
fn no_directory(draft: &Draft, older: &str, newer: &str, what: String) -> Diagnostic {
    let release = draft.config.release();
    let durable = "set it to a path on storage that outlives the pods, such as s3://bucket/folder";
    let (key, fix) = match draft.own(newer).map(str::trim) {
        None => (older, durable),
        Some("") => (newer, durable),
        Some(_) => (
            older,
            &*format!("set it too, since operator {release} does not read {newer}"),
        ),
    };
    problem(key_field(key), what, fix)
}

pub fn malformed_jar() -> Diagnostic {
    problem(
        JAR,
        "it is not a URI",
        "write a space as %20, and escape other odd characters likewise",
    )
}

/// Whether it is a native application, and not in Python.
fn fetches_jar(draft: &Draft) -> bool {
    let class = draft.text("job.entryClass").unwrap_or_default();
    let is_python_option = |word: &String| word.starts_with("-py") || word.starts_with("--py");
    draft.spec.job.is_some()
        && !draft.spec.is_standalone()
        && !class.starts_with("org.apache.flink.client.python.")
        && !draft.at("job.args").strings().iter().any(is_python_option)
}

fn remote_jar<'a>(draft: &Draft<'a>) -> Option<Uri<'a>> {
    let jar = draft.text("job.jarURI").filter(|it| !it.is_empty())?;
    Uri::parse(jar).filter(|uri| !uri.has_scheme(&["local"]) && fetches_jar(draft))
}
