//! Checks that the places where a job keeps its state can be reached, and outlive its pods.

use super::draft::{Draft, key_field, problem};
use super::settings::has_placeholder;
use super::table::*;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::flink::model::effective::{Entry, HIGH_AVAILABILITY};
use crate::policy::flink::model::memory::Process;
use crate::policy::flink::model::{keys, main_container as pod};

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Later.check("ha-storage", CLUSTER, Once(ha_storage), "High availability has a `storageDir`"),
    Later.check("storage-scheme", BOTH, Many(schemes), "Checkpoint and savepoint directories have a scheme"),
    Later.check("durable-storage", CLUSTER, Many(outlives_pods), "A local state directory is on a lasting volume in each pod that writes there"),
    Later.check("storage-plugin", CLUSTER, Once(plugin), "On the stock image, the plugin for `s3://` and the like is turned on"),
];

const HA_STORAGE: &[&str] = &[
    "high-availability.storageDir",
    "high-availability.zookeeper.storageDir",
    "recovery.zookeeper.storageDir",
];
const PLUGINS: &str = "ENABLE_BUILT_IN_PLUGINS";

fn ha_storage(draft: &Draft<'_>) -> Option<Diagnostic> {
    let kind = draft
        .config
        .option(HIGH_AVAILABILITY)?
        .value
        .trim()
        .to_ascii_lowercase();
    let needs_it =
        ["kubernetes", "zookeeper"].contains(&&*kind) || kind.starts_with("org.apache.flink.");
    (needs_it
        && draft
            .config
            .option(HA_STORAGE)
            .is_none_or(|it| it.value.trim().is_empty()))
    .then(|| {
        let what = "with high availability and no storage, the JobManager will not start";
        problem(
            key_field(HA_STORAGE[0]),
            what,
            "set it to a path such as s3://bucket/ha",
        )
    })
}

/// Each with the processes whose files there are needed again.
fn directories<'a>(draft: &Draft<'a>) -> impl Iterator<Item = (Entry<'a>, &'static [Process])> {
    let config = &draft.config;
    let ha = config
        .option(HA_STORAGE)
        .filter(|_| config.has_high_availability());
    [
        (config.checkpoint_directory(), &Process::BOTH[..]),
        (config.savepoint_directory(), &Process::BOTH),
        (ha, &[Process::JobManager]),
    ]
    .into_iter()
    .filter_map(|(entry, writers)| Some((entry.filter(|it| !has_placeholder(it.value))?, writers)))
}

fn schemes(draft: &Draft<'_>) -> Vec<Diagnostic> {
    let fault = |(Entry { key, value }, _): (Entry<'_>, _)| {
        let what = match value.trim().strip_prefix("file://") {
            Some(rest) if !rest.starts_with('/') => {
                "Flink takes its first folder for a host, and rejects it"
            }
            _ if !value.contains(":/") && !HA_STORAGE.contains(&key) => {
                "Flink rejects a directory with no scheme"
            }
            _ => return None,
        };
        Some(draft.at_key(
            key,
            what,
            "use a form such as s3://bucket/folder or file:///folder",
        ))
    };
    directories(draft).filter_map(fault).collect()
}

fn outlives_pods(draft: &Draft<'_>) -> Vec<Diagnostic> {
    let fault = |(entry, writers): (Entry<'_>, &[Process])| {
        let loses = |it: &&Process| pod::is_pod_disk(draft.spec, &draft.config, **it, entry.value);
        let process = writers.iter().find(loses)?;
        let what = format!(
            "the {process} has no volume there that outlives its pod, so the state is lost with it"
        );
        let fix = "use storage such as s3://, or mount a shared volume in spec.podTemplate";
        Some(draft.at_key(entry.key, what, fix))
    };
    directories(draft).filter_map(fault).collect()
}

fn plugin(draft: &Draft<'_>) -> Option<Diagnostic> {
    let image = draft
        .spec
        .image
        .as_deref()
        .or_else(|| Some(draft.config.option(keys::IMAGE)?.value))?;
    let repository = image
        .trim_start_matches("docker.io/")
        .split([':', '@'])
        .next()?;
    if !["flink", "library/flink", "apache/flink"].contains(&repository) {
        return None;
    }
    let may_load = |process: Process, jar: &str| {
        let pod = draft.pod(process);
        let (main, variable) = (pod.main(), pod::named(pod.main().get("env"), PLUGINS));
        let by_key = draft
            .config
            .get(&format!("{}{PLUGINS}", process.variable_prefix()));
        let brings_files = |path: &std::path::Path| {
            ["/opt/flink/plugins", "/opt/flink/lib"]
                .iter()
                .any(|it| path.starts_with(it))
        };
        variable.get("valueFrom").is_set()
            || variable.0["value"]
                .as_str()
                .into_iter()
                .chain(by_key)
                .any(|it| it.contains(jar) || it.contains('$'))
            || ["envFrom", "lifecycle"]
                .iter()
                .any(|key| main.get(key).is_set())
            || pod::named(main.get("env"), "FLINK_PLUGINS_DIR").is_set()
            || pod.mount_paths().any(brings_files)
            || draft.config.get("kubernetes.entry.path").is_some()
    };
    directories(draft).find_map(|(entry, _)| {
        let (scheme, _) = entry.value.trim().split_once("://")?;
        let (jar, example) = match scheme {
            "s3" => ("s3-fs", "s3-fs-presto"),
            "s3p" => ("s3-fs-presto", "s3-fs-presto"),
            "s3a" => ("s3-fs-hadoop", "s3-fs-hadoop"),
            "gs" => ("gs-fs", "gs-fs-hadoop"),
            "oss" => ("oss-fs", "oss-fs-hadoop"),
            "wasb" | "wasbs" | "abfs" | "abfss" => ("azure-fs", "azure-fs-hadoop"),
            _ => return None,
        };
        let process = Process::BOTH.into_iter().find(|it| !may_load(*it, jar))?;
        let what = format!("on the stock image, the {process} has no plugin for {scheme}://");
        let fix = format!(
            "set the variable {PLUGINS} to flink-{example}-VERSION.jar in spec.podTemplate"
        );
        Some(draft.at_key(entry.key, what, fix))
    })
}
