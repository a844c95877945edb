//! Checks that the API server will take the pods that the operator and Flink build from the templates.

use std::collections::HashSet;

use super::draft::{Draft, problem, process_field};
use super::table::*;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::json::Node;
use crate::policy::flink::MAIN_CONTAINER;
use crate::policy::flink::model::main_container::{self as pod, MERGE_BY_NAME, Pod};
use crate::policy::flink::model::memory::Process;

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Deployment.check("container-image", CLUSTER, EachPod(images), "Every container but `flink-main-container` has an image"),
    Deployment.check("mount-volume", CLUSTER, EachPod(mounts_have_volumes), "Every mount names a volume of its pod"),
    Deployment.check("mount-path", CLUSTER, EachPod(mount_paths), "No mount has the path of another, or of one that Flink adds"),
    Deployment.check("volume-source", CLUSTER, EachPod(volumes), "A volume has one source and a name of its own"),
    Deployment.check("variable-source", CLUSTER, EachPod(variables), "No variable has both `value` and `valueFrom`"),
];

const CONFIGURATION_VOLUME: &str = "flink-config-volume";

/// An item of a list in the merged pod, and the way to it.
struct Item<'a> {
    node: Node<'a>,
    path: String,
}

impl<'a> Item<'a> {
    fn text(&self, key: &str) -> &'a str {
        self.node.0[key].as_str().unwrap_or_default()
    }

    fn list(&self, key: &str) -> Vec<Self> {
        let items = self.node.get(key).items().into_iter().enumerate();
        let path = |index| format!("{}.{key}[{index}]", self.path);
        Vec::from_iter(items.map(|(index, node)| Self {
            node,
            path: path(index),
        }))
    }

    /// At the template that has this item.
    fn problem(&self, draft: &Draft<'_>, pod: &Pod<'_>, what: &str, fix: &str) -> Diagnostic {
        let pointer = self.path.replace(['.', '['], "/").replace(']', "");
        let has_it = |part: Node<'_>| {
            let written = part.at("podTemplate.spec").0.pointer(&pointer);
            written.is_some_and(|it| it["name"] == self.node.0["name"])
        };
        let spec = draft.written.json;
        let field = match (has_it(spec.get(pod.process.field())), has_it(spec)) {
            (true, _) => process_field(pod.process, &format!("podTemplate.spec{}", self.path)),
            (_, true) => format!("spec.podTemplate.spec{}", self.path),
            _ => process_field(pod.process, "podTemplate"),
        };
        let problem = problem(
            field,
            format!("{what}, so Kubernetes will reject the pod"),
            fix,
        );
        match pod.is_merged_by_position {
            true => problem.fix(format!(
                "two templates' lists merge by position unless {MERGE_BY_NAME} is true"
            )),
            false => problem,
        }
    }
}

fn list<'a>(pod: &'a Pod<'_>, key: &str) -> Vec<Item<'a>> {
    Item {
        node: pod.spec(),
        path: String::new(),
    }
    .list(key)
}

/// Flink drops all but the last container of its own name.
fn containers<'a>(pod: &'a Pod<'_>) -> impl Iterator<Item = Item<'a>> {
    let (mut containers, main) = (list(pod, "containers"), pod.main());
    containers.retain(|it| it.text("name") != MAIN_CONTAINER || std::ptr::eq(it.node.0, main.0));
    containers.into_iter().chain(list(pod, "initContainers"))
}

fn images(draft: &Draft<'_>, pod: &Pod<'_>) -> Vec<Diagnostic> {
    let fix = format!("give it one, or name it {MAIN_CONTAINER} if it is Flink's own");
    containers(pod)
        .filter(|it| it.text("name") != MAIN_CONTAINER && it.text("image").is_empty())
        .map(|it| it.problem(draft, pod, "this container has no image", &fix))
        .collect()
}

fn mounts_have_volumes(draft: &Draft<'_>, pod: &Pod<'_>) -> Vec<Diagnostic> {
    let mut names = HashSet::<_>::from_iter(list(pod, "volumes").iter().map(|it| it.text("name")));
    names.extend([
        CONFIGURATION_VOLUME,
        "hadoop-config-volume",
        "kerberos-keytab-volume",
        "kerberos-krb5conf-volume",
        "pod-template-volume",
        "user-artifacts-volume",
        "user-lib-dir",
    ]);
    let comes_from = |name: &str, end, key| {
        let listed = |start| Some(draft.config.get(key)?.replace('.', "-").contains(start));
        name.replace('.', "-").strip_suffix(end).and_then(listed) == Some(true)
    };
    let is_missing = |name| {
        !names.contains(name)
            && !comes_from(name, "-volume", "kubernetes.secrets")
            && !comes_from(name, "-pvc", "kubernetes.persistent-volume-claims")
    };
    let fix = "add the volume to the template, or correct the name";
    containers(pod)
        .flat_map(|container| container.list("volumeMounts"))
        .filter(|mount| is_missing(mount.text("name")))
        .map(|mount| mount.problem(draft, pod, "no volume has this mount's name", fix))
        .collect()
}

fn mount_paths(draft: &Draft<'_>, pod: &Pod<'_>) -> Vec<Diagnostic> {
    let (config, spec) = (&draft.config, draft.written.json);
    let is_flinks = |path| match path {
        "/opt/flink/conf" => config
            .get("kubernetes.flink.conf.dir")
            .is_none_or(|it| it == path),
        "/opt/flink/pod-template" => {
            let templates = [spec.at("podTemplate"), spec.at("taskManager.podTemplate")];
            pod.process == Process::JobManager
                && !draft.spec.is_standalone()
                && templates.iter().any(|it| it.is_set())
        }
        _ => {
            let own = |key| draft.spec.flink_configuration.get(key).unwrap_or_default();
            let mut secrets = own("kubernetes.secrets")
                .split(',')
                .filter_map(|it| it.split_once(':'));
            path.starts_with('/')
                && (own("kubernetes.flink.conf.dir") == path || secrets.any(|(_, at)| at == path))
        }
    };
    let mut problems = Vec::new();
    for container in containers(pod) {
        let mut seen = HashSet::new();
        for mount in container.list("volumeMounts") {
            let path = mount.text("mountPath");
            let what = if !seen.insert(path) {
                "another mount has this path"
            } else if std::ptr::eq(container.node.0, pod.main().0) && is_flinks(path) {
                "Flink mounts a volume of its own at this path"
            } else {
                continue;
            };
            problems.push(mount.problem(draft, pod, what, "use another path"));
        }
    }
    problems
}

fn volumes(draft: &Draft<'_>, pod: &Pod<'_>) -> Vec<Diagnostic> {
    let mut seen = HashSet::from([CONFIGURATION_VOLUME]);
    let fault = |volume: &Item<'_>, is_new: bool| match pod::sources(volume.node).count() {
        2.. => Some(volume.problem(draft, pod, "this volume has several sources", "keep one")),
        _ => (!is_new).then(|| {
            volume.problem(
                draft,
                pod,
                "Flink or the template has another volume of this name",
                "rename it",
            )
        }),
    };
    let all = list(pod, "volumes").into_iter();
    Vec::from_iter(all.filter_map(|it| fault(&it, seen.insert(it.text("name")))))
}

fn variables(draft: &Draft<'_>, pod: &Pod<'_>) -> Vec<Diagnostic> {
    containers(pod)
        .flat_map(|container| container.list("env"))
        .filter(|it| !it.text("value").is_empty() && it.node.get("valueFrom").is_set())
        .map(|it| {
            it.problem(
                draft,
                pod,
                "this variable has both value and valueFrom",
                "keep one",
            )
        })
        .collect()
}
