//! One Helm release of weir. It guards one namespace, so that the tests can run side by side.

use serde_json::{Value, json};
use weir_lab::{Output, run, run_with_input};

use crate::cluster::{Namespace, PATIENCE, image_values, wait_for};

pub const CHART: &str = "manifests/chart";

pub struct Release {
    /// Where weir runs. The release and its objects have the same name.
    pub home: Namespace,
    pub guarded: Namespace,
}

impl Release {
    /// Makes its namespaces, and uninstalls what an earlier run left.
    pub fn prepare(name: &str) -> Self {
        let release = Self {
            home: Namespace::new(name),
            guarded: Namespace::new(&format!("{name}-jobs")),
        };
        let restricted = "pod-security.kubernetes.io/enforce=restricted";
        let label = format!("label namespace {} {restricted}", release.name());
        release.home.kubectl(&label).ok();
        release.uninstall();
        release
    }

    pub fn name(&self) -> &str {
        &self.home.0
    }

    /// `image` is the variable that names the image.
    pub fn install(&self, chart: &str, image: &str, more: &Value) {
        let mut values = image_values(image);
        values["config"] = json!({"registration": {"onlyNamespaces": [self.guarded.0]}});
        json_patch::merge(&mut values, more);
        let words = format!("upgrade --install {} --values -", self.name());
        let mut helm = self.home.command("helm", &words);
        run_with_input(helm.arg(chart), &values.to_string()).ok();
        self.settle();
    }

    pub fn helm(&self, verb: &str, words: &str) -> Output {
        let words = format!("{verb} {} {words}", self.name());
        run(&mut self.home.command("helm", &words))
    }

    pub fn uninstall(&self) {
        self.helm("uninstall", "--ignore-not-found --cascade=foreground")
            .ok();
        // On a busy node, Helm 4's own wait can give up on a Deployment that is still terminating.
        wait_for("weir's pods to go", || {
            (self.home.get("deployments,pods")["items"] == json!([])).then_some(())
        });
    }

    pub fn pods(&self) -> Vec<Value> {
        let list = self.home.get("pods");
        list["items"].as_array().expect("a list of pods").clone()
    }

    /// Waits until the rollout is complete and the old pods are gone.
    pub fn settle(&self) {
        let (name, seconds) = (self.name(), PATIENCE.as_secs());
        let status = format!("rollout status deployment/{name} --timeout={seconds}s");
        self.home.kubectl(&status).ok();
        wait_for("two ready pods of weir, and no others", || {
            let pods = self.pods();
            (pods.len() == 2 && pods.iter().all(is_serving)).then_some(())
        });
    }
}

pub fn is_serving(pod: &Value) -> bool {
    pod["status"]["containerStatuses"][0]["ready"] == true
        && pod["metadata"]["deletionTimestamp"].is_null()
}
