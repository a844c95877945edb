//! What in a pod template may choose a scheduler. None of it is proof: the operator mounts its own
//! configuration over the image's, and only the running JobManager knows what took effect.

use crate::policy::core::Node;
use crate::policy::flink::{
    FlinkConfiguration, MAIN_CONTAINER,
    scheduler::evidence::{JVM_PROPERTY, Source},
};

pub fn find(spec: Node, keys: &FlinkConfiguration) -> Option<Source> {
    let in_keys = |(key, value): (&str, &str)| {
        variable_hint(key.strip_prefix("containerized.master.env.")?, Some(value))
    };
    let mut templates = ["jobManager.podTemplate", "podTemplate"].into_iter();
    templates
        .find_map(|path| hint(spec.at(path)))
        .or_else(|| keys.iter().find_map(in_keys))
}

fn hint(template: Node) -> Option<Source> {
    let mut containers = template.at("spec.containers").items();
    let main = containers.find(|it| it.get("name") == MAIN_CONTAINER)?;
    let in_variable = |it: Node| variable_hint(it.get("name").as_str()?, it.get("value").as_str());
    let mut mounts = main.get("volumeMounts").items();
    let is_mounted = mounts.any(|it| {
        it.get("mountPath")
            .as_str()
            .is_some_and(covers_configuration)
    });
    main.get("env")
        .items()
        .find_map(in_variable)
        .or(is_mounted.then_some(Source::MountedFile))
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
