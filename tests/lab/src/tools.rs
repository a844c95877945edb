//! The programs that tests run, and where each comes from.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::install::{conda, debian, is_executable, on_path};
use crate::process::command;

const KUBERNETES: &str = "1.34";
const JDK: &str = "openjdk=17";

/// A program from `KUBEBUILDER_ASSETS` or `PATH`, or else installed from conda-forge on first use.
///
/// `WEIR_LAB_KUBERNETES=1.29` picks that release of the Kubernetes programs from conda-forge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Etcd,
    KubeApiserver,
    KubeControllerManager,
    Kubectl,
    /// Any release.
    Helm,
    /// Always from conda-forge, since the `helm` on `PATH` may be either.
    Helm3,
    Helm4,
    /// OpenTofu, which runs Terraform's providers. See [`terraform_plugins`].
    Tofu,
    /// Every component of Argo CD 3.4. Always from conda-forge, since its behaviour varies by release.
    ArgoCd,
    Redis,
    Socat,
    Prometheus,
    /// conda-forge lacks it, so it comes from the Debian or Ubuntu package.
    Promtool,
    Actionlint,
    Shellcheck,
    CargoDeny,
    Jq,
    Java,
    Javac,
    Jar,
    Keytool,
    Maven,
}

impl Tool {
    fn program_and_package(self) -> (&'static str, &'static str) {
        match self {
            Self::Etcd => ("etcd", "etcd"),
            Self::KubeApiserver => ("kube-apiserver", "kubernetes-server"),
            Self::KubeControllerManager => ("kube-controller-manager", "kubernetes-server"),
            Self::Kubectl => ("kubectl", "kubernetes-client"),
            Self::Helm | Self::Helm4 => ("helm", "kubernetes-helm=4"),
            Self::Helm3 => ("helm", "kubernetes-helm=3"),
            Self::Tofu => ("tofu", "opentofu"),
            Self::ArgoCd => ("argocd", "argocd-cli=3.4"),
            Self::Redis => ("redis-server", "redis-server"),
            Self::Socat => ("socat", "socat"),
            Self::Prometheus => ("prometheus", "prometheus"),
            Self::Promtool => ("promtool", "prometheus"),
            Self::Actionlint => ("actionlint", "actionlint"),
            Self::Shellcheck => ("shellcheck", "shellcheck"),
            Self::CargoDeny => ("cargo-deny", "cargo-deny"),
            Self::Jq => ("jq", "jq"),
            Self::Java => ("java", JDK),
            Self::Javac => ("javac", JDK),
            Self::Jar => ("jar", JDK),
            Self::Keytool => ("keytool", JDK),
            Self::Maven => ("mvn", "maven"),
        }
    }

    /// Where the program is, after installing it if need be.
    pub fn path(self) -> PathBuf {
        let (program, package) = self.program_and_package();
        let install = |specs: &[&str]| conda(specs).join("bin").join(program);
        let is_kubernetes = matches!(
            self,
            Self::KubeApiserver | Self::KubeControllerManager | Self::Kubectl
        );
        if is_kubernetes
            && let Ok(release) = env::var("WEIR_LAB_KUBERNETES")
            && !release.is_empty()
        {
            return install(&[&format!("{package}={release}")]);
        }
        if matches!(self, Self::Helm3 | Self::Helm4 | Self::ArgoCd) {
            return install(&[package]);
        }
        already_installed(program).unwrap_or_else(|| match self {
            Self::Promtool => debian(program, package),
            Self::Maven => install(&[package, JDK]),
            _ if is_kubernetes => install(&[&format!("{package}={KUBERNETES}")]),
            _ => install(&[package]),
        })
    }

    /// A [`command`] for the program.
    pub fn command(self) -> Command {
        command(self.path())
    }
}

/// The folder for `tofu init -plugin-dir`. It holds `registry.terraform.io/hashicorp/kubernetes`.
pub fn terraform_plugins() -> PathBuf {
    conda(&["terraform-provider-kubernetes"]).join("plugins")
}

fn already_installed(program: &str) -> Option<PathBuf> {
    env::var_os("KUBEBUILDER_ASSETS")
        .map(|folder| PathBuf::from(folder).join(program))
        .filter(|path| is_executable(path))
        .or_else(|| on_path(program))
        // gcloud's kubectl is a dispatcher, which asks the server for its version on each run.
        .filter(|path| {
            path.canonicalize()
                .is_ok_and(|real| !real.iter().any(|part| part == "google-cloud-sdk"))
        })
}
