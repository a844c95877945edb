//! What the reconciler keeps of each FlinkDeployment and its JobManager pods.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kube::runtime::watcher::Event;
use serde_json::Value;
use tokio::time::Instant;

use super::watch::{Change, Slim};
use super::{annotate, crash_loop, scheduler, stuck_delete};
use crate::policy::findings::pod::{Pod, digest};
use crate::policy::operators::flink::FlinkDeployment;

/// The namespace and name of a FlinkDeployment.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key(Arc<str>);

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self(format!("{namespace}/{name}").into())
    }

    pub fn namespace(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().0
    }

    pub fn name(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().1
    }
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub deployment: FlinkDeployment,
    pub version: String,
    /// When this version was first seen.
    pub seen_at: Instant,
}

impl From<&Value> for Resource {
    fn from(object: &Value) -> Self {
        Self {
            deployment: FlinkDeployment::from_value(object),
            version: object["metadata"]["resourceVersion"]
                .as_str()
                .unwrap_or_default()
                .into(),
            seen_at: Instant::now(),
        }
    }
}

impl Resource {
    fn key(&self) -> Key {
        Key::new(&self.deployment.namespace, &self.deployment.name)
    }
}

/// What this leader has learnt and done. All of it can be lost: the next one works it out again.
#[derive(Default)]
pub struct Memory {
    pub crash_loop: crash_loop::State,
    pub scheduler: scheduler::State,
    pub stuck_delete: stuck_delete::State,
    pub annotate: annotate::State,
}

#[derive(Clone, Debug)]
pub struct OwnedPod {
    deployment: String,
    pod: Pod,
}

impl From<&Value> for OwnedPod {
    fn from(pod: &Value) -> Self {
        Self {
            deployment: Pod::deployment_of(pod).to_owned(),
            pod: Pod::from_value(pod),
        }
    }
}

#[derive(Default, PartialEq)]
enum PodList {
    #[default]
    Awaited,
    Failed,
    Complete,
}

/// A new list updates the cache in place, and then drops what it did not name. So there is never a second copy.
#[derive(Default)]
pub struct Cache {
    resources: HashMap<Key, Box<(Resource, Memory)>>,
    pods: HashMap<Key, Vec<Pod>>,
    listed_resources: HashSet<Key>,
    listed_pods: HashSet<u64>,
    pod_list: PodList,
}

impl Cache {
    /// Nothing until the first list of pods has ended, one way or the other.
    pub fn get(&mut self, key: &Key) -> Option<(&Resource, &mut Memory, Option<&[Pod]>)> {
        let pods = match self.pod_list {
            PodList::Awaited => return None,
            PodList::Failed => None,
            PodList::Complete => Some(self.pods.get(key).map_or(&[][..], Vec::as_slice)),
        };
        let (resource, memory) = &mut **self.resources.get_mut(key)?;
        Some((resource, memory, pods))
    }

    /// Nothing if the resource has been replaced by a namesake.
    pub fn memory(&mut self, key: &Key, uid: &str) -> Option<&mut Memory> {
        let (resource, memory) = &mut **self.resources.get_mut(key)?;
        (resource.deployment.uid == uid).then_some(memory)
    }

    /// Returns the resources that need a pass.
    pub fn apply_deployment(&mut self, change: Change<Resource>) -> Vec<Key> {
        let Change::Event(event) = change else {
            return Vec::new();
        };
        match *event {
            Event::Init => self.listed_resources.clear(),
            Event::InitApply(object) => {
                let key = self.store_resource(object.summary);
                self.listed_resources.insert(key.clone());
                return vec![key];
            }
            Event::InitDone => {
                let listed = std::mem::take(&mut self.listed_resources);
                self.resources.retain(|key, _| listed.contains(key));
            }
            Event::Apply(object) => return vec![self.store_resource(object.summary)],
            Event::Delete(object) => drop(self.resources.remove(&object.summary.key())),
        }
        Vec::new()
    }

    fn store_resource(&mut self, resource: Resource) -> Key {
        let key = resource.key();
        match self.resources.get_mut(&key) {
            Some(known) if known.0.deployment.uid == resource.deployment.uid => known.0 = resource,
            _ => drop(
                self.resources
                    .insert(key.clone(), Box::new((resource, Memory::default()))),
            ),
        }
        key
    }

    /// Returns the resources that need a pass.
    pub fn apply_pod(&mut self, change: Change<OwnedPod>) -> Vec<Key> {
        let event = match change {
            Change::Event(event) => *event,
            Change::Failed if self.pod_list == PodList::Awaited => {
                self.pod_list = PodList::Failed;
                return self.resources.keys().cloned().collect();
            }
            Change::Failed => return Vec::new(),
        };
        match event {
            Event::Init => self.listed_pods.clear(),
            Event::InitApply(object) => {
                let (key, pod) = place(object);
                self.listed_pods.insert(digest((&key, pod.id)));
                self.store_pod(key, pod);
            }
            Event::InitDone => {
                let listed = std::mem::take(&mut self.listed_pods);
                self.drop_pods(|key, pod| !listed.contains(&digest((key, pod.id))));
                self.pod_list = PodList::Complete;
                return self.resources.keys().cloned().collect();
            }
            Event::Apply(object) => {
                let (key, pod) = place(object);
                let id = pod.id;
                let mut changed = Vec::new();
                if self.store_pod(key.clone(), pod) {
                    // It may be an old pod with a new label, set aside for debugging.
                    changed = self.drop_pods(|owner, pod| pod.id == id && *owner != key);
                }
                changed.push(key);
                return changed;
            }
            Event::Delete(object) => {
                return self.drop_pods(|_, pod| pod.id == object.summary.pod.id);
            }
        }
        Vec::new()
    }

    /// Whether the pod is new to this deployment.
    fn store_pod(&mut self, key: Key, pod: Pod) -> bool {
        let pods = self.pods.entry(key).or_default();
        let before = pods.len();
        pods.retain(|other| other.id != pod.id);
        pods.reserve_exact(1);
        pods.push(pod);
        pods.len() > before
    }

    fn drop_pods(&mut self, is_gone: impl Fn(&Key, &Pod) -> bool) -> Vec<Key> {
        let mut changed = Vec::new();
        self.pods.retain(|key, pods| {
            changed.extend(
                pods.extract_if(.., |pod| is_gone(key, pod))
                    .map(|_| key.clone()),
            );
            !pods.is_empty()
        });
        changed
    }
}

fn place(object: Slim<OwnedPod>) -> (Key, Pod) {
    let namespace = object.meta.namespace.unwrap_or_default();
    (
        Key::new(&namespace, &object.summary.deployment),
        object.summary.pod,
    )
}
