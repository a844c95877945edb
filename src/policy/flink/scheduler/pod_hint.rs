//! What in a pod template may choose a scheduler. None of it is proof: the operator mounts its own
//! configuration over the image's, and only the running JobManager knows what took effect.

use crate::policy::core::json::Node;
use crate::policy::flink::scheduler::evidence::{JVM_PROPERTY, Source};
use crate::policy::flink::{FlinkConfiguration, MAIN_CONTAINER};

pub fn find(spec: Node<'_>, keys: &FlinkConfiguration) -> Option<Source> {
    let in_keys = |(key, value): (&str, &str)| {
        variable_hint(key.strip_prefix("containerized.master.env.")?, Some(value))
    };
    let mut templates = ["jobManager.podTemplate", "podTemplate"].into_iter();
    templates
        .find_map(|path| hint(spec.at(path)))
        .or_else(|| keys.iter().find_map(in_keys))
}

fn hint(template: Node<'_>) -> Option<Source> {
    let containers = template.at("spec.containers").items();
    let main = containers
        .iter()
        .find(|container| {
            container
                .get("name")
                .as_str()
                .is_some_and(|name| name == MAIN_CONTAINER)
        })?;
    let from_variable = main.get("env").items().iter().find_map(|variable| {
        variable_hint(
            &variable.get("name").as_str()?,
            variable.get("value").as_str(),
        )
    });
    from_variable.or_else(|| {
        let mounts = main.get("volumeMounts").items();
        let mut paths = mounts
            .iter()
            .filter_map(|mount| mount.get("mountPath").as_string());
        paths
            .any(|path| covers_configuration(&path))
            .then_some(Source::MountedFile)
    })
}

/// `value` is `None` when it comes from a ConfigMap or a Secret.
fn variable_hint(name: &str, value: Option<&str>) -> Option<Source> {
    match name {
        "FLINK_PROPERTIES" => {
            let chooses = |value: &str| {
                ["adaptive", "reactive"]
                    .iter()
                    .any(|word| value.to_ascii_lowercase().contains(word))
            };
            value.is_none_or(chooses).then_some(Source::FlinkProperties)
        }
        "FLINK_CONF_DIR" => Some(Source::MountedFile),
        "JAVA_TOOL_OPTIONS"
        | "JDK_JAVA_OPTIONS"
        | "_JAVA_OPTIONS"
        | "JVM_ARGS"
        | "FLINK_ENV_JAVA_OPTS"
        | "FLINK_ENV_JAVA_OPTS_JM" => value?
            .contains(JVM_PROPERTY)
            .then_some(Source::JavaVariable),
        _ => None,
    }
}

fn covers_configuration(mount_path: &str) -> bool {
    matches!(
        mount_path.trim_end_matches('/'),
        "/opt/flink/conf" | "/opt/flink/conf/config.yaml" | "/opt/flink/conf/flink-conf.yaml"
    )
}
