//! What to do about a container that runs out of memory, given what its spec says.

use super::pod::{Exit, Role};
use crate::policy::core::json::Node;
use crate::policy::flink::model::jvm::JvmFlags;
use crate::policy::flink::model::memory::{Bytes, Process};
use crate::policy::flink::model::{main_container, values};
use crate::policy::flink::{FlinkConfiguration, MAIN_CONTAINER};

/// What a FlinkDeployment's spec gives the JobManager, or each TaskManager.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sizing {
    memory: Option<u64>,
    /// `resources`, which overrides `resource`, is set.
    has_resources: bool,
    /// An `-Xmx`, and the key or variable that holds it.
    max_heap: Option<(u64, &'static str)>,
}

impl Sizing {
    pub fn read(spec: Node<'_>, process: Process) -> Self {
        let (part, key, variable) = match process {
            Process::JobManager => (
                "jobManager",
                "env.java.opts.jobmanager",
                "FLINK_ENV_JAVA_OPTS_JM",
            ),
            Process::TaskManager => (
                "taskManager",
                "env.java.opts.taskmanager",
                "FLINK_ENV_JAVA_OPTS_TM",
            ),
        };
        let size = |path| values::resource_memory(&spec.get(part).at(path).as_str()?);
        let resources =
            size("resources.limits.memory").or_else(|| size("resources.requests.memory"));
        let max_heap = || {
            let configuration = FlinkConfiguration::read(spec.get("flinkConfiguration"));
            let keys = ["env.java.opts", "env.java.opts.all", key];
            let keys = keys.map(|key| (key, configuration.get(key).map(str::to_owned)));
            let variables = ["FLINK_ENV_JAVA_OPTS", variable, "_JAVA_OPTIONS"];
            let variables =
                variables.map(|name| (name, main_container::variable(spec, process, name)));
            let texts = keys.iter().chain(&variables);
            let flag =
                JvmFlags::read(texts.filter_map(|(place, text)| Some((*place, text.as_deref()?))))
                    .max_heap?;
            Some((flag.value, flag.place))
        };
        Self {
            memory: resources.or_else(|| size("resource.memory")),
            has_resources: resources.is_some(),
            max_heap: spec.raw().contains("-X").then(max_heap).flatten(),
        }
    }
}

/// `sizing` is the JobManager's and the TaskManagers'.
pub fn remedy(role: Role, container: &str, exit: &Exit, sizing: &[Sizing; 2]) -> String {
    let name = role.to_string().to_lowercase();
    let (part, sizing) = match role {
        Role::JobManager => ("jobManager", sizing[0]),
        Role::TaskManager => ("taskManager", sizing[1]),
        _ => {
            let limit = exit
                .memory_limit
                .map(|limit| format!(" Its container's limit is {}.", Bytes(limit)));
            let limit = limit.unwrap_or_default();
            return match role {
                Role::Master | Role::Worker => {
                    format!("Raise the memory of the {name}'s container.{limit}")
                }
                _ => format!("Raise spark.{name}.memoryOverhead, or spark.{name}.memory.{limit}"),
            };
        }
    };
    if container != MAIN_CONTAINER {
        return "Raise this container's memory limit in the podTemplate.".into();
    }
    let field = match sizing.has_resources {
        true => format!("the memory in spec.{part}.resources"),
        false => format!("spec.{part}.resource.memory"),
    };
    match (sizing.max_heap, exit.memory_limit.or(sizing.memory)) {
        (Some((heap, place)), Some(limit)) if heap >= limit => format!(
            "The -Xmx of {} in {place} does not fit the container's limit of {}: remove it, or raise {field}.",
            Bytes(heap),
            Bytes(limit)
        ),
        (Some((heap, place)), _) => format!(
            "Raise {field}, or remove the -Xmx of {} from {place}, so that Flink leaves room beside the heap.",
            Bytes(heap)
        ),
        _ => format!(
            "Raise {field}, or {name}.memory.jvm-overhead.fraction if native memory is the cause."
        ),
    }
}
