//! A seeded walk over the writes that people and tools make to a FlinkDeployment.
//!
//! Each write goes to a job that weir guards, and to a twin that it does not. Wherever the twin ends with its
//! deployed spec, so must the guarded job: otherwise weir has caused a restart.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::api::text;
use crate::fixtures;

const KEY: &str = "jobmanager.scheduler";
const ARGUMENTS: &str = "kubernetes.jobmanager.entrypoint.args";
/// Images from the second repository choose the adaptive scheduler by themselves.
const IMAGES: [&str; 4] = ["flink:1", "flink:2", "adaptive:1", "adaptive:2"];

/// A way to send a whole object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Replace,
    Apply,
    ServerSideApply,
}

/// Holds one FlinkDeployment.
pub trait Store {
    fn get(&self) -> Value;
    /// Deletes the object if there is one, and creates it anew.
    fn create(&mut self, object: &Value);
    fn send(&mut self, verb: Verb, object: &Value);
    fn merge_patch(&mut self, patch: &Value);
    fn replace_annotations(&mut self, annotations: &Value);
    fn set_status(&mut self, status: &Value);
}

/// How often a walk met the cases that matter.
#[derive(Debug, Default)]
pub struct Coverage {
    /// A write left the twin with its deployed spec, while weir's key was in the other.
    pub kept: usize,
    /// It did so and took weir's key out.
    pub removed: usize,
}

struct Walk<S> {
    /// The guarded job, and its twin.
    stores: [S; 2],
    random: Rng,
    /// The user's file.
    manifest: Value,
    /// The file as it was at each deployment.
    history: Vec<Value>,
    exports: Vec<[Value; 2]>,
    log: Vec<String>,
}

/// Panics, with the steps that led there, if weir causes a restart.
pub fn walk(stores: [impl Store; 2], seed: u64, steps: usize, coverage: &mut Coverage) {
    let mut walk = Walk {
        stores,
        random: Rng::with_seed(seed),
        manifest: fixtures::application("", "walk"),
        history: Vec::new(),
        exports: Vec::new(),
        log: vec![format!("seed {seed}")],
    };
    walk.manifest["spec"]["image"] = IMAGES[walk.random.usize(..4)].into();
    if seed.is_multiple_of(2) {
        walk.manifest["spec"]["flinkConfiguration"][ARGUMENTS] = format!("-D{KEY}=adaptive").into();
    }
    for store in &mut walk.stores {
        store.create(&walk.manifest);
    }
    walk.deploy(true);
    for _ in 0..steps {
        let had_key = key(&walk.stores[0].get()).is_some();
        walk.step();
        let [guarded, twin] = walk.stores.each_ref().map(Store::get);
        let report = || format!("{}\nguarded: {guarded}\ntwin: {twin}", walk.log.join("\n"));
        let [guarded_outcome, twin_outcome] = [&guarded, &twin].map(outcome);
        assert!(
            guarded_outcome <= twin_outcome,
            "{guarded_outcome:?}, but the twin {twin_outcome:?}:\n{}",
            report()
        );
        assert!(
            key(&twin).is_none() || key(&twin) == key(&guarded),
            "the user's key is lost:\n{}",
            report()
        );
        if twin_outcome == Outcome::HasItsDeployedSpec && key(&twin).is_none() {
            coverage.kept += usize::from(key(&guarded).is_some());
            coverage.removed += usize::from(had_key && key(&guarded).is_none());
        }
    }
}

impl<S: Store> Walk<S> {
    fn step(&mut self) {
        match self.random.u8(..20) {
            0..=4 => self.edit(),
            5..=7 => {
                let back = self.random.usize(..self.history.len().min(3));
                self.deliver(self.history[self.history.len() - 1 - back].clone());
            }
            8 | 9 => self.deliver(self.manifest.clone()),
            10 | 11 => self.apply_export(),
            12 => {
                self.log.push("replace the annotations".into());
                for store in &mut self.stores {
                    store.replace_annotations(&json!({"team": "data"}));
                }
            }
            13 => self.restore(),
            14 | 15 => self.deploy(true),
            16 | 17 => {
                self.edit();
                self.deploy(false);
                if self.random.bool() {
                    self.roll_back();
                }
            }
            _ => self.observe(),
        }
    }

    fn edit(&mut self) {
        let mut manifest = self.manifest.clone();
        let (spec, random) = (&mut manifest["spec"], &mut self.random);
        let option = |name| json!(format!("-D{KEY}={name}"));
        let (map, field, values) = match random.u8(..10) {
            // With a key of the user's own, weir has little to do.
            0..=4 if key(&self.manifest).is_some() => {
                (&mut spec["flinkConfiguration"], KEY, json!([null]))
            }
            0..=2 => (spec, "image", json!(IMAGES)),
            3 | 6 => (spec, "restartNonce", json!([null, 1, 2])),
            4 => (&mut spec["job"], "parallelism", json!([1, 2])),
            5 => (
                &mut spec["flinkConfiguration"],
                KEY,
                json!([null, null, "Default", "Adaptive"]),
            ),
            _ => {
                let values = json!([
                    null,
                    option("adaptive"),
                    option("adaptive"),
                    option("default")
                ]);
                (&mut spec["flinkConfiguration"], ARGUMENTS, values)
            }
        };
        let values = values.as_array().expect("a list");
        set(map, field, values[random.usize(..values.len())].clone());
        self.deliver(manifest);
    }

    fn deliver(&mut self, manifest: Value) {
        // Only a replace is sure to show a key of the user's coming or going, whichever tool wrote last.
        let verb = match key(&manifest) == key(&self.manifest) {
            true => (self.random.u8(..3) > 0).then(|| self.verb()),
            false => Some(Verb::Replace),
        };
        self.log.push(format!("{verb:?} {}", manifest["spec"]));
        let mut patch = json!({"spec": manifest["spec"]});
        patch["spec"]["restartNonce"] = manifest["spec"]["restartNonce"].clone();
        patch["spec"]["flinkConfiguration"][ARGUMENTS] =
            manifest["spec"]["flinkConfiguration"][ARGUMENTS].clone();
        for store in &mut self.stores {
            match verb {
                Some(verb) => store.send(verb, &manifest),
                None => store.merge_patch(&patch),
            }
        }
        self.manifest = manifest;
    }

    fn verb(&mut self) -> Verb {
        [Verb::Replace, Verb::Apply, Verb::ServerSideApply][self.random.usize(..3)]
    }

    /// Saves both objects, and applies these or earlier copies.
    fn apply_export(&mut self) {
        self.exports.push(self.stores.each_ref().map(export));
        let own_key = key(&self.manifest);
        let usable = Vec::from_iter(self.exports.iter().filter(|[_, twin]| key(twin) == own_key));
        let exports = self
            .random
            .choice(usable)
            .expect("the latest export")
            .clone();
        let verb = self.verb();
        self.log.push(format!("{verb:?} the export {}", exports[0]));
        for (store, export) in self.stores.iter_mut().zip(&exports) {
            store.send(verb, export);
        }
    }

    fn restore(&mut self) {
        self.log.push("restore a backup".into());
        for store in &mut self.stores {
            let (backup, status) = (export(store), store.get()["status"].take());
            store.create(&backup);
            store.set_status(&status);
        }
    }

    fn deploy(&mut self, becomes_stable: bool) {
        self.log.push(format!("deploy, stable: {becomes_stable}"));
        self.history.push(self.manifest.clone());
        for store in &mut self.stores {
            let object = store.get();
            let mut status = fixtures::deployed_status(&object);
            if !becomes_stable {
                status["reconciliationStatus"]["lastStableSpec"] =
                    object["status"]["reconciliationStatus"]["lastStableSpec"].clone();
            }
            store.set_status(&status);
        }
    }

    fn roll_back(&mut self) {
        let twin = self.stores[1].get();
        if recorded(&twin, "lastReconciledSpec") == recorded(&twin, "lastStableSpec") {
            return;
        }
        self.log.push("roll back".into());
        for store in &mut self.stores {
            let mut status = store.get()["status"].take();
            status["reconciliationStatus"]["state"] = "ROLLED_BACK".into();
            store.set_status(&status);
        }
    }

    /// Writes the JobManager's answer as the reconciler does, or as release 0.1.0 did.
    fn observe(&mut self) {
        let running = json!({"spec": deployed(&self.stores[0].get())});
        let arguments = running["spec"]["flinkConfiguration"][ARGUMENTS].as_str();
        let (repository, _) = text(&running, "/spec/image")
            .rsplit_once(':')
            .expect("a tag");
        let (adaptive, evidence) = match (arguments, key(&running)) {
            (Some(option), _) if option.ends_with("adaptive") => (true, "entrypoint-args=true"),
            (Some(_), _) => (false, "entrypoint-args=false"),
            (None, Some("Adaptive")) => (true, "spec=true"),
            (None, Some(_)) => (false, "spec=false"),
            (None, None) => (repository.ends_with("adaptive"), "nothing=false"),
        };
        let mut answer = format!(
            "{};{evidence}",
            if adaptive { "Adaptive" } else { "Default" }
        );
        if self.random.bool() {
            answer += &format!(";{repository}");
        }
        self.log.push(format!("observe {answer}"));
        let annotations = json!({"weir.dev/observed-scheduler": answer});
        self.stores[0].merge_patch(&json!({"metadata": {"annotations": annotations}}));
    }
}

fn set(map: &mut Value, field: &str, value: Value) {
    let map = map.as_object_mut().expect("a map");
    match value {
        Value::Null => map.remove(field),
        value => map.insert(field.into(), value),
    };
}

/// What `kubectl get -o yaml` prints, less what binds it to one version of one object.
fn export(store: &impl Store) -> Value {
    let mut object = store.get();
    set(&mut object, "status", Value::Null);
    for field in [
        "uid",
        "resourceVersion",
        "creationTimestamp",
        "managedFields",
    ] {
        set(&mut object["metadata"], field, Value::Null);
    }
    object
}

fn key(object: &Value) -> Option<&str> {
    object["spec"]["flinkConfiguration"][KEY].as_str()
}

fn parse_recorded(text: &str) -> Value {
    serde_json::from_str::<Value>(text).expect("a recorded spec")["spec"].take()
}

fn recorded(object: &Value, field: &str) -> Value {
    parse_recorded(text(&object["status"]["reconciliationStatus"][field], ""))
}

fn deployed(object: &Value) -> Value {
    match text(object, "/status/reconciliationStatus/state") {
        "ROLLED_BACK" => recorded(object, "lastStableSpec"),
        _ => recorded(object, "lastReconciledSpec"),
    }
}

/// From the best to the worst.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    HasItsDeployedSpec,
    RunsOn,
    Restarts,
}

/// The operator compares with the spec that it last reconciled, and ignores a nonce that is removed.
fn outcome(object: &Value) -> Outcome {
    let spec = parse_recorded(&fixtures::reconciled_spec(object, false));
    if spec == deployed(object) {
        return Outcome::HasItsDeployedSpec;
    }
    let mut reconciled = recorded(object, "lastReconciledSpec");
    if spec["restartNonce"].is_null() {
        set(&mut reconciled, "restartNonce", Value::Null);
    }
    if spec == reconciled {
        Outcome::RunsOn
    } else {
        Outcome::Restarts
    }
}
