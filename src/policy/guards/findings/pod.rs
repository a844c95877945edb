//! The little that weir keeps of a workload's pod.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Default)]
pub struct Pod {
    /// A digest of the uid.
    pub id: u64,
    pub name: Box<str>,
    pub role: Role,
    /// When a node took it, or else when it was created.
    pub began_at: Timestamp,
    /// When a container last started or ended.
    pub changed_at: Timestamp,
    /// Since when all its containers have been up, or cleanly done. The end of time if one is not.
    pub up_since: Timestamp,
    /// While its main container runs, a number that is new for each start of it.
    pub start: Option<u64>,
    /// Its containers end because they are told to.
    pub terminating: bool,
    /// Terminating, evicted or ended.
    pub leaving: bool,
    pub setback: Option<Box<Setback>>,
    /// Its eviction, or the latest of each container.
    pub deaths: Vec<Death>,
    /// Only a Spark pod's are kept.
    pub fittings: Box<[String]>,
}

/// A `Profile` has the operator's words for them.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Leader,
    Worker,
}

/// What keeps a pod from starting.
#[derive(Clone)]
pub struct Setback {
    pub kind: SetbackKind,
    pub since: Timestamp,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SetbackKind {
    Image,
    Configuration,
    Unschedulable,
    /// Its status does not say why.
    Pending,
}

impl Pod {
    /// With the namespace and name of the workload that it serves.
    pub fn read(profile: &Profile, object: Node) -> ((String, String), Self) {
        let (metadata, status) = (object.get("metadata"), object.get("status"));
        let label = |key| metadata.get("labels").get(key).as_str().unwrap_or_default();
        let containers = ["initContainerStatuses", "containerStatuses"]
            .iter()
            .flat_map(|list| status.get(list).items())
            .collect_vec();
        let began_at = status
            .time("startTime")
            .or(metadata.time("creationTimestamp"))
            .unwrap_or_default();
        let is_worker = ["component", "spark-role"]
            .iter()
            .any(|key| label(key).eq_ignore_ascii_case(profile.roles[1]));
        let (id, terminating) = (
            digest(metadata.get("uid").as_str()),
            metadata.get("deletionTimestamp").is_set(),
        );
        let main = containers.iter().find(|it| {
            it.get("name").as_str() == profile.main_container && it.at("state.running").is_set()
        });
        let changes = containers.iter().filter_map(|it| {
            it.time("state.running.startedAt")
                .or(last_exit(*it).time("finishedAt"))
        });
        let mut pod = Self {
            id,
            name: metadata.text("name").into(),
            role: if is_worker {
                Role::Worker
            } else {
                Role::Leader
            },
            began_at,
            changed_at: changes.max().unwrap_or(began_at),
            up_since: containers
                .iter()
                .map(|it| up_since(*it))
                .max()
                .unwrap_or(Timestamp::MAX),
            start: main.map(|it| digest((id, it.get("restartCount").as_i64(), up_since(*it)))),
            terminating,
            leaving: terminating || matches!(status.text("phase"), "Failed" | "Succeeded"),
            setback: Setback::read(status, &containers, began_at).map(Box::new),
            ..Self::default()
        };
        if !label("spark-role").is_empty() {
            let volumes = object
                .at("spec.volumes")
                .items()
                .map(|it| it.text("name").into());
            pod.fittings = fittings(object.at("spec.tolerations"), volumes).into();
        }
        pod.deaths = Death::all_of(&pod, object, &containers);
        let owner = profile
            .kind
            .pods
            .as_ref()
            .map_or("", |pods| label(pods.owner));
        ((metadata.text("namespace").into(), owner.into()), pod)
    }

    pub fn is_live_leader(&self) -> bool {
        self.role == Role::Leader && !self.leaving
    }

    /// Most pods are, and a watch need not keep them.
    pub fn is_healthy_worker(&self) -> bool {
        self.role == Role::Worker && self.setback.is_none() && self.deaths.is_empty()
    }
}

/// What an operator's webhook may fail to give a pod.
pub fn fittings(tolerations: Node, volumes: impl IntoIterator<Item = String>) -> Vec<String> {
    let tolerations = tolerations
        .items()
        .map(|it| format!("toleration {}", it.text("key")));
    tolerations
        .chain(volumes.into_iter().map(|name| format!("volume {name}")))
        .collect()
}

impl Setback {
    fn read(status: Node, containers: &[Node], began_at: Timestamp) -> Option<Self> {
        let new = |kind, since: Option<Timestamp>, source| Self {
            kind,
            since: since.unwrap_or(began_at),
            message: message(source),
        };
        let refused = containers.iter().find_map(|container| {
            let waiting = container.at("state.waiting");
            let kind = match waiting.get("reason").as_str()? {
                reason if reason.contains("Image") || reason == "RegistryUnavailable" => {
                    SetbackKind::Image
                }
                "CreateContainerConfigError" | "CreateContainerError" => SetbackKind::Configuration,
                _ => return None,
            };
            Some(new(kind, last_exit(*container).time("finishedAt"), waiting))
        });
        let unscheduled = status
            .get("conditions")
            .items()
            .find(|it| it.get("type") == "PodScheduled" && it.get("status") == "False");
        refused.or_else(|| match unscheduled {
            // A gate is a queue's way to hold a pod on purpose.
            Some(it) if it.get("reason") != "SchedulingGated" => Some(new(
                SetbackKind::Unschedulable,
                it.time("lastTransitionTime"),
                it,
            )),
            gate => {
                let source = gate.or(containers.first().map(|it| it.at("state.waiting")));
                (status.get("phase") == "Pending")
                    .then(|| new(SetbackKind::Pending, None, source.unwrap_or(status)))
            }
        })
    }
}

/// The kubelet's or the scheduler's words, scrubbed.
pub fn message(source: Node) -> String {
    let words = source
        .get("message")
        .as_str()
        .or(source.get("reason").as_str());
    free_text::root_cause(words.unwrap_or_default(), Node::MISSING)
}

pub fn last_exit(container: Node<'_>) -> Node<'_> {
    let present = container.at("state.terminated");
    if present.is_set() {
        present
    } else {
        container.at("lastState.terminated")
    }
}

/// Readiness is no guide, since Flink's pods have no readiness probe.
fn up_since(container: Node) -> Timestamp {
    let exit = last_exit(container);
    let done_at = exit
        .time("finishedAt")
        .filter(|_| exit.get("exitCode").as_i64() == Some(0));
    container
        .time("state.running.startedAt")
        .or(done_at)
        .unwrap_or(Timestamp::MAX)
}

/// Another release of weir may give another.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
