//! Checks of the keys in `flinkConfiguration`.

use std::collections::BTreeSet;
use std::ops::Bound;

use super::deployment::TURN_ON_HA;
use super::draft::{Draft, quoted};
use super::table::*;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::text;
use crate::policy::flink::Version;
use crate::policy::flink::model::effective::Entry;
use crate::policy::flink::model::memory::Process;
use crate::policy::flink::model::options::Type;
use crate::policy::flink::model::values;

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("forbidden-key", CLUSTER, EachKey(forbidden), "`kubernetes.namespace`, `kubernetes.cluster-id` and `high-availability.cluster-id` are not set"),
    Validation.check("forbidden-default", CLUSTER, Once(forbidden_in_defaults), "The operator's defaults do not set those three either"),
    Validation.check("rollback-ha", CLUSTER, Once(rollback), "Rollback has high availability"),
    Validation.check("health-check", CLUSTER, Once(health_check), "The cluster's health check has JobManager recovery"),
    Deployment.check("deployed-type", CLUSTER, EachKey(deployed_type), "Ports, slots and the `kubernetes.*` keys that deployment reads are of their types"),
    Deployment.check("deployed-minimum", CLUSTER, EachKey(deployed_minimum), "Slots, cores, the blob server's port and the JobManager's limit factors are not too low"),
    Deployment.check("key-overlap", CLUSTER, Many(overlaps), "On Flink 2, no key is the start of another, as `state.backend` is of `state.backend.incremental`").since(12),
    Later.check("limit-factor", CLUSTER, EachKey(minimum), "The TaskManager's limit factors are 1 or more"),
    Later.check("key-type", BOTH, EachKey(known_type), "A known key has a value of its type"),
];

const FORBIDDEN: [&str; 3] = [
    "kubernetes.namespace",
    "kubernetes.cluster-id",
    "high-availability.cluster-id",
];
const ROLLBACK: &str = "kubernetes.operator.deployment.rollback.enabled";
const HEALTH_CHECK: &str = "kubernetes.operator.cluster.health-check.enabled";
const RECOVERY: &[&str] = &[
    "kubernetes.operator.jm-deployment-recovery.enabled",
    "kubernetes.operator.reconciler.jm-deployment-recovery.enabled",
];
const CORES: &str = "taskmanager.cpu.cores";
const SLOTS: &str = "taskmanager.numberOfTaskSlots";

fn forbidden(draft: &Draft<'_>, entry: Entry<'_>) -> Option<Diagnostic> {
    (FORBIDDEN.contains(&entry.key))
        .then(|| draft.at_key(entry.key, "the operator sets this key itself", "remove it"))
}

fn forbidden_in_defaults(draft: &Draft<'_>) -> Option<Diagnostic> {
    forbidden(draft, draft.config.option(&FORBIDDEN)?)
}

fn rollback(draft: &Draft<'_>) -> Option<Diagnostic> {
    draft.unless_typed(&[ROLLBACK], Type::BOOLEAN).or_else(|| {
        (draft.config.boolean(&[ROLLBACK])? && !draft.config.has_high_availability())
            .then(|| draft.at_key(ROLLBACK, "a rollback needs high availability", TURN_ON_HA))
    })
}

fn health_check(draft: &Draft<'_>) -> Option<Diagnostic> {
    draft
        .unless_typed(&[HEALTH_CHECK], Type::BOOLEAN)
        .or_else(|| {
            draft
                .config
                .boolean(&[HEALTH_CHECK])
                .filter(|is_on| *is_on)?;
            let recovery = draft.config.option(RECOVERY)?;
            let what = "the health check needs it, to restart an unhealthy job";
            draft.unless_typed(RECOVERY, Type::BOOLEAN).or_else(|| {
                (!values::boolean(recovery.value)?).then(|| {
                    draft.at_key(
                        recovery.key,
                        what,
                        format!("use true, or turn off {HEALTH_CHECK}"),
                    )
                })
            })
        })
}

/// The operator works out a limit factor from `resources`, if it can.
fn is_set_by_resources(draft: &Draft<'_>, key: &str) -> bool {
    let sets = |it: &Process| {
        key.starts_with(it.kubernetes_prefix()) && draft.resources(*it).get("limits").is_set()
    };
    key.ends_with(".limit-factor") && Process::BOTH.iter().any(sets)
}

/// The type that the operator demands of a key as it builds a cluster's objects, if it reads the key then.
fn type_when_deployed(draft: &Draft<'_>, key: &str) -> Option<Type> {
    let (spec, config) = (draft.spec, &draft.config);
    let is_standalone = spec.is_standalone();
    let has_cpu = |process| draft.amount(process, "cpu").is_some();
    if is_set_by_resources(draft, key) {
        return None;
    }
    let is_read = match key {
        // Elsewhere Flink takes a range of ports.
        "blob.server.port" | "taskmanager.rpc.port" | "rest.bind-port" | "rest.port" => {
            return Some(Type::INTEGER);
        }
        "high-availability.jobmanager.port" => {
            return config.has_high_availability().then_some(Type::INTEGER);
        }
        "kubernetes.env.secretKeyRef" | "kubernetes.jobmanager.tolerations" => {
            return Some(Type::MAPS);
        }
        "kubernetes.taskmanager.tolerations" => return is_standalone.then_some(Type::MAPS),
        "kubernetes.container.image.pull-policy" => spec.image_pull_policy.is_none(),
        "kubernetes.jobmanager.cpu.amount" => !has_cpu(Process::JobManager),
        "kubernetes.jobmanager.cpu" => {
            !has_cpu(Process::JobManager)
                && config.get("kubernetes.jobmanager.cpu.amount").is_none()
        }
        "kubernetes.taskmanager.cpu" => {
            is_standalone
                && !has_cpu(Process::TaskManager)
                && config.get("kubernetes.taskmanager.cpu.amount").is_none()
        }
        "kubernetes.taskmanager.cpu.amount" => is_standalone && !has_cpu(Process::TaskManager),
        "kubernetes.decorator.hadoop-conf-mount.enabled"
        | "kubernetes.decorator.kerberos-mount.enabled" => !is_standalone,
        "kubernetes.taskmanager.annotations"
        | "kubernetes.taskmanager.labels"
        | "kubernetes.taskmanager.node-selector"
        | "kubernetes.taskmanager.cpu.limit-factor"
        | "kubernetes.taskmanager.memory.limit-factor" => is_standalone,
        // With a malformed one of these the job starts, and then every pass of the operator fails.
        "kubernetes.operator.job.upgrade.ignore-pending-savepoint"
        | "kubernetes.operator.snapshot.resource.enabled" => {
            spec.job.is_some() && config.release() >= Version(1, 15)
        }
        _ if RECOVERY.contains(&key) => config.option(RECOVERY)?.key == key,
        SLOTS
        | "jobmanager.rpc.port"
        | CORES
        | "kubernetes.hostnetwork.enabled"
        | "kubernetes.jobmanager.annotations"
        | "kubernetes.jobmanager.labels"
        | "kubernetes.jobmanager.node-selector"
        | "kubernetes.jobmanager.cpu.limit-factor"
        | "kubernetes.jobmanager.memory.limit-factor"
        | "kubernetes.rest-service.annotations"
        | "kubernetes.rest-service.exposed.type"
        | "kubernetes.secrets"
        | "kubernetes.operator.jm-deployment.startup.probe.enabled"
        | "kubernetes.operator.pod-template.merge-arrays-by-name" => true,
        _ => false,
    };
    Type::of(key).filter(|_| is_read)
}

fn deployed_type(draft: &Draft<'_>, entry: Entry<'_>) -> Option<Diagnostic> {
    let expected = type_when_deployed(draft, entry.key)?;
    (!expected.accepts(entry.value)).then(|| draft.malformed(entry, expected))
}

fn too_low(
    draft: &Draft<'_>,
    entry: Entry<'_>,
    is_enough: fn(f64) -> bool,
    fix: &str,
) -> Option<Diagnostic> {
    (!is_enough(values::number(entry.value)?)).then(|| {
        let what = format!("{} is too low", quoted(entry.key, entry.value));
        draft.at_key(entry.key, what, fix)
    })
}

fn below_one(draft: &Draft<'_>, entry: Entry<'_>) -> Option<Diagnostic> {
    too_low(draft, entry, |number| number >= 1.0, "use 1 or more")
}

fn deployed_minimum(draft: &Draft<'_>, entry: Entry<'_>) -> Option<Diagnostic> {
    match entry.key {
        key if is_set_by_resources(draft, key) => None,
        // Flink minds the slots only because it takes them for the number of cores.
        SLOTS => below_one(draft, entry).filter(|_| draft.config.get(CORES).is_none()),
        CORES => too_low(draft, entry, |cores| cores > 0.0, "use a number above 0"),
        "blob.server.port" => too_low(draft, entry, |port| port >= 0.0, "use a port's number"),
        "kubernetes.jobmanager.cpu.limit-factor" | "kubernetes.jobmanager.memory.limit-factor" => {
            below_one(draft, entry)
        }
        _ => None,
    }
}

fn minimum(draft: &Draft<'_>, entry: Entry<'_>) -> Option<Diagnostic> {
    let keys = [
        SLOTS,
        "kubernetes.taskmanager.cpu.limit-factor",
        "kubernetes.taskmanager.memory.limit-factor",
    ];
    keys.contains(&entry.key).then(|| below_one(draft, entry))?
}

fn known_type(draft: &Draft<'_>, entry: Entry<'_>) -> Option<Diagnostic> {
    let expected = Type::of(entry.key)?;
    // The pod reads the value from a file, without the spaces around it, and may expand a variable first.
    let is_fine = expected.accepts(entry.value.trim()) || entry.value.contains('$');
    (!is_fine).then(|| draft.malformed(entry, expected))
}

/// Flink 2's file is nested YAML, where a key cannot hold both a value and other keys.
fn overlaps(draft: &Draft<'_>) -> Vec<Diagnostic> {
    let (spec, flink) = (draft.spec, draft.flink_version());
    if flink < Some(Version(2, 0)) {
        return Vec::new();
    }
    let reaches_the_file = |key: &&str| {
        // The operator drops its own keys and the addresses, and merges the annotations into one key.
        let others = [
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
        !others.iter().any(|start| key.starts_with(start)) && !addresses.contains(key)
    };
    let own = spec.flink_configuration.iter().map(|(key, _)| key);
    let written: BTreeSet<_> = own
        .chain(draft.config.defaults().keys(flink))
        .filter(reaches_the_file)
        .collect();
    let added = [
        ("parallelism.default", spec.job.is_some()),
        (
            "high-availability.cluster-id",
            draft.config.has_high_availability(),
        ),
        (
            "kubernetes.container.image.ref",
            spec.image
                .as_ref()
                .is_some_and(|image| !image.trim().is_empty()),
        ),
        (
            "kubernetes.jobmanager.cpu.amount",
            draft.amount(Process::JobManager, "cpu").is_some(),
        ),
        (
            "kubernetes.taskmanager.cpu.amount",
            draft.amount(Process::TaskManager, "cpu").is_some(),
        ),
    ];
    let mut all = written.clone();
    all.extend(
        added
            .iter()
            .filter(|(_, is_added)| *is_added)
            .map(|(key, _)| key),
    );
    let overlap = |key: &str| {
        let start = format!("{key}.");
        let mut later = all.range::<str, _>((Bound::Included(start.as_str()), Bound::Unbounded));
        let longer = later.next().filter(|longer| longer.starts_with(&start))?;
        let mut renamed = ["type", "all", "ref", "amount"]
            .iter()
            .map(|end| format!("{start}{end}"));
        let fix = renamed
            .find(|name| Type::of(name).is_some())
            .map_or("rename or remove one of them".to_owned(), |name| {
                format!("use {name}")
            });
        let what = format!(
            "Flink 2 cannot have both this key and {}",
            text::shorten(longer, 200)
        );
        Some(draft.at_key(key, what, fix))
    };
    written.into_iter().filter_map(overlap).collect()
}
