//! The little that weir keeps of a workload's pod.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::workload::{Profile, word};
use crate::policy::core::free_text::root_cause;
use crate::policy::core::json::Node;

/// The Flink operator's startup probe allows more failures than this, so it never kills.
const ENDLESS_FAILURES: u64 = 1_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pod {
    /// A digest of the uid.
    pub id: u64,
    pub name: Box<str>,
    pub role: Role,
    /// When a node took it, or else when it was created.
    pub began_at: Timestamp,
    /// Its containers end because they are told to.
    pub terminating: bool,
    /// Terminating, evicted or ended.
    pub leaving: bool,
    pub setback: Option<Box<Setback>>,
    pub containers: Box<[Container]>,
    /// Only a Spark pod's are kept.
    pub fittings: Box<[Fitting]>,
}

/// What an operator's webhook may fail to give a pod.
#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
pub enum Fitting {
    #[strum(to_string = "volume {0}")]
    Volume(String),
    #[strum(to_string = "toleration {0}")]
    Toleration(String),
}

impl Fitting {
    pub fn toleration(toleration: Node<'_>) -> Self {
        Self::Toleration(word(toleration, "key"))
    }
}

/// A `Profile` has the operator's words for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Role {
    Leader,
    Worker,
}

/// What keeps a pod from running, apart from its containers' exits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setback {
    pub kind: SetbackKind,
    pub since: Timestamp,
    /// The kubelet's or the scheduler's words, scrubbed.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SetbackKind {
    Image,
    Configuration,
    Unschedulable,
    /// It is pending, and its status does not say why.
    Pending,
    Evicted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Container {
    pub name: Box<str>,
    pub init: bool,
    pub restarts: u32,
    pub state: State,
    /// The latest, which is the present state if that is `Ended`.
    pub exit: Option<Box<Exit>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    Waiting,
    BackingOff,
    Running { since: Option<Timestamp> },
    Ended,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exit {
    pub reason: String,
    pub exit_code: i32,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    /// The container has a probe that can kill it.
    pub has_probe: bool,
    /// As the pod's spec writes it.
    pub memory_limit: Option<String>,
}

impl Exit {
    /// A process that a probe stops can exit with 0.
    pub fn is_clean(&self) -> bool {
        self.exit_code == 0 && self.reason != "OOMKilled" && !self.has_probe
    }

    /// Some runtimes report the kernel's kill as a plain `Error`.
    pub fn points_to_memory(&self) -> bool {
        self.reason == "OOMKilled"
            || (self.exit_code == 137 && !self.has_probe && matches!(&*self.reason, "Error" | ""))
    }

    /// A container that could not start has the epoch as its start.
    pub fn run_started_at(&self) -> Option<Timestamp> {
        self.started_at.filter(|at| *at > Timestamp::UNIX_EPOCH)
    }
}

impl Pod {
    /// With the namespace and name of the workload that it serves.
    pub fn read(profile: &Profile, pod: Node<'_>) -> ((String, String), Self) {
        let (metadata, status) = (pod.get("metadata"), pod.get("status").0);
        let containers = |list: &str, specs: &'static str| {
            let statuses = status[list].as_array().into_iter().flatten();
            statuses.map(move |status| Container::read(status, pod, specs))
        };
        let began_at = time(&status["startTime"]).or(metadata.get("creationTimestamp").as_time());
        let began_at = began_at.unwrap_or_default();
        let terminating = metadata.get("deletionTimestamp").is_set();
        let labels = metadata.get("labels");
        let label = |key| labels.get(key).as_string().unwrap_or_default();
        let is_worker = ["component", "spark-role"]
            .iter()
            .any(|key| label(key).eq_ignore_ascii_case(profile.roles[1]));
        let owner = profile.kind.pods.as_ref().map(|pods| label(pods.owner));
        let volumes = pod
            .at("spec.volumes")
            .items()
            .into_iter()
            .map(|it| Fitting::Volume(word(it, "name")));
        let tolerations = pod
            .at("spec.tolerations")
            .items()
            .into_iter()
            .map(Fitting::toleration);
        let is_spark = labels.get("spark-role").is_set();
        let pod = Self {
            fittings: volumes.chain(tolerations).filter(|_| is_spark).collect(),
            id: digest(metadata.get("uid").as_str()),
            name: word(metadata, "name").into(),
            role: if is_worker {
                Role::Worker
            } else {
                Role::Leader
            },
            began_at,
            terminating,
            leaving: terminating
                || matches!(status["phase"].as_str(), Some("Failed" | "Succeeded")),
            setback: Setback::read(status, began_at).map(Box::new),
            containers: containers("initContainerStatuses", "initContainers")
                .chain(containers("containerStatuses", "containers"))
                .collect(),
        };
        (
            (word(metadata, "namespace"), owner.unwrap_or_default()),
            pod,
        )
    }

    pub fn is_live_leader(&self) -> bool {
        self.role == Role::Leader && !self.leaving
    }

    /// Most pods are, and a watch need not keep them.
    pub fn is_healthy_worker(&self) -> bool {
        let mut exits = self.containers.iter().filter_map(|it| it.exit.as_deref());
        self.role == Role::Worker && self.setback.is_none() && exits.all(Exit::is_clean)
    }

    /// While a leader's `container` runs, a number that is new for each start of it.
    pub fn start(&self, container: &str) -> Option<u64> {
        let main = self.containers.iter().find(|it| &*it.name == container)?;
        let runs = self.is_live_leader() && matches!(main.state, State::Running { .. });
        runs.then(|| digest((self.id, main.restarts, main.state)))
    }
}

impl Setback {
    fn read(status: &Value, began_at: Timestamp) -> Option<Self> {
        let list = |name: &str| status[name].as_array().into_iter().flatten();
        let containers = || list("initContainerStatuses").chain(list("containerStatuses"));
        let new = |kind, since: Option<Timestamp>, source: &Value| {
            let message = source["message"].as_str().or(source["reason"].as_str());
            Self {
                kind,
                since: since.unwrap_or(began_at),
                message: root_cause(message.unwrap_or_default(), &Value::Null),
            }
        };
        if status["reason"] == "Evicted" {
            let changes = list("conditions").map(|it| &it["lastTransitionTime"]);
            let ends = containers().map(|it| &it["state"]["terminated"]["finishedAt"]);
            let at = changes.chain(ends).filter_map(time).max();
            return Some(new(SetbackKind::Evicted, at, status));
        }
        let refused = containers().find_map(|container| {
            let waiting = &container["state"]["waiting"];
            let kind = match waiting["reason"].as_str()? {
                reason if reason.contains("Image") || reason == "RegistryUnavailable" => {
                    SetbackKind::Image
                }
                "CreateContainerConfigError" | "CreateContainerError" => SetbackKind::Configuration,
                _ => return None,
            };
            let last_ran = time(&container["lastState"]["terminated"]["finishedAt"]);
            Some(new(kind, last_ran, waiting))
        });
        // A gate is a queue's way to hold a pod on purpose.
        let unscheduled = list("conditions")
            .find(|it| it["type"] == "PodScheduled" && it["status"] == "False")
            .map(|it| match it["reason"] == "SchedulingGated" {
                true => new(SetbackKind::Pending, None, it),
                false => new(
                    SetbackKind::Unschedulable,
                    time(&it["lastTransitionTime"]),
                    it,
                ),
            });
        refused.or(unscheduled).or_else(|| {
            let waiting = containers().next().map(|it| &it["state"]["waiting"]);
            (status["phase"] == "Pending")
                .then(|| new(SetbackKind::Pending, None, waiting.unwrap_or(status)))
        })
    }
}

impl Container {
    /// `list` is the field of the pod's spec that has this container.
    fn read(status: &Value, pod: Node<'_>, list: &str) -> Self {
        let now = &status["state"];
        let state = if now["running"].is_object() {
            State::Running {
                since: time(&now["running"]["startedAt"]),
            }
        } else if now["terminated"].is_object() {
            State::Ended
        } else if now["waiting"]["reason"] == "CrashLoopBackOff" {
            State::BackingOff
        } else {
            State::Waiting
        };
        let latest = if state == State::Ended {
            now
        } else {
            &status["lastState"]
        };
        let exit = Exit::deserialize(&latest["terminated"]).ok().map(|exit| {
            let mut specs = pod.0["spec"][list].as_array().into_iter().flatten();
            let spec = specs
                .find(|spec| spec["name"] == status["name"])
                .unwrap_or(&Value::Null);
            let startup = &spec["startupProbe"];
            let gives_up = startup["failureThreshold"].as_u64() < Some(ENDLESS_FAILURES);
            let limit = spec["resources"]["limits"]["memory"].as_str();
            Box::new(Exit {
                has_probe: spec["livenessProbe"].is_object() || (startup.is_object() && gives_up),
                memory_limit: limit.map(str::to_owned),
                ..exit
            })
        });
        Self {
            name: status["name"].as_str().unwrap_or_default().into(),
            init: list == "initContainers",
            restarts: u32::deserialize(&status["restartCount"]).unwrap_or(0),
            state,
            exit,
        }
    }

    /// How often it has ended. The kubelet counts a restart when the next run begins.
    pub fn exits(&self) -> u32 {
        let runs = matches!(self.state, State::Running { .. });
        self.restarts.saturating_add((!runs).into())
    }
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

/// Another release of weir may give another.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
