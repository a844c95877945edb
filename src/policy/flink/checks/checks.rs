//! The table of checks. docs/checks.md is generated from it.

use std::ops::RangeInclusive;

use super::draft::{Draft, Problem};
use super::{autoscaler, deployment, job, jvm, keys, memory, references};
use crate::policy::flink::Kind;
use crate::policy::flink::model::effective::Entry;
use crate::policy::flink::model::memory::Process;

use Find::{EachKey, EachProcess, Many, Once};
use Stage::{Deployment, Later, Validation};

pub struct Check {
    pub stage: Stage,
    pub kinds: &'static [Kind],
    /// The minor numbers of the operator's releases to which it applies.
    pub releases: RangeInclusive<u32>,
    pub find: Find,
    pub demand: &'static str,
}

/// When a spec that fails a check goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The operator rejects it.
    Validation,
    /// The operator accepts it, stops the running job, and then cannot build the new cluster.
    Deployment,
    /// It fails in the pod, or part of it is ignored.
    Later,
}

pub enum Find {
    Once(fn(&Draft<'_>) -> Option<Problem>),
    Many(fn(&Draft<'_>) -> Vec<Problem>),
    EachProcess(fn(&Draft<'_>, Process) -> Option<Problem>),
    /// Each key of the spec's own `flinkConfiguration`.
    EachKey(fn(&Draft<'_>, Entry<'_>) -> Option<Problem>),
}

const CLUSTER: &[Kind] = &[Kind::FlinkDeployment];
const SESSION_JOB: &[Kind] = &[Kind::FlinkSessionJob];
const BOTH: &[Kind] = &[Kind::FlinkDeployment, Kind::FlinkSessionJob];
const SNAPSHOT: &[Kind] = &[Kind::FlinkStateSnapshot];

const ALL: RangeInclusive<u32> = since(0);

const fn since(minor: u32) -> RangeInclusive<u32> {
    minor..=u32::MAX
}

const fn until(minor: u32) -> RangeInclusive<u32> {
    0..=minor
}

const fn check(
    stage: Stage,
    kinds: &'static [Kind],
    releases: RangeInclusive<u32>,
    find: Find,
    demand: &'static str,
) -> Check {
    Check {
        stage,
        kinds,
        releases,
        find,
        demand,
    }
}

#[rustfmt::skip]
pub static CHECKS: &[Check] = &[
    check(Validation, CLUSTER, ALL, Once(deployment::name), "The name is a DNS label of at most 45 characters that starts with a letter"),
    check(Validation, CLUSTER, ALL, Once(deployment::has_version), "`flinkVersion` is set"),
    check(Validation, CLUSTER, since(9), Once(deployment::version_is_supported), "`flinkVersion` is `v1_15` or newer"),
    check(Validation, CLUSTER, ALL, Once(deployment::version_after_suspend), "`flinkVersion` stays while a stateful job is suspended with `last-state`"),
    check(Validation, CLUSTER, ALL, Once(deployment::service_account), "`serviceAccount` is set"),
    check(Validation, CLUSTER, ALL, Once(deployment::ingress), "An `ingress` has a `template` that gives a URL"),
    check(Validation, CLUSTER, ALL, Many(deployment::log_files), "`logConfiguration` has only `log4j-console.properties` and `logback-console.xml`"),
    check(Validation, CLUSTER, ALL, EachProcess(deployment::replicas), "`replicas` is 1 or more"),
    check(Validation, CLUSTER, ALL, Once(deployment::standby_needs_ha), "More than one JobManager has high availability"),
    check(Validation, CLUSTER, ALL, EachProcess(memory::is_readable), "`resource.memory` is a whole number and a unit"),
    check(Validation, CLUSTER, ALL, EachProcess(memory::keys_add_up), "Without `resource.memory`, the memory keys give a size and add up"),
    check(Validation, CLUSTER, ALL, EachProcess(deployment::storage), "`ephemeralStorage` is a Kubernetes quantity"),
    check(Validation, CLUSTER, ALL, Once(deployment::keeps_its_kind), "A deployed cluster does not gain or lose its `job`"),
    check(Validation, CLUSTER, ALL, Once(deployment::keeps_its_mode), "A deployed cluster keeps its `mode`"),
    check(Validation, CLUSTER, ALL, EachKey(keys::forbidden), "`kubernetes.namespace`, `kubernetes.cluster-id` and `high-availability.cluster-id` are not set"),
    check(Validation, CLUSTER, ALL, Once(keys::forbidden_in_defaults), "The operator's defaults do not set those three either"),
    check(Validation, CLUSTER, ALL, Once(keys::rollback), "Rollback has high availability"),
    check(Validation, CLUSTER, ALL, Once(keys::health_check), "The cluster's health check has JobManager recovery"),
    check(Validation, BOTH, ALL, Once(job::parallelism), "`job.parallelism` is 1 or more, unless `taskManager.replicas` is set"),
    check(Validation, BOTH, ALL, Once(job::checkpoint_directory), "A stateful `upgradeMode` has a checkpoint directory"),
    check(Validation, BOTH, ALL, Once(job::savepoint_directory), "Savepoint upgrades, a savepoint nonce, periodic savepoints and a maximum checkpoint age have a savepoint directory"),
    check(Validation, CLUSTER, since(8), Once(job::redeploy_has_savepoint), "A new `savepointRedeployNonce` has an `initialSavepointPath`"),
    check(Validation, CLUSTER, until(9), Once(job::last_state_has_ha), "`last-state` has high availability"),
    check(Validation, CLUSTER, until(9), Once(job::switch_to_last_state), "A switch to `last-state` from no high availability has a savepoint directory"),
    check(Validation, BOTH, ALL, Once(autoscaler::switch), "`job.autoscaler.enabled` is true or false"),
    check(Validation, BOTH, ALL, Once(autoscaler::scale_down_factor), "Autoscaler: `scale-down.max-factor` is 0 or more"),
    check(Validation, BOTH, ALL, Once(autoscaler::scale_up_factor), "Autoscaler: `scale-up.max-factor` is 0 or more"),
    check(Validation, BOTH, ALL, Once(autoscaler::boundary), "Autoscaler: `target.utilization.boundary` is 0 or more"),
    check(Validation, BOTH, ALL, Once(autoscaler::target), "Autoscaler: the target utilization is 0 or more, and from 1.11 at most 1"),
    check(Validation, BOTH, since(11), Once(autoscaler::max_utilization), "Autoscaler: `utilization.max` is from the target to 1"),
    check(Validation, BOTH, since(11), Once(autoscaler::min_utilization), "Autoscaler: `utilization.min` is from 0 to the target"),
    check(Validation, BOTH, since(12), Once(autoscaler::coefficient), "Autoscaler: `observed-scalability.coefficient-min` is from 0.01 to 1"),
    check(Validation, BOTH, since(8), Once(autoscaler::excluded_periods), "Autoscaler: `excluded.periods` can be read"),
    check(Validation, SESSION_JOB, ALL, Once(references::cluster_name), "`deploymentName` is a valid name for a cluster"),
    check(Validation, SESSION_JOB, ALL, Once(references::has_job), "`job` is set"),
    check(Validation, SESSION_JOB, ALL, Once(references::keeps_its_cluster), "A deployed job keeps its `deploymentName`"),
    check(Validation, SESSION_JOB, ALL, Once(references::cluster_is_for_sessions), "The cluster has no `job` of its own"),
    check(Validation, SESSION_JOB, until(9), Once(references::not_last_state), "`upgradeMode` is not `last-state`"),
    check(Validation, SESSION_JOB, since(15), Once(references::jar_scheme), "`jarURI` is a URI with a scheme that the operator allows"),
    check(Validation, SESSION_JOB, since(15), Once(references::jar_host), "`jarURI` has a host, which is not a private or local address"),
    check(Validation, SNAPSHOT, ALL, Once(references::one_kind_of_snapshot), "Exactly one of `savepoint` and `checkpoint` is set"),
    check(Validation, SNAPSHOT, ALL, Once(references::names_a_target), "`jobReference` has a kind and a name, unless the savepoint `alreadyExists`"),

    check(Deployment, CLUSTER, ALL, EachProcess(memory::adds_up), "The memory adds up, by Flink's own arithmetic"),
    check(Deployment, CLUSTER, ALL, Once(deployment::pull_policy), "`imagePullPolicy` is `Always`, `IfNotPresent` or `Never`"),
    check(Deployment, CLUSTER, ALL, Once(job::jar), "`jarURI` is a URI; native mode has one, unless for Python; standalone mode has a scheme"),
    check(Deployment, CLUSTER, until(9), Once(job::operator_takes_remote_jar), "A native application's jar is `local://`"),
    check(Deployment, CLUSTER, ALL, EachKey(keys::deployed_type), "Ports, slots and the `kubernetes.*` keys that deployment reads are of their types"),
    check(Deployment, CLUSTER, ALL, EachKey(keys::deployed_minimum), "Slots, cores, the blob server's port and the JobManager's limit factors are not too low"),
    check(Deployment, CLUSTER, since(12), Many(keys::overlaps), "On Flink 2, no key is the start of another, as `state.backend` is of `state.backend.incremental`"),

    check(Later, CLUSTER, ALL, EachProcess(jvm::heap_fits), "`-Xmx` fits the container, and `-Xms` is not above it"),
    check(Later, CLUSTER, ALL, EachProcess(jvm::reads_its_options), "The JVM can read its sizes, and has one garbage collector"),
    check(Later, CLUSTER, ALL, EachProcess(deployment::cpu), "`cpu` is not negative"),
    check(Later, CLUSTER, ALL, EachKey(keys::minimum), "The TaskManager's limit factors are 1 or more"),
    check(Later, CLUSTER, ALL, Once(deployment::image_matches_version), "The tag of an image named `flink` agrees with `flinkVersion`"),
    check(Later, CLUSTER, until(8), Once(deployment::version_is_supported), "`flinkVersion` is `v1_15` or newer"),
    check(Later, CLUSTER, ALL, Once(job::ha_type), "The type of high availability is one that Flink has, or a class"),
    check(Later, CLUSTER, ALL, Once(job::ha_storage), "High availability has a `storageDir`"),
    check(Later, CLUSTER, ALL, Many(job::state_is_shared), "A state directory on `file:` is on a mounted volume"),
    check(Later, CLUSTER, ALL, Once(job::flink_fetches_jar), "Flink can fetch a remote jar: it is 1.19 or newer, and plain `http` is allowed if used"),
    check(Later, CLUSTER, ALL, EachKey(keys::savepoint_path), "The savepoint to start from is in `initialSavepointPath`, not in a key"),
    check(Later, BOTH, ALL, EachKey(keys::known_type), "A known key has a value of its type"),
    check(Later, BOTH, ALL, EachKey(keys::spelling), "No key is a near miss of a known one"),
    check(Later, BOTH, ALL, EachKey(keys::is_new_enough), "A renamed key for state, restarts or JVM options has the name that this Flink reads"),
    check(Later, SESSION_JOB, ALL, Once(references::cluster_exists), "The cluster exists"),
    check(Later, SESSION_JOB, since(15), Once(references::jar_host_in_cluster), "The host in `jarURI` does not look like a Service"),
    check(Later, SNAPSHOT, ALL, Once(references::target_exists), "The job of a pending snapshot exists"),
];
