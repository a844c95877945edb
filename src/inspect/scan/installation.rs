//! Follows weir's registration to its Service, Deployment, configuration and certificate.

use std::collections::BTreeMap;

use anyhow::Context;
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Secret, Service};
use serde_json::Value;

use super::certificates::{self, Served};
use super::reader::{Reader, built_in, items, text};
use super::report::{Check, Report, Subject};
use crate::policy::core::json::Node;
use crate::policy::core::webhook::Phase;
use crate::policy::engine::config::Config;

/// Where the API server sends reviews. The path is left out, since it can hold a secret.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Endpoint {
    Service { namespace: String, name: String },
    Url { host: String, port: u16 },
}

/// Webhook configurations and their `caBundle`, by where they point.
type Registered = BTreeMap<Endpoint, Vec<(Subject, String)>>;

/// Returns the configuration that applies: the given one, the installed one, or else the defaults.
/// `None` if weir is installed with one that cannot be read.
pub async fn check(reader: &Reader, given: Option<Config>, report: &mut Report) -> Option<Config> {
    let mut registered = Registered::new();
    let mut missing = Vec::new();
    for (phase, resource) in [
        (
            Phase::Validating,
            built_in::<ValidatingWebhookConfiguration>(),
        ),
        (Phase::Mutating, built_in::<MutatingWebhookConfiguration>()),
    ] {
        let kind = resource.kind.clone();
        let keep = |object: Node<'_>, _| Some(webhooks(&kind, &object.to_value()));
        let listed = reader.list(resource, None, None, keep).await;
        let Some(listed) = report.need("weir's installation", listed) else {
            return given;
        };
        let found: Vec<_> = listed.into_iter().flatten().collect();
        if found.is_empty() {
            missing.push((phase, Subject::new(&kind, "", "weir")));
        }
        for (endpoint, trust) in found {
            registered.entry(endpoint).or_default().push(trust);
        }
    }
    if let (true, Some((_, subject))) = (registered.is_empty(), missing.first()) {
        let remedy = "Install weir's Helm chart, or apply what `weir registration` prints.";
        let problem = "No webhook of weir's is registered, so nothing is guarded";
        report.push(subject, Check::Installation.error(problem, remedy));
        return given.or_else(|| Some(Config::default()));
    }

    let mut config = given;
    for (endpoint, bundles) in &registered {
        let served = match endpoint {
            Endpoint::Url { host, port } => Served::at(host, *port).await,
            Endpoint::Service { namespace, name } => {
                let Some(server) = Server::find(reader, namespace, name, report).await else {
                    certificates::check(bundles, None, report);
                    continue;
                };
                if config.is_none() {
                    let installed = server.config(reader).await;
                    config = report.need("weir's configuration (give --config)", installed);
                }
                let host = format!("{name}.{namespace}.svc");
                server.certificate(reader, &host).await
            }
        };
        let served = report.need("weir's serving certificate", served);
        certificates::check(bundles, served.as_ref(), report);
    }
    let config = config?;
    for (phase, subject) in missing {
        let rules = config
            .rules()
            .map(|rule| rule.declaration())
            .filter(|rule| {
                rule.webhooks.iter().any(|webhook| webhook.phase == phase)
                    && !config.is_off_everywhere(rule.id)
            });
        let rules: Vec<&str> = rules.map(|rule| rule.id.name()).collect();
        if !rules.is_empty() {
            let rules = rules.join(", ");
            let problem = format!("It is missing, so these rules never run: {rules}");
            let remedy = "Run `helm upgrade` again, or apply what `weir registration` prints.";
            report.push(&subject, Check::Installation.error(problem, remedy));
        }
    }
    Some(config)
}

fn webhooks(kind: &str, configuration: &Value) -> Vec<(Endpoint, (Subject, String))> {
    let subject = Subject::new(kind, "", text(configuration, "/metadata/name"));
    let ours = items(configuration, "/webhooks")
        .iter()
        .filter(|webhook| text(webhook, "/name").ends_with(".weir.dev"));
    ours.map(|webhook| {
        let field = |pointer| text(&webhook["clientConfig"], pointer).to_owned();
        let endpoint = match field("/url").parse::<http::Uri>() {
            Ok(url) => Endpoint::Url {
                host: url
                    .host()
                    .unwrap_or_default()
                    .trim_matches(['[', ']'])
                    .into(),
                port: url.port_u16().unwrap_or(443),
            },
            Err(_) => Endpoint::Service {
                namespace: field("/service/namespace"),
                name: field("/service/name"),
            },
        };
        (endpoint, (subject.clone(), field("/caBundle")))
    })
    .collect()
}

fn is_rollout_stuck(deployment: &Value) -> bool {
    items(deployment, "/status/conditions")
        .iter()
        .any(|condition| {
            let [kind, status] = ["/type", "/status"].map(|field| text(condition, field));
            matches!(
                (kind, status),
                ("Progressing", "False") | ("ReplicaFailure", "True")
            )
        })
}

/// The pod template of the Deployment behind weir's Service.
struct Server {
    namespace: String,
    annotations: Value,
    pod: Value,
}

impl Server {
    async fn find(
        reader: &Reader,
        namespace: &str,
        name: &str,
        report: &mut Report,
    ) -> Option<Self> {
        const WHAT: &str = "weir's Deployment and serving certificate";
        const UNGUARDED: &str = "so no review reaches weir";
        let Some(service) = report.need(WHAT, reader.get::<Service>(namespace, name).await)? else {
            let remedy = "Install weir again, or delete its webhook configurations.";
            let problem =
                format!("The webhooks name this Service, which does not exist, {UNGUARDED}");
            let subject = Subject::new("Service", namespace, name);
            report.push(&subject, Check::Installation.error(problem, remedy));
            return None;
        };
        let selected = |deployment: Node<'_>, _| {
            let labels = deployment.at("spec.template.metadata.labels").to_value();
            let mut selector = service["spec"]["selector"].as_object()?.iter();
            let matches = selector.all(|(key, value)| labels[key] == *value);
            matches.then(|| deployment.to_value())
        };
        let listed = reader
            .list(built_in::<Deployment>(), Some(namespace), None, selected)
            .await;
        let found = listed.and_then(|mut found| {
            found
                .pop()
                .with_context(|| format!("Service {namespace}/{name} selects no Deployment"))
        });
        let deployment = report.need(WHAT, found)?;
        let subject = Subject::new("Deployment", namespace, text(&deployment, "/metadata/name"));
        if deployment["status"]["readyReplicas"].as_u64().unwrap_or(0) == 0 {
            let remedy = format!("kubectl describe {subject}, and kubectl logs {subject}");
            let problem = format!("No replica is ready, {UNGUARDED}");
            report.push(&subject, Check::Installation.error(problem, remedy));
        } else if is_rollout_stuck(&deployment) {
            let problem =
                "Its rollout is stuck, so older pods still answer, with their older configuration";
            let remedy = format!("See why the new pods are not ready: kubectl describe {subject}");
            report.push(&subject, Check::Installation.error(problem, remedy));
        }
        Some(Self {
            namespace: namespace.into(),
            annotations: deployment["spec"]["template"]["metadata"]["annotations"].clone(),
            pod: deployment["spec"]["template"]["spec"].clone(),
        })
    }

    async fn config(&self, reader: &Reader) -> anyhow::Result<Config> {
        let Some(path) = self.flag("config") else {
            return Ok(Config::default());
        };
        if let Some(yaml) = self.annotation_at(path) {
            return Config::parse(yaml);
        }
        let (name, key) = self
            .source(path, "configMap", "name")
            .with_context(|| format!("{path} is not from a ConfigMap"))?;
        let found = reader.get::<ConfigMap>(&self.namespace, name).await?;
        let yaml = found.as_ref().and_then(|map| map["data"][key].as_str());
        Config::parse(yaml.with_context(|| format!("ConfigMap {name} has no {key}"))?)
    }

    async fn certificate(&self, reader: &Reader, host: &str) -> anyhow::Result<Served> {
        let managed = self
            .flag("tls-secret")
            .and_then(|secret| secret.split_once('/'));
        let mounted = || self.source(self.flag("tls-cert")?, "secret", "secretName");
        let (namespace, name, key) = match managed {
            Some((namespace, name)) => (namespace, name, "tls.crt"),
            None => mounted()
                .map(|(name, key)| (&*self.namespace, name, key))
                .context("it is not from a Secret")?,
        };
        let found = reader.get::<Secret>(namespace, name).await?;
        let encoded = found
            .as_ref()
            .and_then(|secret| secret["data"][key].as_str());
        let encoded = encoded.with_context(|| format!("Secret {namespace}/{name} has no {key}"))?;
        Served::stored(Subject::new("Secret", namespace, name), host, encoded)
    }

    fn container(&self) -> &Value {
        let mut containers = items(&self.pod, "/containers").iter();
        containers
            .find(|container| container["name"] == "weir")
            .unwrap_or(&self.pod["containers"][0])
    }

    /// The value of a flag of `weir serve`, in either spelling or from its variable.
    fn flag(&self, name: &str) -> Option<&str> {
        let (flag, variable) = (
            format!("--{name}"),
            format!("WEIR_{}", name.to_uppercase().replace('-', "_")),
        );
        let words = ["/command", "/args"]
            .into_iter()
            .flat_map(|list| items(self.container(), list));
        let mut words = words
            .filter_map(Value::as_str)
            .flat_map(|word| word.splitn(2, '='));
        let from_variable = || {
            items(self.container(), "/env")
                .iter()
                .find(|each| each["name"] == *variable)?["value"]
                .as_str()
        };
        words
            .find(|word| *word == flag)
            .and_then(|_| words.next())
            .or_else(from_variable)
    }

    /// The ConfigMap or Secret, and the key in it, that is mounted at `path`.
    fn source<'a>(
        &'a self,
        path: &'a str,
        kind: &str,
        name_field: &str,
    ) -> Option<(&'a str, &'a str)> {
        let (volume, file) = self.mounted(path)?;
        let renamed = items(&volume[kind], "/items")
            .iter()
            .find(|item| item["path"] == file);
        Some((
            volume[kind][name_field].as_str()?,
            renamed.map_or(file, |item| text(item, "/key")),
        ))
    }

    /// The pod's annotation that is mounted at `path`, as the chart mounts the configuration.
    fn annotation_at(&self, path: &str) -> Option<&str> {
        let (volume, file) = self.mounted(path)?;
        let mut files = items(volume, "/downwardAPI/items").iter();
        let field = text(
            files.find(|item| item["path"] == file)?,
            "/fieldRef/fieldPath",
        );
        self.annotations[field.split('\'').nth(1)?].as_str()
    }

    /// The volume that holds `path`, and the file's name in it.
    fn mounted<'a>(&'a self, path: &'a str) -> Option<(&'a Value, &'a str)> {
        let mut mounts = items(self.container(), "/volumeMounts").iter();
        mounts.find_map(|mount| {
            let file = match path.strip_prefix(text(mount, "/mountPath").trim_end_matches('/'))? {
                "" => text(mount, "/subPath"),
                below => below.strip_prefix('/').filter(|file| !file.contains('/'))?,
            };
            let mut volumes = items(&self.pod, "/volumes").iter();
            Some((
                volumes.find(|volume| volume["name"] == mount["name"])?,
                file,
            ))
        })
    }
}
