//! Keeps the CA bundle and the path secret in the two webhook configurations.

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::StreamExt;
use futures::stream::{BoxStream, select_all};
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
};
use kube::api::{ApiResource, DynamicObject, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use super::paths;
use super::watch::{FIELD_MANAGER, changes, unless_conflict};
use crate::cluster::request;
use crate::policy::core::webhook::Phase;

/// The chart sets it in the other certificate modes, so that pods from before a change of mode keep off.
const FOREIGN_BUNDLE: &str = "weir.dev/foreign-ca-bundle";

pub struct Registrations {
    apis: [(Phase, Api<DynamicObject>); 2],
    name: String,
}

/// One configuration as it was read.
pub struct Registration {
    phase: Phase,
    api: Api<DynamicObject>,
    object: DynamicObject,
}

/// What every webhook should have. `None` leaves that field alone.
pub struct Wanted<'a> {
    pub bundle: Option<String>,
    pub path_secret: Option<&'a str>,
    /// Whether it also takes the place of an earlier secret of weir's making.
    pub replaces_secret: bool,
}

impl Registrations {
    pub fn new(client: &Client, name: &str) -> Self {
        let kinds = [
            (
                Phase::Validating,
                ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
            ),
            (
                Phase::Mutating,
                ApiResource::erase::<MutatingWebhookConfiguration>(&()),
            ),
        ];
        Self {
            apis: kinds.map(|(phase, kind)| (phase, Api::all_with(client.clone(), &kind))),
            name: name.to_owned(),
        }
    }

    pub fn changes(&self) -> BoxStream<'static, ()> {
        select_all(
            self.apis
                .iter()
                .map(|(_, api)| changes(api.clone(), &self.name)),
        )
        .boxed()
    }

    /// Those that exist.
    pub async fn read(&self) -> anyhow::Result<Vec<Registration>> {
        let mut found = Vec::new();
        for (phase, api) in self.apis.clone() {
            let object = request(api.get_opt(&self.name))
                .await
                .with_context(|| cannot_inject(&self.name))?;
            found.extend(object.map(|object| Registration { phase, api, object }));
        }
        Ok(found)
    }
}

impl Registration {
    fn webhooks(&self) -> impl Iterator<Item = &Value> {
        self.object.data["webhooks"]
            .as_array()
            .into_iter()
            .flatten()
    }

    pub fn path_secrets(&self) -> impl Iterator<Item = &str> {
        self.webhooks()
            .filter_map(|webhook| paths::secret_in(path(webhook)?))
    }

    /// Returns whether nothing was missing. If it has changed since it was read, it is left alone.
    pub async fn inject(&self, wanted: &Wanted<'_>) -> anyhow::Result<bool> {
        let missing = Vec::from_iter(
            self.webhooks()
                .filter_map(|webhook| self.missing(webhook, wanted)),
        );
        let mut written = None;
        if !missing.is_empty() {
            written = self
                .patch(&self.object, json!({"webhooks": missing}))
                .await?;
            if written.is_none() {
                return Ok(false);
            }
            tracing::info!(
                configuration = self.api.resource_url(),
                "filled in the registration"
            );
        }
        self.disown(written.as_ref().unwrap_or(&self.object))
            .await?;
        Ok(missing.is_empty())
    }

    /// A path that someone has set is never replaced: after a rollback, it is the one that the older pods serve.
    fn missing(&self, webhook: &Value, wanted: &Wanted<'_>) -> Option<Value> {
        let (stored, mut missing) = (&webhook["clientConfig"], Value::Null);
        if let Some(bundle) = wanted
            .bundle
            .as_ref()
            .map(|pem| BASE64_STANDARD.encode(pem))
            && stored["caBundle"] != bundle
            && !self.object.annotations().contains_key(FOREIGN_BUNDLE)
        {
            missing["caBundle"] = bundle.into();
        }
        if let Some(secret) = wanted.path_secret {
            let is_outdated = |old| wanted.replaces_secret && old != secret;
            let is_due =
                path(webhook).is_none_or(|path| paths::secret_in(path).is_some_and(is_outdated));
            if is_due && stored["service"].is_object() {
                missing["service"]["path"] =
                    format!("{}{}", self.phase.path(), paths::ending(secret)).into();
            }
        }
        missing
            .is_object()
            .then(|| json!({"name": webhook["name"], "clientConfig": missing}))
    }

    pub fn ensure_no_foreign_path(&self) -> anyhow::Result<()> {
        for webhook in self.webhooks() {
            let is_foreign = path(webhook).is_some_and(|path| paths::secret_in(path).is_none());
            ensure!(
                !is_foreign && webhook["clientConfig"]["url"].is_null(),
                "the webhook {} gets 404 from this replica: give it a Service with no path, which weir then fills in",
                webhook["name"]
            );
        }
        Ok(())
    }

    /// A server-side apply that sets a field which weir owns, as Helm 4's rollback does, fails on a conflict.
    async fn disown(&self, object: &DynamicObject) -> anyhow::Result<()> {
        let mut others = object.managed_fields().to_vec();
        others.retain(|entry| entry.manager.as_deref() != Some(FIELD_MANAGER));
        if others.len() < object.managed_fields().len() {
            self.patch(object, json!({"metadata": {"managedFields": others}}))
                .await?;
        }
        Ok(())
    }

    /// `None` if `base` is out of date.
    async fn patch(
        &self,
        base: &DynamicObject,
        mut patch: Value,
    ) -> anyhow::Result<Option<DynamicObject>> {
        patch["metadata"]["resourceVersion"] = base.resource_version().into();
        let params = PatchParams {
            field_manager: Some(FIELD_MANAGER.into()),
            ..PatchParams::default()
        };
        let name = base.name_any();
        unless_conflict(self.api.patch(&name, &params, &Patch::Strategic(patch)))
            .await
            .with_context(|| cannot_inject(&name))
    }
}

fn path(webhook: &Value) -> Option<&str> {
    webhook["clientConfig"]["service"]["path"].as_str()
}

fn cannot_inject(name: &str) -> String {
    format!("cannot inject the caBundle or the path into the webhook configuration {name}")
}
