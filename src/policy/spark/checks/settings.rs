//! Settings that stop the driver, or that do nothing.

use crate::policy::core::diagnostic::Severity::{Error, Warning};
use crate::policy::spark::draft::{ACCOUNT, Draft, TRACKING};

pub fn java_options(draft: &mut Draft<'_>) {
    let banned: &[&str] = if draft.role == "driver" {
        &["Xmx"]
    } else {
        &["-Xmx", "-Dspark"]
    };
    if let Some(it) = draft.get("ROLE.extraJavaOptions")
        && let Some(word) = banned.iter().find(|word| it.value.contains(**word))
    {
        draft.fault(
            Error,
            &it,
            &format!("Spark forbids {word} here"),
            "use the ROLE's memory, or a key of sparkConf",
        );
    }
}

pub fn dynamic_allocation(draft: &mut Draft<'_>) {
    let service = draft.get("shuffle.service.enabled");
    let has_service = draft.is("shuffle.service.enabled", "true");
    if let Some(it) = service.filter(|_| has_service) {
        draft.fault(
            Warning,
            &it,
            "executors die unless their nodes run a shuffle service",
            "use shuffle tracking",
        );
    }
    if !draft.is("dynamicAllocation.enabled", "true") {
        return;
    }
    let max = draft
        .count("dynamicAllocation.maxExecutors")
        .unwrap_or(i64::MAX);
    for (key, least) in [
        ("dynamicAllocation.maxExecutors", 1),
        ("dynamicAllocation.minExecutors", 0),
        ("dynamicAllocation.initialExecutors", i64::MIN),
        ("executor.instances", i64::MIN),
    ] {
        let Some((it, count)) = draft.get(key).zip(draft.count(key)) else {
            continue;
        };
        if count < least {
            draft.fault(
                Error,
                &it,
                &format!("the driver exits if it is under {least}"),
                "raise it",
            );
        } else if count > max && max > 0 {
            draft.fault(
                Error,
                &it,
                &format!("the driver exits if it exceeds maxExecutors, which is {max}"),
                "lower it",
            );
        }
    }
    let keeps_shuffles = has_service
        || draft.get("shuffle.sort.io.plugin.class").is_some()
        || (draft.is("decommission.enabled", "true")
            && draft.is("storage.decommission.shuffleBlocks.enabled", "true"));
    if let Some(it) = draft
        .get(TRACKING)
        .filter(|_| draft.is(TRACKING, "false") && !keeps_shuffles)
    {
        draft.fault(
            Error,
            &it,
            "the driver exits, since nothing else keeps shuffle data",
            "turn it on",
        );
    }
}

pub fn void(draft: &mut Draft<'_>) {
    for (key, field) in draft.overridden.clone() {
        draft.warn(
            &key.field,
            &format!("{} overrides it", draft.path(&field)),
            "keep one of them",
        );
    }
    for key in draft
        .at("sparkConf")
        .members_named(|key| !key.starts_with("spark."))
        .keys()
    {
        draft.warn(
            &format!("sparkConf.{key}"),
            "Spark ignores a key without \"spark.\"",
            "put Hadoop's in hadoopConf",
        );
    }
    let (path, main) = draft.main_container();
    let is_sized = ["requests.memory", "limits.memory", "requests.cpu"]
        .iter()
        .any(|it| main.get("resources").at(it).is_set());
    if is_sized {
        draft.warn(
            &format!("{path}.resources"),
            "Spark replaces its memory and CPU request",
            "use ROLE.memory and ROLE.coreRequest",
        );
    }
    for (void, instead) in [
        (
            draft.get("kubernetes.ROLE.podTemplateFile"),
            "use ROLE.template, from release 2.4",
        ),
        (draft.field("failureRetries"), "use restartPolicy"),
        (draft.field("retryInterval"), "use restartPolicy"),
    ] {
        if let Some(it) = void {
            draft.warn(&it.field, "the operator ignores it", instead);
        }
    }
}

pub fn restart_policy(draft: &mut Draft<'_>) {
    let policy = draft.at("restartPolicy").0;
    if policy["type"] == "OnFailure" && policy["onFailureRetries"].as_i64() < Some(1) {
        draft.warn(
            "restartPolicy.onFailureRetries",
            "without it a failed run is not retried",
            "set it to 1 or more",
        );
    } else if policy["type"] == "Always" && draft.object.at("spec.schedule").is_set() {
        draft.warn(
            "restartPolicy.type",
            "a run never ends, and under Forbid blocks all others",
            "use OnFailure or Never",
        );
    }
}

pub fn service_account(draft: &mut Draft<'_>) {
    let in_template = ["serviceAccountName", "serviceAccount"]
        .map(|key| draft.field(&format!("driver.template.spec.{key}")));
    if draft.get(ACCOUNT).is_none() && in_template.iter().all(Option::is_none) {
        draft.warn(
            "driver.serviceAccount",
            "the driver exits unless the account default may manage pods",
            "name one that may",
        );
    }
}
