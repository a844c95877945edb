//! A real Flink session cluster on loopback.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::flink_rest::FlinkRest;
use crate::http::Http;
use crate::jvm::{flink_config, flink_lib, java};
use crate::ports::free_port;
use crate::process::Process;
use crate::wait::cpu_turn;
use crate::watchdog::{scratch_dir, write_file};

/// The Flink 1.x release that the lab runs by default.
pub const FLINK_1: &str = "1.20.5";
/// The newest Flink release that the lab is known to run.
pub const FLINK_2: &str = "2.3.0";

const SESSION_ENTRY_POINT: &str =
    "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint";
const TASK_MANAGER: &str = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner";

/// What keeps every Flink process on loopback, and its ports apart from those of others.
pub(crate) const LOOPBACK: [(&str, &str); 7] = [
    ("rest.address", "127.0.0.1"),
    ("rest.bind-address", "127.0.0.1"),
    ("jobmanager.rpc.address", "127.0.0.1"),
    ("jobmanager.bind-host", "127.0.0.1"),
    ("taskmanager.host", "127.0.0.1"),
    ("taskmanager.bind-host", "127.0.0.1"),
    ("blob.server.port", "0"),
];

/// What a job needs to wait for a TaskManager for ever, and a cluster to survive a loaded machine.
pub(crate) const PATIENT: [(&str, &str); 5] = [
    ("slot.request.timeout", "86400000"),
    ("jobmanager.adaptive-scheduler.resource-wait-timeout", "1 d"),
    ("resourcemanager.standalone.start-up-time", "86400000"),
    ("pekko.ask.timeout", "2 min"),
    ("heartbeat.timeout", "300000"),
];

/// What Flink's start script would work out for a small TaskManager.
const TASK_MANAGER_SIZES: [(&str, &str); 11] = [
    ("taskmanager.cpu.cores", "1"),
    ("taskmanager.memory.task.heap.size", "128m"),
    ("taskmanager.memory.task.off-heap.size", "0m"),
    ("taskmanager.memory.framework.heap.size", "128m"),
    ("taskmanager.memory.framework.off-heap.size", "128m"),
    ("taskmanager.memory.managed.size", "16m"),
    ("taskmanager.memory.network.min", "16m"),
    ("taskmanager.memory.network.max", "16m"),
    ("taskmanager.memory.jvm-metaspace.size", "128m"),
    ("taskmanager.memory.jvm-overhead.min", "64m"),
    ("taskmanager.memory.jvm-overhead.max", "64m"),
];

/// A session cluster that is yet to start.
pub struct FlinkBuilder {
    version: String,
    config: BTreeMap<String, String>,
    args: Vec<String>,
    jvm_options: Vec<String>,
    env: Vec<(String, String)>,
    task_manager: bool,
    ca: Option<String>,
}

impl FlinkBuilder {
    /// A release of `apache-flink-libraries` from 1.19 on, in place of [`FLINK_1`].
    pub fn version(mut self, version: &str) -> Self {
        self.version = version.to_owned();
        self
    }

    /// A line of `config.yaml`. It wins over the lab's own.
    pub fn config(mut self, key: &str, value: &str) -> Self {
        self.config.insert(key.to_owned(), value.to_owned());
        self
    }

    /// An argument of the entry point, such as `-Djobmanager.scheduler=Adaptive`.
    pub fn arg(mut self, argument: &str) -> Self {
        self.args.push(argument.to_owned());
        self
    }

    /// An option of the JobManager's JVM.
    pub fn jvm_option(mut self, option: &str) -> Self {
        self.jvm_options.push(option.to_owned());
        self
    }

    /// A variable in the JobManager's environment.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Adds a TaskManager with four slots. Only savepoints need one: jobs can be submitted, listed
    /// and cancelled without.
    pub fn task_manager(mut self) -> Self {
        self.task_manager = true;
        self
    }

    /// The CA, in PEM, by which the lab's own client trusts a REST endpoint that has TLS on.
    pub fn trusting(mut self, ca_pem: &str) -> Self {
        self.ca = Some(ca_pem.to_owned());
        self
    }

    /// Starts the cluster, and waits until it takes jobs.
    pub fn start(self) -> Flink {
        let _turn = cpu_turn();
        let folder = scratch_dir("flink");
        let port = self.config["rest.port"]
            .parse()
            .expect("a number in rest.port");
        let quoted = self.config.iter().map(|(key, value)| (key, json!(value)));
        write_file(folder.path(), "config.yaml", flink_config(quoted));
        let mut command = flink_jvm(&self.version, folder.path());
        command
            .args(&self.jvm_options)
            .args([SESSION_ENTRY_POINT, "-c", "."])
            .args(&self.args);
        command.envs(self.env);
        let job_manager = Process::start("the JobManager", command);
        let task_manager = self.task_manager.then(|| {
            let mut command = flink_jvm(&self.version, folder.path());
            command.args([TASK_MANAGER, "-c", "."]);
            Process::start("the TaskManager", command)
        });
        let tls_keys = ["security.ssl.rest.enabled", "security.ssl.enabled"];
        let tls = tls_keys
            .iter()
            .find_map(|key| self.config.get(*key))
            .is_some_and(|value| value == "true");
        let url = format!("{}://127.0.0.1:{port}", if tls { "https" } else { "http" });
        let flink = Flink {
            rest: FlinkRest::new(
                Http::trusting(&url, self.ca.as_deref().unwrap_or_default()),
                &self.version,
            ),
            port,
            reachable: !tls || self.ca.is_some(),
            task_manager,
            job_manager,
            _folder: folder,
        };
        flink.wait_until_ready(0);
        flink
    }
}

pub(crate) fn flink_jvm(version: &str, folder: &Path) -> Command {
    let mut command = java(folder);
    command.arg("-cp").arg(flink_lib(version).join("*"));
    command
}

/// A running session cluster. It derefs to its [`FlinkRest`], to submit, list and cancel jobs.
pub struct Flink {
    rest: FlinkRest,
    port: u16,
    reachable: bool,
    task_manager: Option<Process>,
    job_manager: Process,
    _folder: TempDir,
}

impl Flink {
    /// A JobManager alone, with Flink's default scheduler.
    pub fn start() -> Self {
        Self::builder().start()
    }

    pub fn builder() -> FlinkBuilder {
        let builder = FlinkBuilder {
            version: FLINK_1.to_owned(),
            config: BTreeMap::new(),
            args: Vec::new(),
            jvm_options: Vec::new(),
            env: Vec::new(),
            task_manager: false,
            ca: None,
        };
        let defaults = LOOPBACK.iter().chain(&PATIENT).chain(&TASK_MANAGER_SIZES);
        defaults
            .fold(builder, |builder, (key, value)| builder.config(key, value))
            .config("taskmanager.numberOfTaskSlots", "4")
            .config("rest.port", &free_port().to_string())
            .config("jobmanager.rpc.port", &free_port().to_string())
    }

    /// A `podTemplate` that mounts a folder of this machine at the same path, so that its files outlive the pods.
    pub fn mounting(folder: &Path) -> serde_json::Value {
        json!({"spec": {
            "volumes": [{"name": "state", "hostPath": {"path": folder}}],
            "containers": [{"name": "flink-main-container", "volumeMounts": [{"name": "state", "mountPath": folder}]}],
        }})
    }

    /// The REST port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The JobManager's process, for its log and for signals.
    pub fn job_manager(&self) -> &Process {
        &self.job_manager
    }

    /// Kills the JobManager and starts it again on the same ports. It forgets its jobs.
    pub fn restart(&mut self) {
        let logged = self.job_manager.log().len();
        self.job_manager.restart();
        self.rest.jar_id.take();
        self.wait_until_ready(logged);
    }

    fn wait_until_ready(&self, log_offset: usize) {
        self.job_manager.wait_until("it takes jobs", || {
            if self.reachable {
                self.rest.http.answers("/jobs/overview")
            } else {
                self.job_manager
                    .log()
                    .get(log_offset..)
                    .is_some_and(|log| log.contains("rpc/dispatcher"))
            }
        });
        if let Some(task_manager) = self.task_manager.as_ref().filter(|_| self.reachable) {
            task_manager.wait_until("it has registered", || {
                self.rest.http.get("/overview").body["taskmanagers"] == 1
            });
        }
    }
}

impl std::ops::Deref for Flink {
    type Target = FlinkRest;

    fn deref(&self) -> &FlinkRest {
        &self.rest
    }
}
