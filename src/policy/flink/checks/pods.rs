//! Checks that the API server will take the pods that the operator and Flink build from the templates.

use super::*;
use crate::policy::flink::MAIN_CONTAINER;

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Deployment.check("container-image", "Every container but `flink-main-container` has an image", EachPod(|draft, pod| {
        containers(pod)
            .filter(|it| it.text("name") != MAIN_CONTAINER && it.text("image").is_empty())
            .map(|it| it.problem(draft, "this container has no image", "give it one, or name it flink-main-container if it is Flink's own"))
            .collect()
    })),
    Deployment.check("pod-name", "Containers and volumes have valid names, each its own", EachPod(|draft, pod| {
        let mut seen = HashSet::from([(true, FLINKS_VOLUMES[0])]);
        Vec::from_iter(containers(pod).chain(list(pod, "volumes")).filter_map(|it| {
            let what = match it.text("name") {
                name if !is_dns_name(name) || name.len() > 63 => "its name is missing, or not a DNS label",
                name if !seen.insert((matches!(it.steps, [_, Some(("volumes", _))]), name)) => "Flink or the template has another of this name",
                _ => return None,
            };
            Some(it.problem(draft, what, "give it a name of lower-case letters, digits and dashes"))
        }))
    })),
    Deployment.check("mount-volume", "Every mount names a volume of its pod", EachPod(mounts_have_volumes)),
    Deployment.check("mount-path", "Every mount has a path, and not that of another or of one that Flink adds", EachPod(mount_paths)),
    Deployment.check("volume-source", "A volume has one source", EachPod(|draft, pod| {
        list(pod, "volumes")
            .filter(|it| pod::sources(it.node).count() > 1)
            .map(|it| it.problem(draft, "this volume has several sources", "keep one"))
            .collect()
    })),
    Deployment.check("variable-source", "No variable has both `value` and `valueFrom`", EachPod(|draft, pod| {
        containers(pod)
            .flat_map(|container| container.list("env"))
            .filter(|it| !it.text("value").is_empty() && it.node.get("valueFrom").is_set())
            .map(|it| it.problem(draft, "this variable has both value and valueFrom", "keep one"))
            .collect()
    })),
];

/// Every pod has the first.
const FLINKS_VOLUMES: [&str; 7] = [
    "flink-config-volume",
    "hadoop-config-volume",
    "kerberos-keytab-volume",
    "kerberos-krb5conf-volume",
    "pod-template-volume",
    "user-artifacts-volume",
    "user-lib-dir",
];

/// An item of a list in the merged pod.
#[derive(Clone, Copy)]
struct Item<'a> {
    pod: &'a Pod<'a>,
    node: Node<'a>,
    /// The list and the index that lead to it, and before those its container's.
    steps: [Option<(&'a str, usize)>; 2],
}

impl<'a> Item<'a> {
    fn text(&self, key: &str) -> &'a str {
        self.node.text(key)
    }

    fn list(self, key: &'a str) -> impl Iterator<Item = Self> {
        let items = self.node.get(key).items().enumerate();
        items.map(move |(index, node)| Self {
            node,
            steps: [self.steps[1], Some((key, index))],
            ..self
        })
    }

    /// At the template that has this item.
    fn problem(&self, draft: &Draft, what: &str, fix: &str) -> Diagnostic {
        let (own, steps) = (
            format!("{}.podTemplate", self.pod.process.field()),
            self.steps.iter().flatten(),
        );
        let has_it = |template: &&str| {
            let found = steps
                .clone()
                .try_fold(draft.at(template).get("spec"), |parent, (key, index)| {
                    parent.get(key).items().nth(*index)
                });
            found.is_some_and(|it| it.get("name") == self.node.get("name"))
        };
        let field = match [&own, "podTemplate"].into_iter().find(has_it) {
            Some(template) => steps.fold(format!("spec.{template}.spec"), |path, (key, index)| {
                format!("{path}.{key}[{index}]")
            }),
            None => format!("spec.{own}"),
        };
        let mut problem = problem(
            field,
            format!("{what}, so Kubernetes will reject the pod"),
            fix,
        );
        if self.pod.is_merged_by_position {
            problem = problem.fix(format!(
                "two templates' lists merge by position unless {} is true",
                pod::MERGE_BY_NAME
            ));
        }
        problem
    }
}

fn list<'a>(pod: &'a Pod, key: &'a str) -> impl Iterator<Item = Item<'a>> {
    Item {
        pod,
        node: pod.spec,
        steps: [None; 2],
    }
    .list(key)
}

/// Flink drops all but the last container of its own name.
fn containers<'a>(pod: &'a Pod) -> impl Iterator<Item = Item<'a>> {
    let main = pod.main();
    list(pod, "containers")
        .filter(move |it| it.text("name") != MAIN_CONTAINER || it.node.is(main))
        .chain(list(pod, "initContainers"))
}

fn mounts_have_volumes(draft: &Draft, pod: &Pod) -> Vec<Diagnostic> {
    let names = HashSet::<_>::from_iter(
        list(pod, "volumes")
            .map(|it| it.text("name"))
            .chain(FLINKS_VOLUMES),
    );
    let comes_from = |name: &str, end, key| {
        let listed = |start| Some(draft.config.get(key)?.replace('.', "-").contains(start));
        name.replace('.', "-").strip_suffix(end).and_then(listed) == Some(true)
    };
    let is_missing = |name| {
        !names.contains(name)
            && !comes_from(name, "-volume", "kubernetes.secrets")
            && !comes_from(name, "-pvc", "kubernetes.persistent-volume-claims")
    };
    containers(pod)
        .flat_map(|container| container.list("volumeMounts"))
        .filter(|it| is_missing(it.text("name")))
        .map(|it| {
            it.problem(
                draft,
                "no volume has this mount's name",
                "add the volume to the template, or correct the name",
            )
        })
        .collect()
}

fn mount_paths(draft: &Draft, pod: &Pod) -> Vec<Diagnostic> {
    let is_flinks = |path| match path {
        "/opt/flink/conf" => draft
            .config
            .get("kubernetes.flink.conf.dir")
            .is_none_or(|it| it == path),
        "/opt/flink/pod-template" => {
            pod.process == Process::JobManager
                && !draft.spec.is_standalone()
                && (draft.at("podTemplate").is_set()
                    || draft.at("taskManager.podTemplate").is_set())
        }
        _ => {
            let mut secrets = draft
                .own("kubernetes.secrets")
                .unwrap_or_default()
                .split(',')
                .filter_map(|it| it.split_once(':'));
            draft.own("kubernetes.flink.conf.dir") == Some(path)
                || secrets.any(|(_, at)| at == path)
        }
    };
    let mut problems = Vec::new();
    for container in containers(pod) {
        let mut seen = HashSet::new();
        let is_main = container.text("name") == MAIN_CONTAINER;
        for mount in container.list("volumeMounts") {
            let what = match mount.text("mountPath") {
                "" => "this mount has no path",
                path if !seen.insert(path) => "another mount has this path",
                path if is_main && is_flinks(path) => {
                    "Flink mounts a volume of its own at this path"
                }
                _ => continue,
            };
            problems.push(mount.problem(draft, what, "give it a path of its own"));
        }
    }
    problems
}
