//! What a spec's pod templates give Flink's own container.

use std::path::{Component, Path};

use super::memory::Process;
use crate::policy::core::json::Node;
use crate::policy::flink::MAIN_CONTAINER;

/// In the order of precedence.
fn templates(spec: Node<'_>, process: Process) -> [Node<'_>; 2] {
    let own = match process {
        Process::JobManager => "jobManager.podTemplate.spec.containers",
        Process::TaskManager => "taskManager.podTemplate.spec.containers",
    };
    [spec.at(own), spec.at("podTemplate.spec.containers")]
}

/// The value of a variable, if the spec holds it.
pub fn variable(spec: Node<'_>, process: Process, name: &str) -> Option<String> {
    let is_named = |item: &Node<'_>, name: &str| item.0["name"] == name;
    let containers = templates(spec, process).into_iter().flat_map(Node::items);
    let main = containers.filter(|container| is_named(container, MAIN_CONTAINER));
    let mut variables = main.flat_map(|container| container.get("env").items());
    variables
        .find(|variable| is_named(variable, name))?
        .get("value")
        .as_string()
}

/// Whether a template may mount a volume at this folder or above it.
pub fn may_mount(spec: Node<'_>, folder: &str) -> bool {
    let as_folder = |path: &str| format!("/{}/", path.trim_matches('/'));
    let lists = [Process::JobManager, Process::TaskManager].map(|process| templates(spec, process));
    // Templates merge by position, so a container need not have its name in each.
    let containers = lists.into_iter().flatten().flat_map(Node::items);
    let mounts = containers.flat_map(|container| container.get("volumeMounts").items());
    let mut paths = mounts.filter_map(|mount| mount.get("mountPath").as_str());
    paths.any(|path| as_folder(folder).starts_with(&as_folder(&path)))
}

/// Whether the files in a directory go with the pods: it is local, and one of them has no lasting volume there.
pub fn is_pod_disk(spec: Node<'_>, directory: &str) -> bool {
    let path = match directory.split_once(':') {
        Some((scheme, path)) if scheme.eq_ignore_ascii_case("file") => Path::new(path),
        Some((scheme, _)) if !scheme.contains('/') => return false,
        _ => Path::new(directory),
    };
    let is_kept = |process| {
        let pods = [spec.get(process), spec].map(|part| part.at("podTemplate.spec"));
        let in_pods = |key| pods.into_iter().flat_map(move |pod| pod.get(key).items());
        let mains = in_pods("containers").filter(|it| {
            it.get("name")
                .as_str()
                .is_none_or(|name| name == MAIN_CONTAINER)
        });
        let mounts = mains.flat_map(|main| main.get("volumeMounts").items());
        let mounts =
            mounts.filter_map(|mount| Some((Path::new(mount.0["mountPath"].as_str()?), mount)));
        let deepest = mounts
            .filter(|(at, _)| path.starts_with(at))
            .max_by_key(|(at, _)| *at);
        deepest.is_some_and(|(_, mount)| {
            let volume = in_pods("volumes").find(|volume| volume.get("name") == mount.get("name"));
            !volume.is_some_and(|it| it.get("emptyDir").is_set() || it.get("ephemeral").is_set())
        })
    };
    path.components().any(|part| part == Component::ParentDir)
        || !is_kept("jobManager")
        || !is_kept("taskManager")
}
