//! The findings that are particular to Flink, and how all findings read its kinds.

pub mod adaptive_scheduler;
pub mod blocked_delete;
pub mod crash_loop;
mod last_savepoint;
pub mod not_running;
pub mod stored_spec;
pub mod stuck_delete;
pub mod stuck_edit;
pub mod vitals;

use std::sync::Arc;

use jiff::Timestamp;

use super::model::jvm::JvmFlags;
use super::model::memory::{Bytes, Process};
use super::model::{main_container::Pod, values};
use super::state::edit::{Effect, Workload as Job};
use super::state::way_back::restore_command;
use super::{MAIN_CONTAINER, Operator, Resource, Spec, kinds, status};
use crate::policy::core::diagnostic::Fix;
use crate::policy::core::facts::Need;
use crate::policy::core::json::Node;
use crate::policy::guards::findings::Evidence;
use crate::policy::guards::findings::workload::{
    Phase, Profile, Progress, Workload, word, written_at,
};
use crate::policy::guards::not_running::memory::{MaxHeap, Sizing};

/// The operator's words for a job whose state it can no longer find.
const STATE_IS_ADRIFT: [&str; 3] = [
    "Job Not Found",
    "anual restore required",
    "configmaps have been deleted",
];

pub const DEPLOYMENT: Profile = Profile {
    kind: kinds::DEPLOYMENT,
    read,
    roles: ["JobManager", "TaskManager"],
    main_container: Some(MAIN_CONTAINER),
    rerun: "An edit of the spec, such as a new restartNonce, deploys it again. See first in weir explain what a restart does to its state",
};

pub const SESSION_JOB: Profile = Profile {
    kind: kinds::SESSION_JOB,
    ..DEPLOYMENT
};

pub const SNAPSHOT: Profile = Profile {
    kind: kinds::SNAPSHOT,
    read: |object| {
        let state = word(object, "status.state");
        let has_failed = matches!(&*state, "FAILED" | "ABANDONED");
        Progress::new(
            if has_failed {
                Phase::EndedInFailure
            } else {
                Phase::Idle
            },
            state,
            object.at("status.error"),
        )
    },
    rerun: "It is not tried again: create a new one",
    ..DEPLOYMENT
};

pub const BLUE_GREEN: Profile = Profile {
    kind: kinds::BLUE_GREEN,
    read: |object| {
        let is_suspended = word(object, "spec.template.spec.job.state") == "suspended";
        let phase = if is_suspended {
            Phase::Idle
        } else {
            Phase::Running
        };
        Progress::new(
            phase,
            word(object, "status.blueGreenState"),
            object.at("status.error"),
        )
    },
    ..DEPLOYMENT
};

/// For a FlinkDeployment or a FlinkSessionJob.
pub fn resource(workload: &Workload) -> Arc<Resource> {
    let model = workload
        .progress
        .model
        .clone()
        .and_then(|model| model.downcast().ok());
    model.expect("a Flink finding names the kinds that have a model")
}

/// The same with a session job's cluster, the operator's defaults, and what its JobManager says.
fn job<'a>(evidence: &Evidence<'a>) -> Result<Job<'a>, Need> {
    let (resource, operator) = (resource(evidence.workload), &evidence.config.flink_operator);
    let (cluster, namespace) = (
        resource.session_cluster(evidence.facts)?.found(),
        &evidence.workload.namespace,
    );
    Ok(Job {
        knows_defaults: operator.is_known_in(namespace)
            && (cluster.is_some() || !resource.is_session_job()),
        checkpoints: match vitals::live_job(evidence)? {
            Some(question) => evidence.facts.get(question)?.found().cloned(),
            None => None,
        },
        ..Job::new(resource, cluster, operator.defaults_in(namespace))
    })
}

/// Whether its spec calls for an action that the operator has not begun.
fn is_ahead(resource: &Arc<Resource>, status: Node<'_>) -> bool {
    // Operator 1.7 has no `observedGeneration`.
    let recorded = || {
        status
            .at(status::RECONCILED_SPEC)
            .embedded()?
            .pointer("/resource_metadata/metadata/generation")?
            .as_i64()
    };
    status.get("observedGeneration").as_i64().or_else(recorded) != Some(resource.generation) && {
        let edit = Job::new(resource.clone(), None, Operator::default().defaults_in(""))
            .edit(&resource.spec);
        !edit.fields.is_empty() && !matches!(edit.effect, Effect::Deferred | Effect::Snapshot)
    }
}

fn read(object: Node<'_>) -> Progress {
    let (resource, status) = (Arc::new(Resource::read(object)), object.get("status"));
    let [job, job_manager, reconciliation] = [
        "jobStatus.state",
        "jobManagerDeploymentStatus",
        "reconciliationStatus.state",
    ]
    .map(|path| word(status, path));
    let has_job = resource.spec.job.is_some();
    let (phase, state) = match (&*reconciliation, &*job, &*job_manager) {
        _ if resource.canary => (Phase::Idle, "a canary"),
        _ if resource.spec.is_suspended() && resource.deployed().is_suspended() => {
            (Phase::Idle, "SUSPENDED")
        }
        (_, state, _) if resource.spec.is_suspended() => (Phase::Idle, state),
        ("ROLLED_BACK", ..) => (Phase::RolledBack, "ROLLED_BACK"),
        _ if word(status, "lifecycleState") == "FAILED" => (Phase::Failed, "FAILED"),
        (state @ ("UPGRADING" | "ROLLING_BACK"), ..) => (Phase::Passing, state),
        (_, "FAILED", _) if has_job => (Phase::Failed, "FAILED"),
        (_, "FINISHED", _) if has_job => (Phase::Idle, "FINISHED"),
        (_, "RUNNING", "READY" | "") => (Phase::Running, "RUNNING"),
        (_, _, "READY") if !has_job => (Phase::Running, "READY"),
        (_, "" | "RUNNING" | "RECONCILING", state) if !matches!(state, "READY" | "") => {
            (Phase::Passing, state)
        }
        (_, state, _) => (Phase::Passing, state),
    };
    let reconciled_at = status
        .at("reconciliationStatus.reconciliationTimestamp")
        .as_i64();
    let since = reconciled_at
        .max(word(status, "jobStatus.updateTime").parse().ok())
        .filter(|millis| *millis > 0)
        .and_then(|millis| Timestamp::from_millisecond(millis).ok());
    let phase = if phase == Phase::Passing && !status.get("error").is_blank() {
        Phase::Retrying
    } else {
        phase
    };
    let progress = Progress::new(phase, state.to_owned(), status.get("error"));
    let is_adrift = has_job
        && STATE_IS_ADRIFT
            .iter()
            .any(|sign| word(status, "error").contains(sign));
    let cure = "No plain edit revives it. This shows how to start it from its latest restore point";
    Progress {
        cure: is_adrift.then(|| Fix::run(cure, restore_command(&resource)).into()),
        unapplied_since: is_ahead(&resource, status)
            .then(|| written_at(object, "f:spec").or(since).unwrap_or_default()),
        since,
        sizing: [Process::JobManager, Process::TaskManager]
            .map(|process| sizing(&resource.spec, process)),
        model: Some(resource),
        ..progress
    }
}

fn sizing(spec: &Spec, process: Process) -> Sizing {
    let pod = Pod::as_written(spec, process);
    let (configuration, spec) = (&spec.flink_configuration, spec.json());
    let [key, variable, resource, resources, otherwise] = match process {
        Process::JobManager => [
            "env.java.opts.jobmanager",
            "FLINK_ENV_JAVA_OPTS_JM",
            "spec.jobManager.resource.memory",
            "the memory in spec.jobManager.resources",
            ", or jobmanager.memory.jvm-overhead.fraction if native memory is the cause",
        ],
        Process::TaskManager => [
            "env.java.opts.taskmanager",
            "FLINK_ENV_JAVA_OPTS_TM",
            "spec.taskManager.resource.memory",
            "the memory in spec.taskManager.resources",
            ", or taskmanager.memory.jvm-overhead.fraction if native memory is the cause",
        ],
    };
    let size = |path| values::resource_memory(&spec.get(process.field()).at(path).as_str()?);
    // `resources` overrides `resource`.
    let limit = size("resources.limits.memory").or_else(|| size("resources.requests.memory"));
    let keys = ["env.java.opts", "env.java.opts.all", key]
        .map(|key| (key, configuration.get(key).map(str::to_owned)));
    let variables =
        ["FLINK_ENV_JAVA_OPTS", variable, "_JAVA_OPTIONS"].map(|name| (name, pod.variable(name)));
    let texts = keys
        .iter()
        .chain(&variables)
        .filter_map(|(place, text)| Some((*place, text.as_deref()?)));
    let max_heap = JvmFlags::read(texts).max_heap.map(|flag| MaxHeap {
        size: Bytes(flag.value).to_string(),
        place: flag.place,
        fits: limit
            .or(size("resource.memory"))
            .is_none_or(|limit| flag.value < limit),
    });
    Sizing {
        field: if limit.is_some() { resources } else { resource },
        otherwise,
        max_heap: max_heap.map(Box::new),
    }
}
