//! etcd, kube-apiserver and kube-controller-manager on loopback. There is no kubelet.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::api::{Api, object};
use crate::crds::Crds;
use crate::http::Http;
use crate::operator_release::OperatorRelease;
use crate::pki::{Pki, random_token};
use crate::ports::free_port;
use crate::process::{Output, Process, Signal, json_lines, run, run_with_input};
use crate::tools::Tool;
use crate::wait::{Turn, Turns, cpu_turn};
use crate::watchdog::{memory_dir, scratch_dir, write_file};

const CONTROLLER_MANAGER: &str = "system:kube-controller-manager";
const CONTROLLERS: &str = "namespace,garbagecollector,serviceaccount,clusterrole-aggregation";

/// A control plane that is yet to start.
pub struct ControlPlaneBuilder {
    crds: Vec<Crds>,
    minimal_crds: bool,
    operator: Option<OperatorRelease>,
    api_server_args: Vec<String>,
    audit_level: &'static str,
    controllers: String,
}

impl ControlPlaneBuilder {
    /// The CRDs to start with, in place of Flink's.
    pub fn crds(mut self, crds: &[Crds]) -> Self {
        self.crds = crds.to_vec();
        self
    }

    /// Uses CRDs that have no schema, for a test that is not about the resources' fields.
    /// Loading the real ones takes longer than the rest of a start, and again at each restart.
    pub fn minimal_crds(mut self) -> Self {
        self.minimal_crds = true;
        self
    }

    /// One more argument for kube-apiserver. It wins over the lab's own.
    pub fn api_server_arg(mut self, argument: &str) -> Self {
        self.api_server_args.push(argument.to_owned());
        self
    }

    /// The audit log's level, in place of `Metadata`: `None`, `Request` or `RequestResponse`.
    pub fn audit_level(mut self, level: &'static str) -> Self {
        self.audit_level = level;
        self
    }

    /// Prepares for a real operator: its own CRDs, and the controllers that give Deployments Pods.
    /// Each such control plane gets several JVMs, so only three exist at a time.
    pub fn for_operator(mut self, release: &OperatorRelease) -> Self {
        self.crds.clear();
        self.operator = Some(release.clone());
        self.controllers += ",deployment,replicaset";
        self
    }

    pub fn start(self) -> ControlPlane {
        static SCENARIOS: Turns = Turns::new(3);
        let scenario = self.operator.is_some().then(|| SCENARIOS.take());
        let _turn = cpu_turn();
        let (folder, data) = (scratch_dir("control-plane"), memory_dir("etcd"));
        let pki = Pki::generate().expect("generate the control plane's keys");
        let (token, controllers_token, port) = (random_token(), random_token(), free_port());
        let users = format!(
            "{token},admin,admin,system:masters\n{controllers_token},{CONTROLLER_MANAGER},controllers\n"
        );
        let (etcd, etcd_url) = start_etcd(data.path());
        let mut command = self.api_server(folder.path(), &pki, &users);
        command
            .arg(format!("--etcd-servers={etcd_url}"))
            .arg(format!("--secure-port={port}"));
        command.args(&self.api_server_args);
        let mut plane = ControlPlane {
            controllers: None,
            api_server: Process::start("kube-apiserver", command),
            _etcd: etcd,
            admin: Api::new(Http::trusting(
                &format!("https://127.0.0.1:{port}"),
                &pki.ca,
            ))
            .with_token(&token),
            is_audited: self.audit_level != "None",
            minimal_crds: self.minimal_crds,
            ca: pki.ca,
            kubeconfig: PathBuf::new(),
            folder,
            _data: data,
            _scenario: scenario,
        };
        plane.kubeconfig = plane.kubeconfig_for(&token);
        plane.wait_until_ready();
        // The garbage collector notices a CRD that comes after it only within 30 seconds.
        self.crds.iter().for_each(|crds| plane.install(*crds));
        if let Some(release) = &self.operator {
            release.install_crds(&plane.admin);
        }
        let mut command = Tool::KubeControllerManager.command();
        command
            .arg("--kubeconfig")
            .arg(plane.kubeconfig_for(&controllers_token));
        command.args([
            // Each controller acts under an account of its own, as in a real cluster.
            "--use-service-account-credentials=true",
            "--leader-elect=false",
            "--secure-port=0",
            "--controllers",
            &self.controllers,
            "--kube-api-qps=100",
        ]);
        plane.controllers = Some(Process::start("kube-controller-manager", command));
        plane
    }

    fn api_server(&self, folder: &Path, pki: &Pki, users: &str) -> Command {
        let writes = ["create", "update", "patch", "delete", "deletecollection"];
        let policy = json!({
            "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
            "rules": [
                {"level": "None", "users": ["system:apiserver"]},
                {"level": self.audit_level, "verbs": writes},
                {"level": "None", "users": ["admin", CONTROLLER_MANAGER]},
                {"level": "None", "userGroups": ["system:serviceaccounts:kube-system"]},
                {"level": if self.audit_level == "None" { "None" } else { "Metadata" }},
            ],
        });
        let mut command = Tool::KubeApiserver.command();
        for (flag, contents) in [
            ("tls-cert-file", pki.certificate.as_str()),
            ("tls-private-key-file", &pki.key),
            ("service-account-signing-key-file", &pki.token_key),
            ("service-account-key-file", &pki.token_public_key),
            ("token-auth-file", users),
            ("audit-policy-file", &policy.to_string()),
        ] {
            command
                .arg(format!("--{flag}"))
                .arg(write_file(folder, flag, contents));
        }
        command
            .arg("--cert-dir")
            .arg(folder)
            .arg("--audit-log-path")
            .arg(folder.join("audit.log"));
        command.args([
            "--audit-log-maxsize=100000",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=127.1.0.0/16",
            "--profiling=false",
        ]);
        // With it, a watch that names no version fails unless etcd is newer than conda-forge's.
        static HELP: LazyLock<Output> =
            LazyLock::new(|| run(Tool::KubeApiserver.command().arg("--help")));
        if HELP.stdout.contains("WatchList=") {
            command.arg("--feature-gates=WatchList=false");
        }
        // Trades memory for a start that takes much less CPU.
        command.env("GOGC", "300");
        command
    }
}

fn start_etcd(data: &Path) -> (Process, String) {
    let [url, peer_url] = [free_port(), free_port()].map(|port| format!("http://127.0.0.1:{port}"));
    let mut command = Tool::Etcd.command();
    command.arg("--data-dir").arg(data).arg("--unsafe-no-fsync");
    command.args([
        "--listen-client-urls",
        &url,
        "--advertise-client-urls",
        &url,
    ]);
    command.args([
        "--listen-peer-urls",
        &peer_url,
        "--initial-advertise-peer-urls",
        &peer_url,
    ]);
    command.arg(format!("--initial-cluster=default={peer_url}"));
    let etcd = Process::start("etcd", command);
    let client = Http::new(&url);
    etcd.wait_until("it is healthy", || client.answers("/health"));
    (etcd, url)
}

/// A running control plane, with RBAC, an audit log, namespace deletion and garbage collection.
pub struct ControlPlane {
    controllers: Option<Process>,
    api_server: Process,
    _etcd: Process,
    admin: Api,
    is_audited: bool,
    minimal_crds: bool,
    ca: String,
    kubeconfig: PathBuf,
    folder: TempDir,
    _data: TempDir,
    _scenario: Option<Turn>,
}

impl ControlPlane {
    /// The one that all tests of this process share, with Flink's CRDs. Never stop or pause it.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<ControlPlane> = LazyLock::new(ControlPlane::start);
        &SHARED
    }

    /// One of the caller's own, with Flink's CRDs.
    pub fn start() -> Self {
        Self::builder().start()
    }

    pub fn builder() -> ControlPlaneBuilder {
        ControlPlaneBuilder {
            crds: vec![Crds::Flink],
            minimal_crds: false,
            operator: None,
            api_server_args: Vec::new(),
            audit_level: "Metadata",
            controllers: CONTROLLERS.to_owned(),
        }
    }

    /// A client for the user `admin`, who may do anything.
    pub fn admin(&self) -> Api {
        self.admin.clone()
    }

    pub fn url(&self) -> &str {
        self.admin.http().url()
    }

    /// The certificate, in PEM, of the CA behind the API server's.
    pub fn ca(&self) -> &str {
        &self.ca
    }

    /// Installs the CRDs unless they are there, and waits until they are served.
    pub fn install(&self, crds: Crds) {
        crds.install(&self.admin, self.minimal_crds);
    }

    /// Creates a namespace whose name starts with `label` and is used by no other test.
    pub fn namespace(&self, label: &str) -> String {
        let name = format!("{label}-{}", next_number());
        let mut namespace = object("v1", "Namespace", "", &name);
        // Kubernetes sets this label itself only from 1.21.
        namespace["metadata"]["labels"] = json!({"kubernetes.io/metadata.name": name});
        self.admin.create(&namespace).ok();
        self.admin
            .ensure(&object("v1", "ServiceAccount", &name, "default"));
        name
    }

    /// The admin's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Writes a kubeconfig that authenticates with `token`.
    pub fn kubeconfig_for(&self, token: &str) -> PathBuf {
        let cluster = json!({"server": self.url(), "certificate-authority-data": BASE64_STANDARD.encode(&self.ca)});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "lab", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        });
        write_file(
            self.folder.path(),
            &format!("kubeconfig-{}", next_number()),
            format!("{config:#}"),
        )
    }

    /// A command for kubectl, Helm, weir or a shell, which finds this cluster as the admin, and
    /// the lab's kubectl on its `PATH`.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let kubectl = Tool::Kubectl.path();
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = kubectl
            .parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(std::env::split_paths(&inherited));
        let mut command = crate::command(program);
        command.env("PATH", std::env::join_paths(folders).expect("a valid PATH"));
        command.env("KUBECONFIG", &self.kubeconfig);
        command.env("KUBECACHEDIR", self.folder.path().join("kubectl-cache"));
        command
    }

    /// Runs real kubectl as the admin.
    pub fn kubectl(&self, arguments: &[&str]) -> Output {
        self.kubectl_with_input(arguments, "")
    }

    /// The same with a standard input, for `-f -`.
    pub fn kubectl_with_input(&self, arguments: &[&str], input: &str) -> Output {
        run_with_input(self.command(Tool::Kubectl.path()).args(arguments), input)
    }

    /// The API server's audit events: all writes, and the reads of anyone but the admin and the
    /// controllers. An event may appear just after its reply.
    #[track_caller]
    pub fn audit_log(&self) -> Vec<Value> {
        assert!(self.is_audited, "this control plane's audit level is None");
        json_lines(&self.folder.path().join("audit.log"))
    }

    /// The kube-apiserver process, for its log and pid.
    pub fn api_server(&self) -> &Process {
        &self.api_server
    }

    /// Kills the API server. etcd keeps the data.
    pub fn stop(&self) {
        self.api_server.kill();
    }

    /// Starts the API server anew on the same port, after killing it if it runs.
    pub fn restart(&self) {
        self.api_server.restart();
        self.wait_until_ready();
    }

    /// Freezes the API server: connections stay open, and nothing is answered.
    pub fn pause(&self) {
        self.api_server.signal(Signal::STOP);
        // A busy thread runs on until it meets the signal.
        let pid = self.api_server.pid().to_string();
        crate::eventually("every thread has stopped", || {
            let states = run(crate::command("ps").args(["-L", "-o", "stat=", "-p", &pid])).stdout;
            states.lines().all(|state| state.starts_with('T'))
        });
    }

    pub fn resume(&self) {
        self.api_server.signal(Signal::CONT);
    }

    fn wait_until_ready(&self) {
        let http = self.admin.http();
        self.api_server.wait_until("it is ready", || {
            http.answers("/readyz") && http.answers("/api/v1/namespaces/default")
        });
    }
}

pub(crate) fn next_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
