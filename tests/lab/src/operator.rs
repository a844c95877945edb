//! The real Flink Kubernetes Operator, as a plain Java process.

use std::collections::BTreeMap;

use tempfile::TempDir;

use crate::api::object;
use crate::control_plane::{ControlPlane, next_number};
use crate::fixtures::FLINK_OPERATOR;
use crate::jvm::{flink_config, java, loopback_names};
use crate::operator_release::OperatorRelease;
use crate::process::Process;
use crate::watchdog::{scratch_dir, write_file};

const MAIN_CLASS: &str = "org.apache.flink.kubernetes.operator.FlinkOperator";

/// Under `kubernetes.operator.`
const SETTINGS: [(&str, &str); 15] = [
    // Its only listener, and one on all interfaces.
    ("health.probe.enabled", "false"),
    // For a jar that is served on loopback.
    ("user.artifacts.allowed-schemes", "http"),
    ("user.artifacts.disallow-restricted-hosts", "false"),
    ("user.artifacts.base.dir", "artifacts"),
    // Seconds in place of minutes.
    ("reconcile.interval", "3 s"),
    ("observer.progress-check.interval", "1 s"),
    ("observer.rest-ready.delay", "1 s"),
    ("retry.initial.interval", "1 s"),
    ("retry.max.interval", "3 s"),
    ("retry.interval.multiplier", "1.1"),
    ("retry.max.attempts", "1000"),
    ("rate-limiter.limit", "1000"),
    // For a loaded machine.
    ("flink.client.timeout", "1 min"),
    ("reconcile.parallelism", "8"),
    ("josdk.metrics.enabled", "false"),
];

/// A running operator. It authenticates as the chart's account, [`FLINK_OPERATOR`], with a token
/// that is bound to a Pod of its own in the namespace `flink`.
pub struct Operator {
    process: Process,
    pod: String,
    _folder: TempDir,
}

impl Operator {
    /// Starts an operator that watches `namespace`, and waits until it runs. `settings` are keys
    /// under `kubernetes.operator.`
    pub fn start(
        plane: &ControlPlane,
        release: &OperatorRelease,
        namespace: &str,
        settings: &[(&str, &str)],
    ) -> Self {
        let folder = scratch_dir("operator");
        let (api, pod) = (
            plane.admin(),
            format!("flink-kubernetes-operator-{}", next_number()),
        );
        api.ensure(&object("v1", "Namespace", "", "flink"));
        api.make_admin(FLINK_OPERATOR);
        let token = api.pod_token("flink", "flink-operator", &pod);

        let settings = SETTINGS
            .iter()
            .chain(settings)
            .map(|(key, value)| (format!("kubernetes.operator.{key}"), value));
        write_file(
            folder.path(),
            "flink-conf.yaml",
            flink_config(settings.collect::<BTreeMap<_, _>>()),
        );
        let mut command = java(folder.path());
        command
            .arg(loopback_names(folder.path()))
            .arg("-cp")
            .arg(release.class_path())
            .arg(MAIN_CLASS);
        // With no KUBERNETES_SERVICE_HOST it looks for every JobManager on localhost.
        command
            .env("KUBECONFIG", plane.kubeconfig_for(&token))
            .env("KUBERNETES_NAMESPACE", "flink")
            .env("HOSTNAME", &pod)
            .env("WATCH_NAMESPACES", namespace)
            .env("FLINK_CONF_DIR", folder.path())
            .env("FLINK_PLUGINS_DIR", folder.path().join("plugins"));
        let operator = Self {
            process: Process::start("the operator", command),
            pod,
            _folder: folder,
        };
        operator.wait_for_start(1);
        operator
    }

    /// The name of its Pod, which is also its host name, as in a cluster.
    pub fn pod(&self) -> &str {
        &self.pod
    }

    /// The process, for its log and for signals.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// Kills it, and starts it again.
    pub fn restart(&self) {
        let starts = self.starts();
        self.process.restart();
        self.wait_for_start(starts + 1);
    }

    fn starts(&self) -> usize {
        self.process
            .log()
            .matches("'flinksessionjobcontroller' controller started")
            .count()
    }

    fn wait_for_start(&self, count: usize) {
        self.process
            .wait_until("its controllers run", || self.starts() >= count);
    }
}
