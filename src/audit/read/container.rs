//! Finds weir's container in a pod, and the logs that it has.

use k8s_openapi::api::core::v1::{Container, ContainerStatus, Pod};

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

/// The container's `--audit-log`, unless that is standard output.
pub fn audit_file(container: &Container) -> Option<&str> {
    let mut args = container.args.iter().flatten().map(String::as_str);
    let variable = || {
        let mut variables = container.env.iter().flatten();
        variables
            .find(|variable| variable.name == "WEIR_AUDIT_LOG")?
            .value
            .as_deref()
    };
    args.find(|arg| arg.split('=').next() == Some("--audit-log"))
        .and_then(|flag| flag.strip_prefix("--audit-log=").or_else(|| args.next()))
        .or_else(variable)
        .filter(|file| !matches!(*file, "-" | "/dev/stdout"))
}
