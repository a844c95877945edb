//! Finds weir's container in a pod, and the logs that it has.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Container, ContainerStatus, Pod};

use crate::policy::core::text;

pub const CONTAINER: &str = "weir";

#[derive(Clone, Copy, PartialEq)]
pub enum ContainerLog {
    Previous,
    Current,
    /// The current log, and whatever is added to it.
    Followed,
}

pub fn container(pod: &Pod) -> Option<&Container> {
    pod.spec
        .as_ref()?
        .containers
        .iter()
        .find(|container| container.name == CONTAINER)
}

fn container_status(pod: &Pod) -> Option<&ContainerStatus> {
    let statuses = pod.status.as_ref()?.container_statuses.as_ref()?;
    statuses.iter().find(|status| status.name == CONTAINER)
}

/// For a container that waits to restart, the kubelet gives the previous log as the current one too.
pub fn available_logs(pod: &Pod) -> &'static [ContainerLog] {
    let Some(status) = container_status(pod) else {
        let phase = pod
            .status
            .as_ref()
            .and_then(|status| status.phase.as_deref());
        return if phase == Some("Running") {
            &[ContainerLog::Current]
        } else {
            &[]
        };
    };
    let has_restarted = status.restart_count > 0
        || status
            .last_state
            .as_ref()
            .is_some_and(|last| last.terminated.is_some());
    let waits = status
        .state
        .as_ref()
        .is_some_and(|state| state.waiting.is_some());
    match (has_restarted, waits) {
        (true, true) => &[ContainerLog::Previous],
        (true, false) => &[ContainerLog::Previous, ContainerLog::Current],
        (false, true) => &[],
        (false, false) => &[ContainerLog::Current],
    }
}

/// A pod's status lags, so one that still looks as if it were starting may be running already.
pub fn has_ended(pod: &Pod) -> bool {
    let state = container_status(pod).and_then(|status| status.state.as_ref());
    let phase = pod
        .status
        .as_ref()
        .and_then(|status| status.phase.as_deref());
    phase == Some("Failed")
        || state.is_some_and(|state| state.terminated.is_some())
        || available_logs(pod) == [ContainerLog::Previous]
}

/// When the container that wrote this log started.
pub fn start_time(pod: &Pod, log: ContainerLog) -> Option<Timestamp> {
    let status = container_status(pod)?;
    let state = match log {
        ContainerLog::Previous => status.last_state.as_ref()?,
        ContainerLog::Current | ContainerLog::Followed => status.state.as_ref()?,
    };
    let started = match (&state.running, &state.terminated) {
        (Some(running), _) => &running.started_at,
        (None, ended) => &ended.as_ref()?.started_at,
    };
    started.as_ref().map(|time| time.0)
}

/// The container's `--audit-log`, unless that is standard output.
pub fn audit_file(container: &Container) -> Option<&str> {
    flag(container, "--audit-log", "WEIR_AUDIT_LOG")
        .filter(|file| !matches!(*file, "-" | "/dev/stdout"))
}

/// The pod's `--audit-history`, or else its own namespace, where an earlier pod may have kept one.
pub fn history_namespace(pod: &Pod) -> Option<&str> {
    flag(container(pod)?, "--audit-history", "WEIR_AUDIT_HISTORY")
        .filter(|namespace| text::is_dns_name(namespace))
        .or(pod.metadata.namespace.as_deref())
}

fn flag<'a>(container: &'a Container, flag: &str, variable: &str) -> Option<&'a str> {
    let mut args = container.args.iter().flatten().map(String::as_str);
    let from_variable = || {
        let mut variables = container.env.iter().flatten();
        variables
            .find(|each| each.name == variable)?
            .value
            .as_deref()
    };
    args.find(|arg| arg.split('=').next() == Some(flag))
        .and_then(|arg| {
            arg.split_once('=')
                .map(|(_, value)| value)
                .or_else(|| args.next())
        })
        .or_else(from_variable)
}
