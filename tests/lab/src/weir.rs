//! A running `weir serve`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Mutex;

use serde_json::Value;
use tempfile::TempDir;

use crate::control_plane::ControlPlane;
use crate::http::{Http, Reply};
use crate::ports::free_port;
use crate::process::{Process, Signal, command, json_lines, run};
use crate::registration::Registration;
use crate::wait::eventually_some;
use crate::watchdog::{scratch_dir, write_file};
use crate::yaml::yaml_documents;

/// A weir that is yet to start. By default it has no cluster, configuration or reconciler.
#[derive(Clone, Default)]
pub struct WeirBuilder {
    binary: PathBuf,
    config: Option<String>,
    kubeconfig: Option<PathBuf>,
    reconciler: bool,
    args: Vec<String>,
    env: Vec<(String, String)>,
}

impl WeirBuilder {
    /// Lets weir find `plane`, as its admin.
    pub fn cluster(self, plane: &ControlPlane) -> Self {
        self.kubeconfig(plane.kubeconfig())
    }

    pub fn kubeconfig(mut self, path: &Path) -> Self {
        self.kubeconfig = Some(path.to_owned());
        self
    }

    /// The text of the configuration file, for both `serve` and `registration`.
    pub fn config(mut self, yaml: &str) -> Self {
        self.config = Some(yaml.to_owned());
        self
    }

    pub fn jobmanager_url(self, template: &str) -> Self {
        self.args(&["--jobmanager-url", template])
    }

    /// Runs the reconciler too.
    pub fn reconciler(mut self) -> Self {
        self.reconciler = true;
        self
    }

    /// More arguments for `weir serve`.
    pub fn args(mut self, args: &[&str]) -> Self {
        self.args.extend(args.iter().map(|arg| (*arg).to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Starts weir, and waits until it is ready.
    #[track_caller]
    pub fn start(self) -> Weir {
        let weir = self.spawn();
        weir.wait_until_ready();
        weir
    }

    /// Starts weir, and does not wait.
    #[track_caller]
    pub fn spawn(self) -> Weir {
        let folder = scratch_dir("weir");
        let file = |name| folder.path().join(name);
        let hosts = ["--host", "localhost", "--host", "127.0.0.1"];
        run(command(&self.binary)
            .args(["certs", "--dir"])
            .arg(folder.path())
            .args(hosts))
        .ok();
        let ca = fs::read_to_string(file("ca.crt")).expect("read the CA that `weir certs` wrote");
        let config = self
            .config
            .map(|yaml| write_file(folder.path(), "config.yaml", yaml));
        let [address, ops_address] =
            [free_port(), free_port()].map(|port| format!("127.0.0.1:{port}"));

        let mut serve = command(&self.binary);
        serve.args(["serve", "--listen", &address, "--ops-listen", &ops_address]);
        serve
            .arg("--tls-cert")
            .arg(file("tls.crt"))
            .arg("--tls-key")
            .arg(file("tls.key"));
        if !self
            .args
            .iter()
            .any(|arg| arg.split('=').next() == Some("--audit-log"))
        {
            serve.arg("--audit-log").arg(file("audit.jsonl"));
        }
        pass_config(&mut serve, config.as_deref());
        if !self.reconciler {
            serve.arg("--no-reconciler");
        }
        if let Some(kubeconfig) = self.kubeconfig {
            serve.env("KUBECONFIG", kubeconfig);
        }
        serve.args(self.args).envs(self.env);
        Weir {
            registrations: Mutex::default(),
            process: Process::start("weir", serve),
            https: Http::trusting(&format!("https://{address}"), &ca),
            ops: Http::new(&format!("http://{ops_address}")),
            binary: self.binary,
            config,
            folder,
        }
    }
}

fn pass_config(command: &mut Command, config: Option<&Path>) {
    if let Some(config) = config {
        command.arg("--config").arg(config);
    }
}

/// A running `weir serve`. Dropping it removes its registrations, and kills it.
pub struct Weir {
    registrations: Mutex<Vec<Registration>>,
    process: Process,
    https: Http,
    ops: Http,
    binary: PathBuf,
    config: Option<PathBuf>,
    folder: TempDir,
}

impl Weir {
    /// `binary` is `env!("CARGO_BIN_EXE_weir")` in a test.
    pub fn at(binary: impl Into<PathBuf>) -> WeirBuilder {
        WeirBuilder {
            binary: binary.into(),
            ..WeirBuilder::default()
        }
    }

    /// The variables under which a process's clock is off by `days`. Its timers run as usual.
    pub fn wrong_clock(days: i64) -> [(&'static str, String); 3] {
        let library =
            crate::install::conda(&["libfaketime"]).join("lib/faketime/libfaketimeMT.so.1");
        assert!(library.exists(), "there is no {}", library.display());
        [
            ("LD_PRELOAD", library.display().to_string()),
            ("FAKETIME", format!("{days:+}d")),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1".to_owned()),
        ]
    }

    /// Makes the API server call this weir for `namespace`, from the moment that this returns.
    #[track_caller]
    pub fn register(&self, plane: &ControlPlane, namespace: &str) {
        let registration = Registration::new(plane, self.webhook_configurations(), &[namespace]);
        self.registrations
            .lock()
            .expect("the registrations")
            .push(registration);
    }

    /// Undoes every [`register`](Self::register), from the moment that this returns.
    pub fn unregister(&self) {
        let registrations =
            std::mem::take(&mut *self.registrations.lock().expect("the registrations"));
        registrations.into_iter().for_each(Registration::remove);
    }

    /// What `weir registration` prints for this weir, to change and give to [`Registration::new`].
    #[track_caller]
    pub fn webhook_configurations(&self) -> Vec<Value> {
        let mut print = command(&self.binary);
        print
            .args(["registration", "--url", self.https.url(), "--ca-file"])
            .arg(self.file("ca.crt"));
        pass_config(&mut print, self.config.as_deref());
        yaml_documents(&run(&mut print).ok())
    }

    /// Posts `body` to `/validate` or `/mutate`, as the API server would.
    #[track_caller]
    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.https
            .send("POST", path, "application/json", body.as_ref())
    }

    /// A client for `--listen`.
    pub fn https(&self) -> &Http {
        &self.https
    }

    /// A client for `--ops-listen`.
    pub fn ops(&self) -> &Http {
        &self.ops
    }

    /// `host:port` of `--listen`.
    pub fn address(&self) -> &str {
        self.https.url().trim_start_matches("https://")
    }

    /// The path of `ca.crt`, `tls.crt`, `tls.key`, `config.yaml` or `audit.jsonl`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The audit records that have been written so far. It fails if there is no log.
    #[track_caller]
    pub fn audit_records(&self) -> Vec<Value> {
        json_lines(&self.file("audit.jsonl"))
    }

    /// Waits for the first audit record that `matches`.
    #[track_caller]
    pub fn audit_record(&self, matches: impl Fn(&Value) -> bool) -> Value {
        eventually_some("weir writes the audit record", || {
            let exists = self.file("audit.jsonl").exists();
            exists
                .then(|| self.audit_records())?
                .into_iter()
                .find(&matches)
        })
    }

    /// All that weir has printed, on both outputs.
    pub fn stderr(&self) -> String {
        self.process.log()
    }

    /// The text of `/metrics`.
    #[track_caller]
    pub fn metrics(&self) -> String {
        self.ops
            .get("/metrics")
            .ok()
            .as_str()
            .expect("metrics as text")
            .to_owned()
    }

    /// The sum of the samples named `name` that have all `labels`, such as `verdict="refused"`.
    /// Some series appear with their first count, so it waits for one, and fails if none comes.
    #[track_caller]
    pub fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        eventually_some(&format!("weir has a series {name} with {labels:?}"), || {
            self.find_metric(name, labels)
        })
    }

    /// The same at once, or `None` if there is no such series.
    #[track_caller]
    pub fn find_metric(&self, name: &str, labels: &[&str]) -> Option<f64> {
        self.metrics()
            .lines()
            .filter_map(|line| line.strip_prefix(name)?.rsplit_once(' '))
            .filter(|(own, _)| own.is_empty() || own.starts_with('{'))
            .filter(|(own, _)| labels.iter().all(|label| own.contains(label)))
            .map(|(_, value)| value.parse::<f64>().expect("a number"))
            .reduce(|sum, value| sum + value)
    }

    /// The process, for its pid, other signals and exit status.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// Sends SIGTERM, and waits for the end.
    #[track_caller]
    pub fn terminate(&self) -> ExitStatus {
        self.process.signal(Signal::TERM);
        self.process.wait()
    }

    /// Sends SIGKILL, and waits for the end. The registrations stay.
    pub fn kill(&self) {
        self.process.kill();
    }

    /// Kills weir if it runs, and starts it again with the same ports and files.
    #[track_caller]
    pub fn restart(&self) {
        self.process.restart();
        self.wait_until_ready();
    }

    #[track_caller]
    pub fn wait_until_ready(&self) {
        self.process
            .wait_until("it is ready", || self.ops.answers("/readyz"));
    }
}
