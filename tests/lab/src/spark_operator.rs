//! The real Spark operators, as plain processes. No package registry has them, so a variable names each.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::api::{Api, object, text};
use crate::control_plane::{ControlPlane, next_number};
use crate::crds::{install_file, wait_until_served};
use crate::install::step;
use crate::jvm::{files_under, java, loopback_names};
use crate::process::{Process, command, run};
use crate::tools::Tool;
use crate::watchdog::{scratch_dir, write_file};

/// The account of both operators in the lab. The Apache chart gives its operator this name.
pub const SPARK_OPERATOR: &str = "system:serviceaccount:spark:spark-operator";

const LOOPBACK_SERVERS: &str = include_str!("../job/LoopbackServers.java");
const KUBEFLOW_PROGRAM: &str = "spark-operator";

/// Under `spark.kubernetes.operator.`: seconds in place of minutes.
const APACHE_SETTINGS: [(&str, &str); 8] = [
    ("reconciler.intervalSeconds", "5"),
    ("reconciler.missingDriverGracePeriodSeconds", "1"),
    ("reconciler.missingDriverRequeueIntervalSeconds", "1"),
    ("reconciler.rateLimiter.maxLoopForPeriod", "1000"),
    ("reconciler.retry.initialIntervalSeconds", "1"),
    ("reconciler.retry.intervalMultiplier", "1.1"),
    ("api.retryMaxAttempts", "1000"),
    ("metrics.josdkMetricsEnabled", "false"),
];

enum Project {
    Apache,
    Kubeflow { spark_home: PathBuf },
}

/// A folder with one release of a Spark operator, and its chart's CRDs.
pub struct SparkRelease {
    project: Project,
    folder: PathBuf,
    version: String,
}

impl SparkRelease {
    /// The jars in the folder that `WEIR_LAB_APACHE_SPARK` names.
    pub fn apache() -> Self {
        let folder = named_folder("WEIR_LAB_APACHE_SPARK");
        let version = files_under(&folder).iter().find_map(|file| {
            let name = file.file_name()?.to_str()?;
            let version = name.strip_prefix("spark-kubernetes-operator-")?;
            Some(version.strip_suffix(".jar")?.replace("-all", ""))
        });
        let Some(version) = version else {
            panic!(
                "{} holds no spark-kubernetes-operator-VERSION.jar",
                folder.display()
            );
        };
        Self {
            project: Project::Apache,
            folder,
            version,
        }
    }

    /// The program in the folder that `WEIR_LAB_KUBEFLOW_SPARK` names, with the Spark in `SPARK_HOME`.
    pub fn kubeflow() -> Self {
        let folder = named_folder("WEIR_LAB_KUBEFLOW_SPARK");
        let spark_home = named_folder("SPARK_HOME");
        let printed = run(command(folder.join(KUBEFLOW_PROGRAM)).args(["version", "--short"])).ok();
        let version = printed.split_whitespace().last().unwrap_or_default();
        Self {
            project: Project::Kubeflow { spark_home },
            folder,
            version: version.trim_start_matches('v').to_owned(),
        }
    }

    /// Such as `apache-spark-0.4.0`.
    pub fn name(&self) -> String {
        match self.project {
            Project::Apache => format!("apache-spark-{}", self.version),
            Project::Kubeflow { .. } => format!("kubeflow-spark-{}", self.version),
        }
    }

    /// Installs the release's CRDs, and returns the `apiVersion` of its SparkApplication.
    pub fn install_crds(&self, api: &Api) -> String {
        let group = match self.project {
            Project::Apache => "spark.apache.org",
            Project::Kubeflow { .. } => "sparkoperator.k8s.io",
        };
        files_under(&self.folder)
            .iter()
            .filter(|file| file.extension().is_some_and(|ending| ending == "yaml"))
            .for_each(|file| install_file(api, file));
        let name = format!("sparkapplications.{group}");
        let kind = "CustomResourceDefinition";
        let Some(definition) = api.find(&object("apiextensions.k8s.io/v1", kind, "", &name)) else {
            panic!("{} holds no CRD {name}", self.folder.display());
        };
        let api_version = format!("{group}/{}", text(&definition, "/status/storedVersions/0"));
        wait_until_served(api, &api_version, "SparkApplication");
        api_version
    }
}

fn named_folder(variable: &str) -> PathBuf {
    match std::env::var_os(variable).map(PathBuf::from) {
        Some(folder) if folder.is_absolute() && folder.is_dir() => folder,
        _ => panic!("{variable} must be the absolute path of a folder: see docs/testing.md"),
    }
}

/// A running operator, with a token that is bound to a Pod of its own. Dropping it kills it.
pub struct SparkOperator {
    process: Process,
    _folder: TempDir,
}

impl SparkOperator {
    /// Starts an operator that watches `namespace`, and waits until it runs. `options` go to the
    /// Apache operator's JVM, or to Kubeflow's `controller start`.
    pub fn start(
        plane: &ControlPlane,
        release: &SparkRelease,
        namespace: &str,
        options: &[&str],
    ) -> Self {
        let (folder, api) = (scratch_dir("spark-operator"), plane.admin());
        api.ensure(&object("v1", "Namespace", "", "spark"));
        api.make_admin(SPARK_OPERATOR);
        let pod = format!("spark-operator-{}", next_number());
        let token = api.pod_token("spark", "spark-operator", &pod);

        let (mut command, started) = match &release.project {
            Project::Apache => (
                apache(&release.folder, folder.path(), namespace, options),
                "Probe service started",
            ),
            Project::Kubeflow { spark_home } => {
                let mut command = kubeflow(&release.folder, folder.path(), plane);
                command.env("SPARK_HOME", spark_home);
                command.args(["--namespaces", namespace]).args(options);
                (command, "Starting workers")
            }
        };
        command
            .env("KUBECONFIG", plane.kubeconfig_for(&token))
            .env("SPARK_LOCAL_IP", "127.0.0.1");
        let process = Process::start("the Spark operator", command);
        process.wait_until("its controllers run", || process.log().contains(started));
        Self {
            process,
            _folder: folder,
        }
    }

    /// The process, for its log and for signals.
    pub fn process(&self) -> &Process {
        &self.process
    }
}

fn apache(release: &Path, folder: &Path, namespace: &str, options: &[&str]) -> Command {
    // It serves probes and metrics on all interfaces, and has no setting for their address.
    let mut compile = Tool::Javac.command();
    compile.args(["-J-XX:TieredStopAtLevel=1", "-proc:none"]);
    compile.arg(write_file(folder, "LoopbackServers.java", LOOPBACK_SERVERS));
    step("compiling the lab's HTTP server provider", compile);

    let mut command = java(folder);
    command.arg(loopback_names(folder)).args([
        "--add-exports=jdk.httpserver/sun.net.httpserver=ALL-UNNAMED",
        "-Dcom.sun.net.httpserver.HttpServerProvider=LoopbackServers",
    ]);
    for (key, value) in [("watchedNamespaces", namespace)]
        .iter()
        .chain(&APACHE_SETTINGS)
    {
        command.arg(format!("-Dspark.kubernetes.operator.{key}={value}"));
    }
    let class_path = std::env::join_paths([folder, &release.join("*")]);
    command
        .args(options)
        .arg("-cp")
        .arg(class_path.expect("a valid class path"))
        .arg("org.apache.spark.k8s.operator.SparkOperator");
    command
}

fn kubeflow(release: &Path, folder: &Path, plane: &ControlPlane) -> Command {
    let (_, port) = plane.url().rsplit_once(':').expect("a URL with a port");
    // Each `spark-submit` starts two short JVMs.
    let jvm_options = format!(
        "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Djava.io.tmpdir={} {}",
        folder.display(),
        loopback_names(folder)
    );
    let mut command = command(release.join(KUBEFLOW_PROGRAM));
    command
        .current_dir(folder)
        // The probes are its only listener, and by default one on all interfaces.
        .args(["controller", "start", "--health-probe-bind-address=0"])
        .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        .env("KUBERNETES_SERVICE_PORT", port)
        .env("JAVA_TOOL_OPTIONS", jvm_options);
    command
}
