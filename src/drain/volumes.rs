//! Whether files outlive a cluster's pods.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use crate::policy::core::json::Node;
use crate::policy::flink::MAIN_CONTAINER;

/// Where the JobManager and the TaskManagers mount a volume, and whether it outlives them.
#[derive(Clone, Debug)]
pub struct Volumes([Vec<(PathBuf, bool)>; 2]);

impl Volumes {
    pub fn read(spec: Node<'_>) -> Self {
        Self(["jobManager", "taskManager"].map(|process| {
            let pods = [spec, spec.get(process)].map(|part| part.at("podTemplate.spec").to_value());
            let in_pods = |key| pods.iter().flat_map(move |pod| items(pod, key));
            // Templates merge by position, so a container need not have its name in each.
            let mains = in_pods("containers")
                .filter(|it| it["name"].is_null() || it["name"] == MAIN_CONTAINER);
            let mount = |mount: &Value| {
                let volume = in_pods("volumes").rfind(|volume| volume["name"] == mount["name"]);
                let goes = volume
                    .is_some_and(|it| it["emptyDir"].is_object() || it["ephemeral"].is_object());
                Some((mount["mountPath"].as_str()?.into(), !goes))
            };
            mains
                .flat_map(|main| items(main, "volumeMounts"))
                .filter_map(mount)
                .collect()
        }))
    }

    pub fn is_pod_disk(&self, directory: &str) -> bool {
        let path = match directory.split_once(':') {
            Some((scheme, path)) if scheme.eq_ignore_ascii_case("file") => Path::new(path),
            Some((scheme, _)) if !scheme.contains('/') => return false,
            _ => Path::new(directory),
        };
        let is_kept = |mounts: &Vec<(PathBuf, bool)>| {
            let above = mounts.iter().filter(|(mount, _)| path.starts_with(mount));
            above.max().is_some_and(|(_, outlives)| *outlives)
        };
        path.components().any(|part| part == Component::ParentDir) || !self.0.iter().all(is_kept)
    }
}

fn items<'a>(object: &'a Value, key: &str) -> std::slice::Iter<'a, Value> {
    object[key].as_array().map_or(&[][..], Vec::as_slice).iter()
}
