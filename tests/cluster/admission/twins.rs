//! weir restarts nothing that would have run on without it, whichever tools write the job.

use serde_json::{Value, json};
use weir_lab::twins::{Coverage, Store, Verb, walk};
use weir_lab::{Api, ControlPlane, fixtures, image_mirror};

use crate::guarded::{Guarded, changed};

struct Stored {
    plane: &'static ControlPlane,
    api: Api,
    /// Names the object.
    address: Value,
}

impl Stored {
    fn at(plane: &'static ControlPlane, namespace: &str, name: &str) -> Self {
        Self {
            plane,
            api: plane.admin(),
            address: fixtures::application(namespace, name),
        }
    }

    fn addressed(&self, object: &Value) -> Value {
        let mut object = object.clone();
        for field in ["namespace", "name"] {
            object["metadata"][field] = self.address["metadata"][field].clone();
        }
        object
    }
}

impl Store for Stored {
    fn get(&self) -> Value {
        self.api.get(&self.address).ok()
    }

    fn create(&mut self, object: &Value) {
        self.api.delete(&self.address);
        self.api
            .manager("restore")
            .create(&self.addressed(object))
            .ok();
    }

    fn send(&mut self, verb: Verb, object: &Value) {
        let mut object = self.addressed(object);
        match verb {
            Verb::Replace => {
                object["metadata"]["resourceVersion"] =
                    self.get()["metadata"]["resourceVersion"].take();
                self.api.manager("replace").put(&object).ok();
            }
            Verb::Apply => {
                self.plane
                    .kubectl_with_input(
                        &["apply", "--validate=false", "-f", "-"],
                        &object.to_string(),
                    )
                    .ok();
            }
            Verb::ServerSideApply => drop(self.api.manager("gitops").apply(&object).ok()),
        }
    }

    fn merge_patch(&mut self, patch: &Value) {
        self.api.merge_patch(&self.address, patch).ok();
    }

    fn replace_annotations(&mut self, annotations: &Value) {
        let patch = json!([{"op": "add", "path": "/metadata/annotations", "value": annotations}]);
        self.api.json_patch(&self.address, &patch).ok();
    }

    fn set_status(&mut self, status: &Value) {
        self.api
            .status()
            .put(&changed(&self.get(), "/status", status.clone()))
            .ok();
    }
}

fn walk_twins(seeds: std::ops::Range<u64>, has_mirror: bool) {
    let guarded = Guarded::new("");
    let namespaces = [&*guarded.namespace, &guarded.plane.namespace("twin")];
    let _mirror = has_mirror.then(|| image_mirror(guarded.plane, &namespaces));
    let mut coverage = Coverage::default();
    for seed in seeds {
        let name = format!("walk-{seed}");
        let twins = namespaces.map(|namespace| Stored::at(guarded.plane, namespace, &name));
        walk(twins, seed, 40, &mut coverage);
    }
    assert!(coverage.kept > 10, "{coverage:?}");
}

#[test]
fn wherever_an_unguarded_twin_ends_with_its_deployed_spec_so_does_the_guarded_job() {
    walk_twins(0..3, false);
}

#[test]
fn that_holds_too_when_a_later_webhook_rewrites_the_image() {
    walk_twins(3..6, true);
}
