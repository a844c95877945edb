//! A stand-in for the kubelet, which runs the Pods of Flink's native mode as JVMs on loopback.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::api::{Api, object, text};
use crate::control_plane::ControlPlane;
use crate::flink::{LOOPBACK, PATIENT, flink_jvm};
use crate::http::Http;
use crate::jvm::loopback_names;
use crate::process::Process;
use crate::watchdog::{scratch_dir, write_file};

/// The image's start commands, and the class that each of them runs.
const ENTRY_POINTS: [(&str, &str); 3] = [
    (
        "kubernetes-jobmanager.sh kubernetes-session",
        "entrypoint.KubernetesSessionClusterEntrypoint",
    ),
    (
        "kubernetes-jobmanager.sh kubernetes-application",
        "entrypoint.KubernetesApplicationClusterEntrypoint",
    ),
    (
        "kubernetes-taskmanager.sh",
        "taskmanager.KubernetesTaskExecutorRunner",
    ),
];

/// Runs the Flink Pods of one namespace, until it is dropped.
///
/// - The image `flink:VERSION` is that release's jars. Any other image cannot be pulled.
/// - A Pod gets the ConfigMap, arguments and plain variables that its spec names. Only addresses
///   and ports are overridden, so each cluster needs its own `rest.port` and `jobmanager.rpc.port`.
/// - A Pod with a node selector stays pending. A container that ends is not restarted.
pub struct Kubelet {
    stop: Option<Sender<()>>,
    thread: Option<JoinHandle<()>>,
    containers: Arc<Mutex<Containers>>,
}

/// By the Pod's uid.
type Containers = HashMap<String, Container>;

struct Container {
    process: Process,
    /// The REST endpoint that a JobManager's startup probe waits for.
    probe: Option<Http>,
    _folder: TempDir,
}

struct Node {
    api: Api,
    kubeconfig: PathBuf,
    namespace: String,
}

impl Kubelet {
    pub fn start(plane: &ControlPlane, namespace: &str) -> Self {
        let node = Node {
            api: plane.admin(),
            kubeconfig: plane.kubeconfig().to_owned(),
            namespace: namespace.to_owned(),
        };
        let containers = Arc::<Mutex<Containers>>::default();
        let (stop, stopped) = channel();
        let shared = containers.clone();
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(Duration::from_millis(300)) == Err(RecvTimeoutError::Timeout)
            {
                node.sync(&mut shared.lock().expect("the containers"));
            }
        });
        Self {
            stop: Some(stop),
            thread: Some(thread),
            containers,
        }
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        self.stop.take();
        let crashed = self
            .thread
            .take()
            .is_some_and(|thread| thread.join().is_err());
        // Dropped on this thread, the containers show their logs if the test is failing.
        drop(
            self.containers
                .lock()
                .map(|mut containers| containers.clear()),
        );
        assert!(!crashed || thread::panicking(), "the kubelet crashed");
    }
}

impl Node {
    fn sync(&self, containers: &mut Containers) {
        let mut pods = self.api.list("v1", "Pod", &self.namespace);
        pods.retain(|pod| {
            pod["metadata"]["deletionTimestamp"].is_null() && pod["spec"]["nodeSelector"].is_null()
        });
        // First free the ports, which a successor will want.
        containers.retain(|uid, _| pods.iter().any(|pod| pod["metadata"]["uid"] == *uid));
        for pod in &pods {
            let uid = text(pod, "/metadata/uid");
            let Some(version) = text(pod, "/spec/containers/0/image").strip_prefix("flink:") else {
                self.report(
                    pod,
                    json!({"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}}),
                    false,
                );
                continue;
            };
            if let Some(container) = containers.get_mut(uid) {
                self.observe(pod, container);
            } else if let Some(container) = self.run(pod, version) {
                containers.insert(uid.to_owned(), container);
            }
        }
    }

    fn observe(&self, pod: &Value, container: &mut Container) {
        if let Some(status) = container.process.exit_status() {
            let code = status.code().unwrap_or(137);
            let reason = if code == 0 { "Completed" } else { "Error" };
            return self.report(
                pod,
                json!({"terminated": {"exitCode": code, "reason": reason}}),
                false,
            );
        }
        container
            .probe
            .take_if(|rest| rest.impatient().answers("/config"));
        let running = json!({"running": {"startedAt": pod["metadata"]["creationTimestamp"]}});
        self.report(pod, running, container.probe.is_none());
    }

    fn report(&self, pod: &Value, state: Value, ready: bool) {
        let stored = &pod["status"]["containerStatuses"][0];
        let kind = |state: &Value| {
            state
                .as_object()
                .and_then(|state| state.keys().next().cloned())
        };
        if kind(&stored["state"]) == kind(&state) && stored["ready"] == ready {
            return;
        }
        let spec = &pod["spec"]["containers"][0];
        let status = json!({
            "phase": if state["waiting"].is_null() { "Running" } else { "Pending" },
            "conditions": [{"type": "PodScheduled", "status": "True"}, {
                "type": "Ready", "status": if ready { "True" } else { "False" },
                "lastTransitionTime": pod["metadata"]["creationTimestamp"],
            }],
            "containerStatuses": [{
                "name": spec["name"], "image": spec["image"], "imageID": "",
                "restartCount": 0, "ready": ready, "started": ready, "state": state,
            }],
        });
        // The Pod may have just gone; if not, the next pass tries again.
        self.api
            .status()
            .merge_patch(pod, &json!({"status": status}));
    }

    /// Starts the Pod's container, once its ConfigMap exists.
    fn run(&self, pod: &Value, version: &str) -> Option<Container> {
        let name = format!("flink-config-{}", text(pod, "/metadata/labels/app"));
        let config_map = self
            .api
            .find(&object("v1", "ConfigMap", &self.namespace, &name))?;
        let folder = scratch_dir("pod");
        for (file, contents) in config_map["data"].as_object()? {
            write_file(folder.path(), file, contents.as_str()?);
        }

        let spec = &pod["spec"]["containers"][0];
        let script = spec["args"].as_array()?.last()?.as_str()?;
        let (class, arguments) = ENTRY_POINTS
            .iter()
            .find_map(|(start, class)| Some((class, shlex::split(script.strip_prefix(start)?)?)))
            .unwrap_or_else(|| panic!("the kubelet does not know the command {script}"));
        let is_job_manager = pod["metadata"]["labels"]["component"] == "jobmanager";
        let mut command = flink_jvm(version, folder.path());
        command
            .arg(loopback_names(folder.path()))
            .arg(format!("org.apache.flink.kubernetes.{class}"));
        command.args(arguments);
        if !is_job_manager {
            command.args(["--configDir", ".", "-Dtaskmanager.rpc.port=0"]);
        }
        command.args(
            LOOPBACK
                .iter()
                .chain(&PATIENT)
                .map(|(key, value)| format!("-D{key}={value}")),
        );
        for variable in spec["env"].as_array().into_iter().flatten() {
            // The others are the Pod's address and its node's name.
            command.env(
                text(variable, "/name"),
                variable["value"].as_str().unwrap_or("127.0.0.1"),
            );
        }
        command
            .env("FLINK_CONF_DIR", folder.path())
            .env("KUBECONFIG", &self.kubeconfig);

        let mut ports = spec["ports"].as_array().into_iter().flatten();
        let rest = ports.find(|port| port["name"] == "rest");
        Some(Container {
            process: Process::start(text(pod, "/metadata/name"), command),
            probe: rest
                .map(|port| Http::new(&format!("http://127.0.0.1:{}", port["containerPort"]))),
            _folder: folder,
        })
    }
}
