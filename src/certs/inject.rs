//! Keeps the CA bundle in the two webhook configurations.

use anyhow::anyhow;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::StreamExt;
use futures::stream::{BoxStream, select_all};
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
};
use kube::api::{ApiResource, DynamicObject, Patch, PatchParams};
use kube::{Api, Client};
use serde_json::{Value, json};

use super::watch::{FIELD_MANAGER, changes};
use crate::cluster::explain;

pub struct Registrations {
    apis: [Api<DynamicObject>; 2],
    name: String,
}

/// The two configurations as they were read. One that does not exist is `Ok(None)`.
pub struct Snapshot([kube::Result<Option<DynamicObject>>; 2]);

impl Registrations {
    pub fn new(client: &Client, name: &str) -> Self {
        let kinds = [
            ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
            ApiResource::erase::<MutatingWebhookConfiguration>(&()),
        ];
        Self {
            apis: kinds.map(|kind| Api::all_with(client.clone(), &kind)),
            name: name.to_owned(),
        }
    }

    pub fn changes(&self) -> BoxStream<'static, ()> {
        select_all(self.apis.iter().map(|api| changes(api.clone(), &self.name))).boxed()
    }

    pub async fn read(&self) -> Snapshot {
        let [validating, mutating] = self.apis.each_ref().map(|api| api.get_opt(&self.name));
        Snapshot(tokio::join!(validating, mutating).into())
    }

    /// Returns whether every webhook had `bundle` already. One that changed since the snapshot is left alone.
    pub async fn inject(&self, snapshot: Snapshot, bundle: &str) -> anyhow::Result<bool> {
        let bundle = BASE64_STANDARD.encode(bundle);
        let [validating, mutating] = snapshot.0;
        let outcomes = tokio::join!(
            self.inject_one(&self.apis[0], validating, &bundle),
            self.inject_one(&self.apis[1], mutating, &bundle),
        );
        match outcomes {
            (Ok(first), Ok(second)) => Ok(first && second),
            (Err(error), _) | (_, Err(error)) => Err(anyhow!(
                "cannot inject the caBundle into the webhook configuration {}: {}",
                self.name,
                explain(&error)
            )),
        }
    }

    async fn inject_one(
        &self,
        api: &Api<DynamicObject>,
        read: kube::Result<Option<DynamicObject>>,
        bundle: &str,
    ) -> kube::Result<bool> {
        let Some(configuration) = read? else {
            return Ok(true);
        };
        let webhooks = configuration.data["webhooks"]
            .as_array()
            .into_iter()
            .flatten();
        let outdated: Vec<Value> = webhooks
            .filter(|webhook| webhook["clientConfig"]["caBundle"] != bundle)
            .map(|webhook| json!({"name": webhook["name"], "clientConfig": {"caBundle": bundle}}))
            .collect();
        if outdated.is_empty() {
            return Ok(true);
        }
        let patch = Patch::Strategic(json!({
            "metadata": {"resourceVersion": configuration.metadata.resource_version},
            "webhooks": outdated,
        }));
        let params = PatchParams {
            field_manager: Some(FIELD_MANAGER.into()),
            ..PatchParams::default()
        };
        match api.patch(&self.name, &params, &patch).await {
            Ok(_) => tracing::info!(configuration = api.resource_url(), "injected the caBundle"),
            Err(kube::Error::Api(status)) if status.is_conflict() => {}
            Err(error) => return Err(error),
        }
        Ok(false)
    }
}
