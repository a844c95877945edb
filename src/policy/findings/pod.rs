//! The little that weir keeps of a JobManager's pod.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::policy::json::Node;
use crate::policy::operators::flink::MAIN_CONTAINER;

/// The label `app` holds the name of the FlinkDeployment.
pub const SELECTOR: &str = "component=jobmanager,app";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pod {
    /// A digest of the uid.
    pub id: u64,
    /// Terminating or evicted. Its containers end because they are told to.
    pub leaving: bool,
    pub containers: Box<[Container]>,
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

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exit {
    pub reason: String,
    pub exit_code: i32,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

impl Pod {
    /// The namespace and name of the FlinkDeployment that `pod` serves.
    pub fn deployment_of(pod: Node<'_>) -> (String, String) {
        let text = |path| pod.at(path).as_string().unwrap_or_default();
        (text("metadata.namespace"), text("metadata.labels.app"))
    }

    pub fn read(pod: Node<'_>) -> Self {
        let status = pod.get("status").to_value();
        let containers = |list: &str, init| {
            let statuses = status[list].as_array().into_iter().flatten();
            statuses.map(move |status| Container::from_value(status, init))
        };
        Self {
            id: digest(pod.at("metadata.uid").as_str()),
            leaving: pod.at("metadata.deletionTimestamp").is_set()
                || matches!(status["phase"].as_str(), Some("Failed" | "Succeeded")),
            containers: containers("initContainerStatuses", true)
                .chain(containers("containerStatuses", false))
                .collect(),
        }
    }

    /// While the JobManager runs, a number that is new for each start of it.
    pub fn start(&self) -> Option<u64> {
        let main = self
            .containers
            .iter()
            .find(|c| &*c.name == MAIN_CONTAINER)?;
        let runs = !self.leaving && matches!(main.state, State::Running { .. });
        runs.then(|| digest((self.id, main.restarts, main.state)))
    }
}

impl Container {
    fn from_value(status: &Value, init: bool) -> Self {
        let now = &status["state"];
        let state = if now["running"].is_object() {
            let since = Timestamp::deserialize(&now["running"]["startedAt"]).ok();
            State::Running { since }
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
        Self {
            name: status["name"].as_str().unwrap_or_default().into(),
            init,
            restarts: u32::deserialize(&status["restartCount"]).unwrap_or(0),
            state,
            exit: Deserialize::deserialize(&latest["terminated"]).ok(),
        }
    }
}

/// For comparing within one process only.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
