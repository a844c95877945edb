//! The pods that matter, by the FlinkDeployment that they serve. kube's store could not find them by that.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use kube::runtime::watcher::Event;

use crate::cluster::watch::{Slim, Summary};
use crate::policy::core::Node;
use crate::policy::flink::findings::DEPLOYMENT;
use crate::policy::guards::{findings::pod::Pod, not_running::deaths::DeathLog};

/// The namespace and name of a FlinkDeployment.
pub type Key = (String, String);

impl Summary for (Arc<Key>, Pod) {
    fn read(pod: Node, _: bool) -> Self {
        let (owner, pod) = Pod::read(&DEPLOYMENT, pod);
        (owner.into(), pod)
    }
}

#[derive(Default)]
pub struct Pods {
    pub is_listed: bool,
    pub deaths: DeathLog,
    by_deployment: HashMap<Arc<Key>, Vec<Pod>>,
    deployment_of: HashMap<u64, Arc<Key>>,
    /// The pods that a list in progress has not named yet. It updates the others in place, to save a second copy.
    unlisted: HashSet<u64>,
}

impl Pods {
    /// `None` while pods cannot be listed.
    pub fn of(&self, key: &Key) -> Option<Vec<Pod>> {
        let pods = || self.by_deployment.get(key).cloned().unwrap_or_default();
        self.is_listed.then(pods)
    }

    /// Returns the FlinkDeployments that need reconciling. After a whole list, they all do.
    pub fn apply(&mut self, event: Event<Slim<(Arc<Key>, Pod)>>) -> Vec<Arc<Key>> {
        match event {
            Event::Init => self.unlisted = self.deployment_of.keys().copied().collect(),
            Event::InitApply(object) => drop(self.insert(object.summary)),
            Event::InitDone => {
                self.is_listed = true;
                for id in std::mem::take(&mut self.unlisted) {
                    self.remove(id);
                }
            }
            Event::Apply(object) => return self.insert(object.summary),
            Event::Delete(object) => return Vec::from_iter(self.remove(object.summary.1.id)),
        }
        Vec::new()
    }

    /// A pod that is relabelled, to set it aside for debugging, affects two deployments.
    fn insert(&mut self, (key, pod): (Arc<Key>, Pod)) -> Vec<Arc<Key>> {
        let previous = self.remove(pod.id);
        if pod.is_healthy_worker() {
            return Vec::from_iter(previous);
        }
        self.deaths.record(&key, &pod, jiff::Timestamp::now());
        self.deployment_of.insert(pod.id, key.clone());
        let pods = self.by_deployment.entry(key.clone()).or_default();
        pods.reserve_exact(1);
        pods.push(pod);
        previous.into_iter().chain([key]).collect()
    }

    fn remove(&mut self, id: u64) -> Option<Arc<Key>> {
        self.unlisted.remove(&id);
        let key = self.deployment_of.remove(&id)?;
        let pods = self.by_deployment.get_mut(&key)?;
        pods.retain(|pod| pod.id != id);
        if pods.is_empty() {
            self.by_deployment.remove(&key);
        }
        Some(key)
    }
}
