//! Volumes, which reach a pod from five places.

use std::collections::{BTreeMap, HashSet};

use super::*;

const LOCAL_DIR: &str = "spark-local-dir-";
/// How the names of the volumes that Spark adds begin.
const STOCK: [&str; 5] = [
    "spark-",
    "hadoop-",
    "pod-template-volume",
    "krb5-",
    "kerberos-",
];

/// Each of the role's own mounts, its name, and the volume of that name in the spec.
fn mounts<'a>(draft: &Draft<'a>) -> impl Iterator<Item = (Place<'a>, String, Option<Node<'a>>)> {
    let volumes = BTreeMap::from_iter(
        draft
            .at("volumes")
            .items()
            .map(|it| (it.at("name").value, it.node)),
    );
    draft
        .at("ROLE.volumeMounts")
        .items()
        .filter_map(move |mount| {
            let name = mount.at("name").given()?.value;
            let volume = volumes.get(&name).copied();
            Some((mount, name, volume))
        })
}

/// The volumes that only the operator's pod webhook adds.
pub fn added_by_webhook(draft: &Draft) -> Vec<String> {
    let names = mounts(draft).filter_map(|(_, name, volume)| volume.and(Some(name)));
    names.filter(|name| !name.starts_with(LOCAL_DIR)).collect()
}

/// The path of each volume in `sparkConf`, by its name.
fn in_keys<'a>(draft: &Draft<'a>) -> BTreeMap<String, Place<'a>> {
    let prefix = draft.named("kubernetes.ROLE.volumes.");
    BTreeMap::from_iter(draft.conf.iter().filter_map(|(key, path)| {
        let (_, name) = key
            .strip_prefix(&prefix)?
            .strip_suffix(".mount.path")?
            .split_once('.')?;
        Some((name.into(), path.clone()))
    }))
}

pub fn absent(draft: &Draft) {
    for (mount, name, volume) in mounts(draft) {
        let (is_local, name) = (name.starts_with(LOCAL_DIR), [mount.at("name")]);
        let types = ["emptyDir", "hostPath", "nfs", "persistentVolumeClaim"];
        match volume {
            None => draft.fault(
                is_local,
                name,
                "it is not among the spec's volumes, so it is not mounted",
                "declare it there",
            ),
            Some(volume) if is_local && !types.iter().any(|it| volume.get(it).is_set()) => {
                draft.refuse(
                    name,
                    "Spark cannot use that type for a local directory",
                    "use emptyDir, hostPath, nfs or persistentVolumeClaim",
                );
            }
            _ => {}
        }
    }
    let (role, secrets) = (draft.at("ROLE"), draft.named("kubernetes.ROLE.secrets."));
    let mut in_pod: HashSet<_> = in_keys(draft)
        .into_keys()
        .chain(added_by_webhook(draft))
        .collect();
    for (list, suffix) in [
        ("template.spec.volumes", ""),
        ("configMaps", "-vol"),
        ("secrets", "-volume"),
    ] {
        in_pod.extend(
            role.at(list)
                .each("name")
                .into_iter()
                .map(|it| it.value + suffix),
        );
    }
    in_pod.extend(
        draft
            .conf
            .keys()
            .filter_map(|key| Some(format!("{}-volume", key.strip_prefix(&secrets)?))),
    );
    // Before release 2.4, a template file in the operator's pod may add any.
    let is_certain = !draft.has("kubernetes.ROLE.podTemplateFile");
    for list in [
        "initContainers",
        "sidecars",
        "template.spec.initContainers",
        "template.spec.containers",
    ] {
        for it in role
            .at(list)
            .items()
            .flat_map(|it| it.at("volumeMounts").each("name"))
        {
            let name = &it.value;
            if !STOCK.iter().any(|start| name.starts_with(start))
                && !name.ends_with("-prom-conf-vol")
                && !in_pod.contains(name)
            {
                let what = format!("the pod will have no volume {}", text::shorten(name, 63));
                draft.fault(
                    is_certain,
                    [it],
                    &what,
                    "declare it in volumes, and name it in ROLE.volumeMounts too",
                );
            }
        }
    }
}

pub fn paths(draft: &Draft) {
    let (mut keys, mut paths) = (in_keys(draft), Vec::new());
    for (mount, name, volume) in mounts(draft) {
        match volume.and(mount.at("mountPath").given()) {
            // The operator turns a local directory into those very keys.
            Some(path) if name.starts_with(LOCAL_DIR) => keys.extend([(name, path)]),
            path => paths.extend(path),
        }
    }
    paths.extend(keys.into_values());
    paths.extend(draft.at("ROLE.configMaps").each("path"));
    paths.extend(draft.at("ROLE.secrets").each("path"));
    paths.extend(draft.main_container().at("volumeMounts").each("mountPath"));
    let has_conf = draft.role == "driver" || !draft.is_on("kubernetes.executor.disableConfigMap");
    let mut taken = HashSet::new();
    for it in paths {
        if has_conf && it.value == "/opt/spark/conf" {
            draft.refuse(
                [it],
                "Spark mounts its own configuration there, so no ROLE pod is created",
                "use a folder below it",
            );
        } else if !taken.insert(it.value.clone()) {
            draft.refuse(
                [it],
                "another mount has this path, so no ROLE pod is created",
                "give each its own",
            );
        }
    }
}
