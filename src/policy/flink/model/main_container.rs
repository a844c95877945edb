//! What a spec's pod templates give Flink's own container.

use serde::Deserialize;

use super::memory::Process;
use crate::policy::core::json::Node;
use crate::policy::flink::MAIN_CONTAINER;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: String,
    env: Vec<Variable>,
    volume_mounts: Vec<Mount>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Variable {
    name: String,
    value: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Mount {
    mount_path: String,
}

/// In the order of precedence.
fn templates(spec: Node<'_>, process: Process) -> [Node<'_>; 2] {
    let own = match process {
        Process::JobManager => "jobManager.podTemplate.spec.containers",
        Process::TaskManager => "taskManager.podTemplate.spec.containers",
    };
    [spec.at(own), spec.at("podTemplate.spec.containers")]
}

fn read(containers: Node<'_>) -> Option<Vec<Container>> {
    serde_json::from_str(containers.raw()).ok()
}

/// The value of a variable, if the spec holds it.
pub fn variable(spec: Node<'_>, process: Process, name: &str) -> Option<String> {
    let mentions_it = |list: &Node<'_>| list.raw().contains(name);
    let containers = templates(spec, process)
        .into_iter()
        .filter(mentions_it)
        .filter_map(read)
        .flatten();
    let main = containers.filter(|container| container.name == MAIN_CONTAINER);
    main.flat_map(|container| container.env)
        .find(|variable| variable.name == name)?
        .value
}

/// Whether a template may mount a volume at this folder or above it.
pub fn may_mount(spec: Node<'_>, folder: &str) -> bool {
    let as_folder = |path: &str| format!("/{}/", path.trim_matches('/'));
    let covers = |mount: &Mount| as_folder(folder).starts_with(&as_folder(&mount.mount_path));
    let lists = [Process::JobManager, Process::TaskManager].map(|process| templates(spec, process));
    // Templates merge by position, so a container need not have its name in each.
    lists
        .into_iter()
        .flatten()
        .filter(|list| list.is_set())
        .any(|list| {
            read(list).is_none_or(|all| all.iter().flat_map(|it| &it.volume_mounts).any(covers))
        })
}
