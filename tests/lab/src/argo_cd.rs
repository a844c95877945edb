//! Argo CD's application controller and repo server. It has no API server or UI.

use std::env;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::api::{Api, object};
use crate::argo_app::ArgoApp;
use crate::control_plane::ControlPlane;
use crate::crds::{stand_in, wait_until_served};
use crate::isolated_network::IsolatedNetwork;
use crate::pki::random_token;
use crate::process::Process;
use crate::tools::Tool;
use crate::watchdog::scratch_dir;

pub(crate) const ARGO_API: &str = "argoproj.io/v1alpha1";
pub(crate) const NAMESPACE: &str = "argocd";

/// A running Argo CD. It has a network of its own, because its controller listens on every address.
pub struct ArgoCd {
    api: Api,
    controller: Process,
    _repo_server: Process,
    _redis: Process,
    _network: IsolatedNetwork,
    _home: TempDir,
}

impl ArgoCd {
    /// The account that Argo CD's manifests give its controller.
    pub const USER: &str = "system:serviceaccount:argocd:argocd-application-controller";

    /// `settings` is the `data` of `argocd-cm`. A control plane can have one Argo CD.
    pub fn start(plane: &ControlPlane, settings: &Value) -> Self {
        let api = plane.admin();
        install(&api, settings);
        let token = api.token(NAMESPACE, "argocd-application-controller");
        let kubeconfig = plane.kubeconfig_for(&token);

        let port = plane.url().rsplit(':').next().map(str::parse);
        let network = IsolatedNetwork::with_way_out(port.and_then(Result::ok).expect("a port"));
        let home = scratch_dir("argocd");
        let helm = Tool::Helm.path();
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = helm.parent().map(Into::into).into_iter();
        let path = env::join_paths(folders.chain(env::split_paths(&inherited))).expect("a PATH");
        let inside = |tool: Tool| {
            let mut command = network.command(tool.path());
            command
                .current_dir(home.path())
                .env_clear()
                .env("PATH", &path)
                .env("HOME", home.path())
                .env("TMPDIR", home.path());
            command
        };
        let started = |name, command, sign| {
            let process = Process::start(name, command);
            process.wait_until("it has started", || process.log().contains(sign));
            process
        };

        let mut redis = inside(Tool::Redis);
        redis.args(["--bind", "127.0.0.1", "--save", ""]);
        let mut repo_server = inside(Tool::ArgoCd);
        repo_server
            .env("ARGOCD_BINARY_NAME", "argocd-repo-server")
            .env("ARGOCD_GPG_ENABLED", "false")
            .env("ARGOCD_ASK_PASS_SOCK", "ask.sock")
            .env("ARGOCD_PLUGINSOCKFILEPATH", home.path())
            .args(["--redis=127.0.0.1:6379", "--disable-tls"]);
        let mut controller = inside(Tool::ArgoCd);
        controller
            .env("ARGOCD_BINARY_NAME", "argocd-application-controller")
            .env("ARGOCD_FAKE_IN_CLUSTER", "true")
            .env("KUBECONFIG", &kubeconfig)
            .arg("--kubeconfig")
            .arg(&kubeconfig)
            .args([
                "--namespace",
                NAMESPACE,
                "--redis=127.0.0.1:6379",
                "--repo-server=127.0.0.1:8081",
                "--repo-server-plaintext",
                "--persist-resource-health",
            ]);
        Self {
            api,
            _redis: started("redis", redis, "Ready to accept connections"),
            _repo_server: started("argocd-repo-server", repo_server, "is listening on"),
            controller: started("argocd-application-controller", controller, "is starting"),
            _network: network,
            _home: home,
        }
    }

    /// An Application that deploys an empty repository of its own to `namespace`, and has that name.
    pub fn app(&self, namespace: &str) -> ArgoApp<'_> {
        ArgoApp::create(&self.api, &self.controller, namespace)
    }
}

/// The least that stands in for Argo CD's manifests.
fn install(api: &Api, settings: &Value) {
    for kind in ["Application", "AppProject"] {
        let mut definition = stand_in(ARGO_API, kind);
        // The controller writes `status` and `operation` with the rest of the object.
        let version = &mut definition["spec"]["versions"][0];
        version["subresources"] = json!({});
        version["schema"]["openAPIV3Schema"]["x-kubernetes-preserve-unknown-fields"] = true.into();
        api.create(&definition).ok();
        wait_until_served(api, ARGO_API, kind);
    }
    api.create(&object("v1", "Namespace", "", NAMESPACE)).ok();
    api.make_admin(ArgoCd::USER);

    let mut config = object("v1", "ConfigMap", NAMESPACE, "argocd-cm");
    config["data"] = settings.clone();
    let mut secret = object("v1", "Secret", NAMESPACE, "argocd-secret");
    secret["stringData"] = json!({"server.secretkey": random_token()});
    let mut project = object(ARGO_API, "AppProject", NAMESPACE, "default");
    project["spec"] = json!({
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    });
    for mut part in [config, secret, project] {
        part["metadata"]["labels"] = json!({"app.kubernetes.io/part-of": "argocd"});
        api.create(&part).ok();
    }
}
