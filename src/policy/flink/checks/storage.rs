//! Checks that the places where a job keeps its state can be reached, and outlive its pods.

use super::*;

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Later.check("ha-storage", "High availability has a `storageDir`", Once(|draft| {
        let kind = draft.config.option(HIGH_AVAILABILITY)?.value.trim().to_lowercase();
        let needs_it = kind == "kubernetes" || kind == "zookeeper" || kind.starts_with("org.apache.flink.");
        let what = "with high availability and no storage, the JobManager will not start";
        (needs_it && draft.config.option(HA_STORAGE).is_none_or(|it| it.value.trim().is_empty()))
            .then(|| problem(key_field(HA_STORAGE[0]), what, "set it to a path such as s3://bucket/ha"))
    })),
    Later.check("storage-scheme", "Checkpoint and savepoint directories have a scheme", Many(|draft| {
        Vec::from_iter(directories(draft).filter_map(|Entry { key, value }| {
            let what = match value.trim().strip_prefix("file://") {
                Some(rest) if !rest.starts_with('/') => "Flink takes its first folder for a host, and rejects it",
                _ if value.contains(":/") => return None,
                _ if !HA_STORAGE.contains(&key) => "Flink rejects a directory with no scheme",
                _ if value.trim().starts_with('/') || draft.has_key("fs.default-scheme") => return None,
                _ => "with no scheme, it is a folder in the pod",
            };
            Some(draft.at_key(key, what, "use a form such as s3://bucket/folder or file:///folder"))
        }))
    })).of(BOTH),
    Later.check("durable-storage", "A local state directory is on a lasting volume in each pod that writes there", Many(|draft| {
        Vec::from_iter(directories(draft).filter_map(|Entry { key, value }| {
            // Of the files for high availability, only the JobManager's are needed again.
            let writers = if HA_STORAGE.contains(&key) { &[Process::JobManager][..] } else { &Process::BOTH };
            let process = writers.iter().find(|it| pod::is_pod_disk(draft.spec, &draft.config, **it, value))?;
            let what = format!("the {process} has no volume there that outlives its pod, so the state is lost with it");
            Some(draft.at_key(key, what, "use storage such as s3://, or mount a shared volume in spec.podTemplate"))
        }))
    })),
    Later.check("storage-plugin", "On the stock image, the plugin for `s3://` and the like is turned on", Once(plugin)),
];

const HA_STORAGE: &[&str] = &[
    "high-availability.storageDir",
    "high-availability.zookeeper.storageDir",
    "recovery.zookeeper.storageDir",
];
const PLUGINS: &str = "ENABLE_BUILT_IN_PLUGINS";

fn directories<'a>(Draft { config, .. }: &Draft<'a>) -> impl Iterator<Item = Entry<'a>> {
    let ha = config
        .option(HA_STORAGE)
        .filter(|_| config.has_high_availability());
    [
        config.checkpoint_directory(),
        config.savepoint_directory(),
        ha,
    ]
    .into_iter()
    .flatten()
    .filter(|it| !settings::has_placeholder(it.value))
}

fn plugin(draft: &Draft) -> Option<Diagnostic> {
    let image = draft
        .text("image")
        .or_else(|| Some(draft.config.option(IMAGE)?.value));
    let image = image.or((draft.is_proven && !is_for_emr(draft.spec.json())).then_some("flink"))?;
    let repository = image
        .trim_start_matches("docker.io/")
        .split([':', '@'])
        .next()?;
    if !["flink", "library/flink", "apache/flink"].contains(&repository)
        || draft.has_key("kubernetes.entry.path")
    {
        return None;
    }
    let may_load = |process: Process, jar: &str| {
        let pod = draft.pod(process);
        let variable = |name| pod.main().get("env").named(name);
        let by_key = draft.config.get(&process.variable_key(PLUGINS));
        let mut lists = variable(PLUGINS)
            .get("value")
            .as_str()
            .into_iter()
            .chain(by_key);
        let other_ways = [
            variable(PLUGINS).get("valueFrom"),
            variable("FLINK_PLUGINS_DIR"),
            pod.main().get("envFrom"),
            pod.main().get("lifecycle"),
        ];
        lists.any(|it| it.contains(jar) || it.contains('$'))
            || other_ways.iter().any(|it| it.is_set())
            || pod.mounts().any(|(path, _)| {
                path.starts_with("/opt/flink/plugins") || path.starts_with("/opt/flink/lib")
            })
    };
    directories(draft).find_map(|Entry { key, value }| {
        let (scheme, _) = value.trim().split_once("://")?;
        let jar = match scheme {
            "s3" | "s3p" => "s3-fs-presto",
            "s3a" => "s3-fs-hadoop",
            "gs" => "gs-fs-hadoop",
            "oss" => "oss-fs-hadoop",
            "wasb" | "wasbs" | "abfs" | "abfss" => "azure-fs-hadoop",
            _ => return None,
        };
        let needed = if scheme == "s3" { "s3-fs" } else { jar };
        let process = Process::BOTH
            .into_iter()
            .find(|it| !may_load(*it, needed))?;
        let what = format!("on the stock image, the {process} has no plugin for {scheme}://");
        let fix =
            format!("set the variable {PLUGINS} to flink-{jar}-VERSION.jar in spec.podTemplate");
        Some(draft.at_key(key, what, fix))
    })
}
