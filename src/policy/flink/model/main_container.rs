//! A process's pod, as the operator merges the spec's templates.

use std::{
    collections::HashMap,
    path::{Component, Path},
};

use itertools::Itertools;
use serde_json::Value;

use super::{effective::EffectiveConfig, memory::Process, spec::Spec, values};
use crate::policy::core::{Json, Node};
use crate::policy::flink::MAIN_CONTAINER;

pub const MERGE_BY_NAME: &str = "kubernetes.operator.pod-template.merge-arrays-by-name";

pub struct Pod<'a> {
    pub process: Process,
    /// Lists were merged by position, and by name they would give another pod.
    pub is_merged_by_position: bool,
    pub spec: Node<'a>,
}

impl<'a> Pod<'a> {
    /// `option` is asked how lists merge only if that matters.
    pub fn of<'b>(
        spec: &'a Spec,
        process: Process,
        option: impl Fn(&str) -> Option<&'b str>,
    ) -> Self {
        let (by_position, by_name) = spec.pod(process, || {
            match [spec.json(), spec.json().get(process.field())]
                .map(|it| it.at("podTemplate.spec"))
            {
                [only, none] | [none, only] if !none.is_set() => (only.to_json(), None),
                [common, own] => {
                    let [by_position, by_name] = [false, true].map(|by_name| {
                        let mut merged = common.to_value();
                        merge(&mut merged, &own.to_value(), by_name);
                        Json::of(&merged)
                    });
                    (
                        by_position.clone(),
                        Some(by_name).filter(|it| *it != by_position),
                    )
                }
            }
        });
        let chosen = by_name
            .as_ref()
            .filter(|_| option(MERGE_BY_NAME).and_then(values::boolean) == Some(true));
        Self {
            process,
            is_merged_by_position: by_name.is_some() && chosen.is_none(),
            spec: chosen.unwrap_or(by_position).node(),
        }
    }

    /// For callers that do not know the operator's defaults.
    pub fn as_written(spec: &'a Spec, process: Process) -> Self {
        Self::of(spec, process, |key| spec.flink_configuration.get(key))
    }

    /// Flink takes the last container of its own name.
    pub fn main(&self) -> Node<'_> {
        self.spec.get("containers").named(MAIN_CONTAINER)
    }

    /// A variable of the main container, if the spec holds its value.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.main().get("env").named(name).get("value").as_string()
    }

    /// The main container's, each with its volume's name.
    pub fn mounts(&self) -> impl Iterator<Item = (&Path, &str)> {
        let mounts = self.main().get("volumeMounts").items();
        mounts.filter_map(|it| {
            Some((
                it.get("mountPath").as_str()?.as_ref(),
                it.get("name").as_str()?,
            ))
        })
    }

    /// Whether the templates put this local directory on no volume, or on one that goes with the pod.
    pub fn loses(&self, directory: &Path) -> bool {
        let above = self.mounts().filter(|(at, _)| directory.starts_with(at));
        above.max().is_none_or(|(_, name)| {
            let volume = self.spec.get("volumes").named(name);
            volume.is_set() && sources(volume).all(|kind| kind == "emptyDir" || kind == "ephemeral")
        })
    }
}

/// A volume with none is an `emptyDir`.
pub fn sources(volume: Node<'_>) -> impl Iterator<Item = &str> {
    volume
        .entries()
        .filter_map(|(kind, source)| source.is_object().then_some(kind))
}

fn merge(common: &mut Value, own: &Value, by_name: bool) {
    match (common, own) {
        (_, Value::Null) => {}
        (Value::Object(common), Value::Object(own)) => {
            for (key, value) in own {
                merge(common.entry(key).or_insert(Value::Null), value, by_name);
            }
        }
        (Value::Array(common), Value::Array(own)) => {
            let has_names = by_name && common.iter().chain(own).all(|it| it["name"].is_string());
            let mut places = HashMap::new();
            if has_names {
                // Of namesakes in one list, the operator keeps the last.
                *common = Vec::from_iter(common.drain(..).rev().unique_by(|it| it["name"].clone()));
                common.reverse();
                places.extend(common.iter().map(|it| it["name"].clone()).zip(0..));
            }
            for (position, item) in own.iter().enumerate() {
                let place = match has_names {
                    true => *places.entry(item["name"].clone()).or_insert(common.len()),
                    false => position,
                };
                match common.get_mut(place) {
                    Some(earlier) => merge(earlier, item, by_name),
                    None => common.push(item.clone()),
                }
            }
        }
        (common, own) => *common = own.clone(),
    }
}

/// The path of a directory that is on `file:`, or has no scheme.
pub fn local_path(directory: &str) -> Option<&Path> {
    match directory.trim().split_once(':') {
        Some((scheme, path)) if scheme.eq_ignore_ascii_case("file") => Some(path.as_ref()),
        Some((scheme, _)) if !scheme.contains('/') => None,
        _ => Some(directory.trim().as_ref()),
    }
}

/// Whether the files that this process writes in a directory are certain to go with its pod. The JobManager writes
/// the metadata of every checkpoint and savepoint, so without its files no state is left.
pub fn is_pod_disk(
    spec: &Spec,
    config: &EffectiveConfig,
    process: Process,
    directory: &str,
) -> bool {
    let elsewhere = [
        "fs.default-scheme",
        "kubernetes.persistent-volume-claims",
        "kubernetes.pod-template-file",
        "kubernetes.pod-template-file.default",
        "kubernetes.pod-template-file.jobmanager",
        "kubernetes.pod-template-file.taskmanager",
    ];
    local_path(directory).is_some_and(|path| {
        path.is_absolute()
            && !path.components().contains(&Component::ParentDir)
            && Pod::of(spec, process, |key| config.get(key)).loses(path)
            && config.option(&elsewhere).is_none()
    })
}

/// Whether a directory is local, and the templates do not show that both kinds of pod keep it.
pub fn may_be_pod_disk(spec: &Spec, directory: &str) -> bool {
    local_path(directory).is_some_and(|path| {
        path.components().contains(&Component::ParentDir)
            || Process::BOTH
                .iter()
                .any(|it| Pod::as_written(spec, *it).loses(path))
    })
}
