//! Settings that stop the driver, or that do nothing.

use super::*;

pub fn java_options(draft: &Draft) {
    let banned: &[&str] = if draft.role == "driver" {
        &["Xmx"]
    } else {
        &["-Xmx", "-Dspark"]
    };
    for word in banned {
        let options = draft
            .get("ROLE.extraJavaOptions")
            .filter(|it| it.value.contains(word));
        draft.refuse(
            options,
            &format!("Spark forbids {word} here"),
            "use the ROLE's memory, or a key of sparkConf",
        );
    }
}

pub fn dynamic_allocation(draft: &Draft) {
    let service = draft.set_to("shuffle.service.enabled", "true");
    let keeps_shuffles = service.is_some()
        || draft.has("shuffle.sort.io.plugin.class")
        || (draft.is_on("decommission.enabled")
            && draft.is_on("storage.decommission.shuffleBlocks.enabled"));
    draft.warn(
        service,
        "executors die unless their nodes run a shuffle service",
        "use shuffle tracking",
    );
    if !draft.is_on(DYNAMIC) {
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
        let Some(count) = draft.count(key) else {
            continue;
        };
        if count < least {
            draft.refuse(
                draft.get(key),
                &format!("the driver exits if it is under {least}"),
                "raise it",
            );
        } else if count > max && max > 0 {
            draft.refuse(
                draft.get(key),
                &format!("the driver exits if it exceeds maxExecutors, which is {max}"),
                "lower it",
            );
        }
    }
    if !keeps_shuffles {
        draft.refuse(
            draft.set_to(TRACKING, "false"),
            "the driver exits, since nothing else keeps shuffle data",
            "turn it on",
        );
    }
}

pub fn void(draft: &Draft) {
    for (key, field) in draft.overridden.clone() {
        draft.warn([key], &format!("{field} overrides it"), "keep one of them");
    }
    let foreign = draft
        .at("sparkConf")
        .members()
        .filter_map(|(key, it)| it.when(|_| !key.starts_with("spark.")));
    draft.warn(
        foreign,
        "Spark ignores a key without \"spark.\"",
        "put Hadoop's in hadoopConf",
    );
    let resources = draft.main_container().at("resources");
    if ["requests.memory", "limits.memory", "requests.cpu"]
        .iter()
        .any(|it| resources.node.at(it).is_set())
    {
        draft.warn(
            [resources],
            "Spark replaces its memory and CPU request",
            "use ROLE.memory and ROLE.coreRequest",
        );
    }
    let ignored = "the operator ignores it";
    draft.warn(
        draft.get("kubernetes.ROLE.podTemplateFile"),
        ignored,
        "use ROLE.template, from release 2.4",
    );
    for field in ["failureRetries", "retryInterval"] {
        draft.warn(draft.at(field).given(), ignored, "use restartPolicy");
    }
}

pub fn restart_policy(draft: &Draft) {
    let (policy, retries) = (
        draft.at("restartPolicy.type"),
        draft.at("restartPolicy.onFailureRetries"),
    );
    if policy.value == "OnFailure" && retries.node.as_i64() < Some(1) {
        draft.warn(
            [retries],
            "without it a failed run is not retried",
            "set it to 1 or more",
        );
    } else if policy.value == "Always" && draft.object.node.at("spec.schedule").is_set() {
        draft.warn(
            [policy],
            "a run never ends, and under Forbid blocks all others",
            "use OnFailure or Never",
        );
    }
}

pub fn service_account(draft: &Draft) {
    let lacks = |key| draft.at("driver.template.spec").at(key).value.is_empty();
    if !draft.has(ACCOUNT) && lacks("serviceAccountName") && lacks("serviceAccount") {
        draft.warn(
            [draft.at("driver.serviceAccount")],
            "the driver exits unless the account default may manage pods",
            "name one that may",
        );
    }
}
