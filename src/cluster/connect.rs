//! Finds the cluster as kubectl does, or from inside it.

use std::{path::PathBuf, sync::LazyLock, time::Duration};

use anyhow::{Context, anyhow};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};
use regex_lite::Regex;

use crate::policy::core::{text, values::kubernetes_name};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);

/// When a call to weir fails, the API server quotes the URL, which ends in the callers' secret.
static WEBHOOK_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"/(validate|mutate)/[^?"\s]+"#).expect("a valid pattern"));

#[derive(Clone, Debug, Default, clap::Args)]
pub struct KubeArgs {
    /// The kubeconfig file [default: as kubectl finds it]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
}

impl KubeArgs {
    /// Whether there is anything to connect with, sound or not.
    pub fn names_a_cluster(&self) -> bool {
        let has_content = |path: PathBuf| path.metadata().is_ok_and(|file| file.len() > 0);
        let has_kubeconfig = match std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty())
        {
            Some(paths) => std::env::split_paths(&paths).any(has_content),
            None => std::env::home_dir().is_some_and(|home| has_content(home.join(".kube/config"))),
        };
        let in_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
        self.kubeconfig.is_some() || self.context.is_some() || has_kubeconfig || in_pod
    }

    /// Makes no request: a cluster that is down shows in the first call.
    pub async fn connect(&self) -> anyhow::Result<Client> {
        Client::try_from(self.config().await?).context("cannot use the kubeconfig")
    }

    pub async fn config(&self) -> anyhow::Result<Config> {
        let options = KubeConfigOptions {
            context: self.context.clone(),
            ..Default::default()
        };
        // A YAML error goes on to quote the lines around it, which may hold a token.
        let first_line = |error: KubeconfigError| {
            anyhow!("{}", error.to_string().lines().next().unwrap_or_default())
        };
        if let Some(path) = &self.kubeconfig {
            let file = Kubeconfig::read_from(path).map_err(first_line)?;
            return Config::from_custom_kubeconfig(file, &options)
                .await
                .map_err(first_line);
        }
        match Config::from_kubeconfig(&options).await.map_err(first_line) {
            Err(error) if self.context.is_none() => Config::incluster()
                .map_err(|_| error.context("found no cluster, and this is not a pod")),
            found => found,
        }
    }
}

/// A failed request in a person's words, without the debug dump that kube appends.
pub fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => {
            let message = WEBHOOK_PATH.replace_all(&status.message, "/$1/<hidden>");
            format!(
                "the API server answered {}: {}",
                status.code,
                text::shorten(&message, 2000)
            )
        }
        // serde's message can quote the reply.
        kube::Error::SerdeError(_) => "the API server's reply cannot be read".into(),
        _ => format!(
            "the request to the API server failed: {}",
            anyhow::Chain::new(error).next_back().unwrap_or(error)
        ),
    }
}

/// Names come from reviews, which anything that reaches the port can forge.
pub(super) fn safe_in_path(name: &str) -> kube::Result<&str> {
    let invalid = || kube::core::request::Error::Validation("not a Kubernetes name".into());
    text::is_dns_name(name)
        .then_some(name)
        .ok_or_else(|| kube::Error::BuildRequest(invalid()))
}

pub async fn request<T>(request: impl Future<Output = kube::Result<T>>) -> anyhow::Result<T> {
    let answer = tokio::time::timeout(REQUEST_TIMEOUT, request).await;
    let answer = answer.map_err(|_| anyhow!("the API server did not answer"))?;
    answer.map_err(|error| anyhow!(explain(&error)))
}

pub fn namespaced_name(text: &str) -> Result<[String; 2], String> {
    let (namespace, name) = text.split_once('/').ok_or("expected NAMESPACE/NAME")?;
    Ok([kubernetes_name(namespace)?, kubernetes_name(name)?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_call_to_weir_is_told_without_its_secret() {
        let message = r#"Post "https://weir.w.svc:443/validate/generated/0a1b?timeout=5s": EOF"#;
        let status = kube::core::Status::failure(message, "InternalError");
        let said = explain(&kube::Error::Api(status.into()));
        assert!(
            said.ends_with(r#"/validate/<hidden>?timeout=5s": EOF"#),
            "{said}"
        );
    }
}
