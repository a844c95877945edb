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

use super::{
    MAIN_CONTAINER, Operator, Process, RecordedSpec, Resource, Spec, kinds,
    model::{jvm::JvmFlags, main_container, memory::Bytes, values},
    state::{
        edit::{Effect, Workload as Job},
        way_back::restore_command,
    },
    status,
};
use crate::policy::guards::findings::prelude::*;

const JOBS: &[&Kind] = &[kinds::DEPLOYMENT, kinds::SESSION_JOB];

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
        let state = object.text("status.state");
        let phase = match state {
            "FAILED" | "ABANDONED" => Phase::EndedInFailure,
            _ => Phase::Idle,
        };
        Progress::new(phase, state, object.at("status.error"))
    },
    rerun: "It is not tried again: create a new one",
    ..DEPLOYMENT
};

pub const BLUE_GREEN: Profile = Profile {
    kind: kinds::BLUE_GREEN,
    read: |object| {
        let phase = match object.text("spec.template.spec.job.state") {
            "suspended" => Phase::Idle,
            _ => Phase::Running,
        };
        Progress::new(
            phase,
            object.text("status.blueGreenState"),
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
    let (resource, operator) = (resource(evidence), evidence.config.section::<Operator>());
    let cluster = resource.session_cluster(evidence.facts)?.found();
    let mut job = Job::under(resource, cluster, operator, &evidence.workload.namespace);
    if let Some(question) = vitals::live_job(evidence)? {
        job.checkpoints = evidence.facts.get(question)?.found().cloned();
    }
    Ok(job)
}

/// Whether its spec calls for an action that the operator has not begun.
fn is_ahead(resource: &Arc<Resource>, status: Node) -> bool {
    // Operator 1.7 has no `observedGeneration`.
    let recorded = || {
        status
            .at(status::RECONCILED_SPEC)
            .embedded()?
            .at("resource_metadata.metadata.generation")
            .as_i64()
    };
    status.get("observedGeneration").as_i64().or_else(recorded) != Some(resource.generation) && {
        let edit = Job::new(resource.clone(), None, Operator::default().defaults_in(""))
            .edit(&resource.spec);
        !edit.fields.is_empty() && !matches!(edit.effect, Effect::Deferred | Effect::Snapshot)
    }
}

fn read(object: Node) -> Progress {
    let (resource, status) = (Arc::new(Resource::read(object)), object.get("status"));
    let [job, job_manager, reconciliation] = [
        "jobStatus.state",
        "jobManagerDeploymentStatus",
        "reconciliationStatus.state",
    ]
    .map(|path| status.text(path));
    let has_job = resource.spec.job.is_some();
    let (phase, state) = match (reconciliation, job, job_manager) {
        _ if resource.canary => (Phase::Idle, "a canary"),
        _ if resource.spec.is_suspended() && resource.deployed().is_suspended() => {
            (Phase::Idle, "SUSPENDED")
        }
        (_, state, _) if resource.spec.is_suspended() => (Phase::Idle, state),
        ("ROLLED_BACK", ..) => (Phase::RolledBack, "ROLLED_BACK"),
        _ if status.text("lifecycleState") == "FAILED" => (Phase::Failed, "FAILED"),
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
        .max(status.text("jobStatus.updateTime").parse().ok())
        .filter(|millis| *millis > 0)
        .and_then(|millis| Timestamp::from_millisecond(millis).ok());
    let error = status.get("error");
    let is_retrying = phase == Phase::Passing && !error.is_blank();
    let progress = Progress::new(
        if is_retrying { Phase::Retrying } else { phase },
        state,
        error,
    );
    // The operator's words for a job whose state it can no longer find.
    let is_adrift = has_job
        && [
            "Job Not Found",
            "anual restore required",
            "configmaps have been deleted",
        ]
        .iter()
        .any(|sign| status.text("error").contains(sign));
    let cure = "No plain edit revives it. This shows how to start it from its latest restore point";
    Progress {
        cure: is_adrift.then(|| Fix::run(cure, restore_command(&resource)).into()),
        unapplied_since: is_ahead(&resource, status)
            .then(|| written_at(object, "f:spec").or(since).unwrap_or_default()),
        since,
        sizing: Process::BOTH.map(|process| sizing(&resource.spec, process)),
        model: Some(resource),
        ..progress
    }
}

fn sizing(spec: &Spec, process: Process) -> Sizing {
    let pod = main_container::Pod::as_written(spec, process);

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
    let size = |path| values::resource_memory(spec.json().get(process.field()).at(path).as_str()?);
    // `resources` overrides `resource`.
    let limit = size("resources.limits.memory").or_else(|| size("resources.requests.memory"));
    let keys = ["env.java.opts", "env.java.opts.all", key]
        .map(|key| (key, spec.flink_configuration.get(key).map(str::to_owned)));
    let variables =
        ["FLINK_ENV_JAVA_OPTS", variable, "_JAVA_OPTIONS"].map(|name| (name, pod.variable(name)));
    let texts = keys
        .iter()
        .chain(&variables)
        .filter_map(|(place, text)| Some((*place, text.as_deref()?)));
    let field = if limit.is_some() { resources } else { resource };
    let max_heap = JvmFlags::read(texts).max_heap().map(|(size_of_heap, place)| {
let heap = Bytes(size_of_heap);
let remedy = match limit.or(size("resource.memory")) {
Some(limit) if limit <= size_of_heap => format!("The -Xmx of {heap} in {place} does not fit the container: remove it, or raise {field}"),
_ => format!("Raise {field}, or remove the -Xmx of {heap} from {place}, which leaves too little room beside the heap"),
};
Box::new(MaxHeap { place, remedy })
});
    Sizing {
        field,
        otherwise,
        max_heap,
    }
}
