//! Checks of the keys in `flinkConfiguration`.

use std::collections::BTreeSet;

use super::{deployment::TURN_ON_HA, *};

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("forbidden-key", "`kubernetes.namespace`, `kubernetes.cluster-id` and `high-availability.cluster-id` are not set", EachKey(|draft, key, _| {
        forbidden(draft, key)
    })),
    Validation.check("forbidden-default", "The operator's defaults do not set those three either", Once(|draft| {
        forbidden(draft, draft.config.option(FORBIDDEN)?.key)
    })),
    Validation.check("rollback-ha", "Rollback has high availability", Once(|draft| {
        let key = "kubernetes.operator.deployment.rollback.enabled";
        draft.unless_typed(&[key], Type::BOOLEAN).or_else(|| {
            (draft.config.boolean(&[key])? && !draft.config.has_high_availability())
                .then(|| draft.at_key(key, "a rollback needs high availability", TURN_ON_HA))
        })
    })),
    Validation.check("health-check", "The cluster's health check has JobManager recovery", Once(|draft| {
        let switch = "kubernetes.operator.cluster.health-check.enabled";
        if draft.config.boolean(&[switch]) != Some(true) {
            return draft.unless_typed(&[switch], Type::BOOLEAN);
        } else if draft.config.boolean(RECOVERY) != Some(false) {
            return draft.unless_typed(RECOVERY, Type::BOOLEAN);
        }
        let what = "the health check needs it, to restart an unhealthy job";
        Some(draft.at_key(draft.config.option(RECOVERY)?.key, what, format!("use true, or turn off {switch}")))
    })),
    Deployment.check("deployed-type", "Ports, slots and the `kubernetes.*` keys that deployment reads are of their types", EachKey(|draft, key, _| {
        draft.unless_typed(&[key], type_when_deployed(draft, key)?)
    })),
    Deployment.check("deployed-minimum", "Slots, cores, the blob server's port and the JobManager's limit factors are not too low", EachKey(|draft, key, value| {
        let number = values::number(value)?;
        let (is_low, fix) = match key {
            CORES => (number <= 0.0, "use a number above 0"),
            "blob.server.port" => (number < 0.0, "use a port's number"),
            // Flink minds the slots only because it takes them for the number of cores.
            SLOTS => (number < 1.0 && !draft.has_key(CORES), "use 1 or more"),
            _ => (number < 1.0 && is_limit_factor(draft, key, Process::JobManager), "use 1 or more"),
        };
        is_low.then(|| draft.at_value(key, "{} is too low", fix))
    })),
    Deployment.check("key-overlap", "On Flink 2, no key is the start of another, as `state.backend` is of `state.backend.incremental`", Many(overlaps)).since(12),
    Later.check("limit-factor", "The TaskManager's limit factors are 1 or more", EachKey(|draft, key, value| {
        ((key == SLOTS || is_limit_factor(draft, key, Process::TaskManager)) && values::number(value)? < 1.0)
            .then(|| draft.at_value(key, "{} is too low", "use 1 or more"))
    })),
    Later.check("key-type", "A known key has a value of its type", EachKey(|draft, key, value| {
        // The pod reads the value from a file, without the spaces around it, and may expand a variable first.
        let expected = Type::of(key).filter(|it| !it.accepts(value.trim()) && !value.contains('$'))?;
        Some(draft.malformed(key, expected))
    })).of(BOTH),
];

const FORBIDDEN: &[&str] = &[
    "kubernetes.namespace",
    "kubernetes.cluster-id",
    "high-availability.cluster-id",
];
const RECOVERY: &[&str] = &[
    "kubernetes.operator.jm-deployment-recovery.enabled",
    "kubernetes.operator.reconciler.jm-deployment-recovery.enabled",
];
const CORES: &str = "taskmanager.cpu.cores";
pub const SLOTS: &str = "taskmanager.numberOfTaskSlots";

fn forbidden(draft: &Draft, key: &str) -> Option<Diagnostic> {
    FORBIDDEN
        .contains(&key)
        .then(|| draft.at_key(key, "the operator sets this key itself", "remove it"))
}

/// Not one that the operator works out from `resources`.
fn is_limit_factor(draft: &Draft, key: &str, process: Process) -> bool {
    matches!(
        process.pod_option(key),
        Some("cpu.limit-factor" | "memory.limit-factor")
    ) && !draft.resources(process).get("limits").is_set()
}

/// The type that the operator demands of a key as it builds a cluster's objects, if it reads the key then.
fn type_when_deployed(draft: &Draft, key: &str) -> Option<Type> {
    let (config, is_standalone) = (&draft.config, draft.spec.is_standalone());
    // In native mode it is Flink that builds the TaskManagers, later.
    for &process in &Process::BOTH[..=usize::from(is_standalone)] {
        let lacks_cpu = || draft.amount(process, "cpu").is_none();
        let is_read = match process.pod_option(key) {
            Some("tolerations") => return Some(Type::MAPS),
            Some("annotations" | "labels" | "node-selector") => true,
            Some("cpu.amount") => lacks_cpu(),
            Some("cpu") => lacks_cpu() && !draft.has_key(&format!("{key}.amount")),
            _ => is_limit_factor(draft, key, process),
        };
        if is_read {
            return Type::of(key);
        }
    }
    let is_read = match key.strip_prefix("kubernetes.") {
        Some("env.secretKeyRef") => return Some(Type::MAPS),
        Some("container.image.pull-policy") => draft.text("imagePullPolicy").is_none(),
        Some("decorator.hadoop-conf-mount.enabled" | "decorator.kerberos-mount.enabled") => {
            !is_standalone
        }
        // With a malformed one of these the job starts, and then every pass of the operator fails.
        Some(
            "operator.job.upgrade.ignore-pending-savepoint" | "operator.snapshot.resource.enabled",
        ) => draft.spec.job.is_some() && config.release() >= Version(1, 15),
        Some(
            "hostnetwork.enabled"
            | "rest-service.annotations"
            | "rest-service.exposed.type"
            | "secrets"
            | "operator.jm-deployment.startup.probe.enabled"
            | "operator.pod-template.merge-arrays-by-name",
        ) => true,
        Some(_) => RECOVERY.contains(&key) && config.option(RECOVERY)?.key == key,
        None => match key {
            // Elsewhere Flink takes a range of ports.
            "blob.server.port" | "taskmanager.rpc.port" | "rest.bind-port" | "rest.port" => {
                return Some(Type::INTEGER);
            }
            "high-availability.jobmanager.port" if config.has_high_availability() => {
                return Some(Type::INTEGER);
            }
            _ => [SLOTS, CORES, "jobmanager.rpc.port"].contains(&key),
        },
    };
    is_read.then(|| Type::of(key))?
}

/// Flink 2's file is nested YAML, where a key cannot hold both a value and other keys.
fn overlaps(draft: &Draft) -> Vec<Diagnostic> {
    let flink = draft.flink_version();
    if flink < Some(Version(2, 0)) {
        return Vec::new();
    }
    // The operator drops its own keys and the addresses, and merges the annotations into one key.
    let dropped = [
        "kubernetes.operator.",
        "job.autoscaler.",
        "kubernetes.jobmanager.annotations.",
    ];
    let addresses = [
        "rest.bind-address",
        "jobmanager.bind-host",
        "taskmanager.bind-host",
        "taskmanager.host",
    ];
    let mut written = BTreeSet::from_iter(
        draft
            .keys()
            .map(|(key, _)| key)
            .chain(draft.config.defaults().keys(flink)),
    );
    written.retain(|key| {
        !dropped.iter().any(|start| key.starts_with(start)) && !addresses.contains(key)
    });
    let has_cpu = |process| draft.amount(process, "cpu").is_some();
    let added = [
        draft.spec.job.is_some().then_some("parallelism.default"),
        draft
            .config
            .has_high_availability()
            .then_some("high-availability.cluster-id"),
        draft
            .text("image")
            .is_some_and(|it| !it.trim().is_empty())
            .then_some(IMAGE[0]),
        has_cpu(Process::JobManager).then_some("kubernetes.jobmanager.cpu.amount"),
        has_cpu(Process::TaskManager).then_some("kubernetes.taskmanager.cpu.amount"),
    ];
    let all = Vec::from_iter(written.iter().chain(added.iter().flatten()).sorted());
    let overlap = |key: &&str| {
        let start = format!("{key}.");
        let longer = all
            .get(all.partition_point(|it| **it < &*start))
            .filter(|it| it.starts_with(&start))?;
        let what = format!(
            "Flink 2 cannot have both this key and {}",
            shorten(longer, 200)
        );
        let renamed = ["type", "all", "ref", "amount"]
            .iter()
            .find(|end| Type::of(&format!("{start}{end}")).is_some());
        let fix = renamed.map_or("rename or remove one of them".into(), |end| {
            format!("use {start}{end}")
        });
        Some(draft.at_key(key, what, fix))
    };
    written.iter().filter_map(overlap).collect()
}
