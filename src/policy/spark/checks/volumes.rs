//! Volumes, which reach a pod from five places.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::policy::core::diagnostic::Severity::{Error, Warning};
use crate::policy::core::json::Node;
use crate::policy::core::text::shorten;
use crate::policy::spark::draft::{Draft, Setting};

const LOCAL_DIR: &str = "spark-local-dir-";

/// The spec's volumes by name.
fn declared<'a>(draft: &Draft<'a>) -> HashMap<&'a str, Node<'a>> {
    let volumes = draft.at("volumes").items().into_iter();
    HashMap::from_iter(volumes.filter_map(|it| Some((it.0["name"].as_str()?, it))))
}

/// The volumes that only the operator's pod webhook adds.
pub fn added_by_webhook(draft: &Draft<'_>) -> Vec<String> {
    let (volumes, mounts) = (declared(draft), draft.each("ROLE.volumeMounts", "name"));
    let names = mounts.into_iter().map(|mount| mount.value);
    Vec::from_iter(
        names.filter(|name| volumes.contains_key(&**name) && !name.starts_with(LOCAL_DIR)),
    )
}

/// The name and path of each volume in `sparkConf`.
fn in_keys(draft: &Draft<'_>) -> Vec<(String, Setting)> {
    let prefix = draft.named("kubernetes.ROLE.volumes.");
    Vec::from_iter(draft.conf.iter().filter_map(|(key, path)| {
        let (_, name) = key
            .strip_prefix(&prefix)?
            .strip_suffix(".mount.path")?
            .split_once('.')?;
        Some((name.into(), path.clone()))
    }))
}

pub fn absent(draft: &mut Draft<'_>) {
    let volumes = declared(draft);
    for mount in draft.each("ROLE.volumeMounts", "name") {
        let is_local = mount.value.starts_with(LOCAL_DIR);
        let has_type = |volume: Node<'_>| {
            ["emptyDir", "hostPath", "nfs", "persistentVolumeClaim"]
                .iter()
                .any(|it| volume.get(it).is_set())
        };
        match volumes.get(&*mount.value) {
            None => draft.fault(
                if is_local { Error } else { Warning },
                &mount,
                "it is not among the spec's volumes, so it is not mounted",
                "declare it there",
            ),
            Some(volume) if is_local && !has_type(*volume) => {
                draft.fault(
                    Error,
                    &mount,
                    "Spark cannot use that type for a local directory",
                    "use emptyDir, hostPath, nfs or persistentVolumeClaim",
                );
            }
            _ => {}
        }
    }
    let mut in_pod = HashSet::<_>::from_iter(added_by_webhook(draft));
    in_pod.extend(in_keys(draft).into_iter().map(|(name, _)| name));
    for (list, suffix) in [
        ("template.spec.volumes", ""),
        ("configMaps", "-vol"),
        ("secrets", "-volume"),
    ] {
        in_pod.extend(
            draft
                .each(&format!("ROLE.{list}"), "name")
                .into_iter()
                .map(|it| it.value + suffix),
        );
    }
    let secrets = draft.named("kubernetes.ROLE.secrets.");
    in_pod.extend(
        draft
            .conf
            .keys()
            .filter_map(|key| Some(format!("{}-volume", key.strip_prefix(&secrets)?))),
    );
    // Before release 2.4, a template file in the operator's pod may add any.
    let severity = draft
        .get("kubernetes.ROLE.podTemplateFile")
        .map_or(Error, |_| Warning);
    for list in [
        "initContainers",
        "sidecars",
        "template.spec.initContainers",
        "template.spec.containers",
    ] {
        let list = format!("ROLE.{list}");
        for (index, container) in draft.at(&list).items().into_iter().enumerate() {
            for it in Setting::each(
                &format!("{list}[{index}].volumeMounts"),
                container.get("volumeMounts"),
                "name",
            ) {
                let is_stock = [
                    "spark-",
                    "hadoop-",
                    "pod-template-volume",
                    "krb5-",
                    "kerberos-",
                ]
                .iter()
                .any(|start| it.value.starts_with(start));
                if !is_stock && !it.value.ends_with("-prom-conf-vol") && !in_pod.contains(&it.value)
                {
                    let what = format!("the pod will have no volume {}", shorten(&it.value, 63));
                    draft.fault(
                        severity,
                        &it,
                        &what,
                        "declare it in volumes, and name it in ROLE.volumeMounts too",
                    );
                }
            }
        }
    }
}

pub fn paths(draft: &mut Draft<'_>) {
    let (volumes, (path, main)) = (declared(draft), draft.main_container());
    let mut keys = BTreeMap::from_iter(in_keys(draft));
    let mut paths = Vec::new();
    for (index, mount) in draft
        .at("ROLE.volumeMounts")
        .items()
        .into_iter()
        .enumerate()
    {
        let name = mount.0["name"].as_str().unwrap_or_default();
        let path = Setting::read(
            format!("ROLE.volumeMounts[{index}].mountPath"),
            mount.get("mountPath"),
        );
        match path.filter(|_| volumes.contains_key(name)) {
            // The operator turns a local directory into those very keys.
            Some(path) if name.starts_with(LOCAL_DIR) => keys.extend([(name.into(), path)]),
            path => paths.extend(path),
        }
    }
    paths.extend(keys.into_values());
    paths.extend(
        ["ROLE.configMaps", "ROLE.secrets"]
            .iter()
            .flat_map(|list| draft.each(list, "path")),
    );
    paths.extend(Setting::each(
        &format!("{path}.volumeMounts"),
        main.get("volumeMounts"),
        "mountPath",
    ));
    let has_conf =
        draft.role == "driver" || !draft.is("kubernetes.executor.disableConfigMap", "true");
    let mut taken = HashSet::new();
    for it in &paths {
        if has_conf && it.value == "/opt/spark/conf" {
            draft.fault(
                Error,
                it,
                "Spark mounts its own configuration there, so no ROLE pod is created",
                "use a folder below it",
            );
        } else if !taken.insert(&it.value) {
            draft.fault(
                Error,
                it,
                "another mount has this path, so no ROLE pod is created",
                "give each its own",
            );
        }
    }
}
