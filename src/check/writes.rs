//! Works out which requests the API server would get, from the objects before and after.

use std::collections::BTreeMap;

use anyhow::bail;
use serde_json::{Value, json};

use super::documents::Document;
use super::manifest::{Content, Kinds, Manifest};
use super::stored::{Stored, describe};
use crate::policy::config::Config;
use crate::policy::review::API_VERSION;
use crate::policy::text;

/// The API server keeps these, so a manifest that lacks them changes nothing.
const SERVER_OWNED: [&str; 8] = [
    "namespace",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
];
const DEFAULT_USER: &str = "someone";

pub struct Inputs {
    pub old: Vec<Document>,
    pub new: Vec<Document>,
    pub deleted: Vec<Document>,
}

pub struct Write {
    pub source: String,
    /// An AdmissionReview.
    pub review: Value,
    /// It did reach a webhook, whatever the registration says.
    pub is_saved: bool,
}

#[derive(Default)]
pub struct Plan {
    pub writes: Vec<Write>,
    /// How many objects of each kind no rule sees.
    pub skipped: BTreeMap<String, usize>,
    pub notes: Vec<String>,
}

impl Inputs {
    pub fn plan(self, namespace: Option<&str>, config: &Config) -> anyhow::Result<Plan> {
        let kinds = Kinds::new(
            config,
            [&self.old, &self.new, &self.deleted].into_iter().flatten(),
        );
        let mut notes = Vec::new();
        let mut classify = |document| -> anyhow::Result<Content> {
            let mut content = kinds.classify(document)?;
            if let Content::Guarded(manifest) = &mut content {
                notes.extend(manifest.unreadable_numbers());
                manifest.namespace = manifest.namespace.take().or(namespace.map(str::to_owned));
            }
            Ok(content)
        };
        let mut plan = Plan::default();
        let mut stored = Stored::default();
        for document in self.old {
            match classify(document)? {
                Content::Guarded(manifest) => stored.add(manifest),
                Content::Review(review) => bail!(
                    "{} is an AdmissionReview: give it without --old",
                    review.source
                ),
                Content::Other(_) => {}
            }
        }
        let is_pair = self.new.len() == 1 && stored.count == 1;
        let new = self.new.into_iter().map(|document| (document, false));
        for (document, is_deleted) in
            new.chain(self.deleted.into_iter().map(|document| (document, true)))
        {
            match classify(document)? {
                Content::Other(kind) => *plan.skipped.entry(kind).or_default() += 1,
                Content::Review(Document {
                    source,
                    value: review,
                    ..
                }) => plan.writes.push(Write {
                    source,
                    review,
                    is_saved: true,
                }),
                Content::Guarded(old) if is_deleted => plan.writes.push(request(
                    &old,
                    "DELETE",
                    None,
                    old.object.clone(),
                    Value::Null,
                )),
                Content::Guarded(mut new) => match stored.find(&new)? {
                    Some(old) => {
                        new.namespace = new.namespace.or(old.namespace.clone());
                        plan.writes.extend(updates(&old.object, &new));
                    }
                    None => {
                        if is_pair
                            && let Some(old) = stored.unpaired().find(|old| !old.is_from_folder)
                        {
                            bail!(
                                "--old is {} and --new is {}: they must be the same object",
                                describe(old),
                                describe(&new)
                            );
                        }
                        plan.writes.push(request(
                            &new,
                            "CREATE",
                            None,
                            Value::Null,
                            new.object.clone(),
                        ));
                    }
                },
            }
        }
        plan.notes = notes;
        let mut unpaired: Vec<String> = stored.unpaired().map(describe).collect();
        unpaired.sort();
        if !unpaired.is_empty() {
            plan.notes.push(format!(
                "Only in --old, and not judged as a delete: {}.",
                text::first_few(&unpaired)
            ));
        }
        Ok(plan)
    }
}

/// The status is a subresource, so a change to both it and the rest takes two requests.
fn updates(old: &Value, new: &Manifest) -> Vec<Write> {
    let mut sent = new.object.clone();
    for key in SERVER_OWNED {
        if let (Value::Null, Some(value)) = (&sent["metadata"][key], old["metadata"].get(key)) {
            sent["metadata"][key] = value.clone();
        }
    }
    let is_edited = editable(old) != editable(&sent);
    let has_status = !sent["status"].is_null();
    let writes_status = has_status && (sent["status"] != old["status"] || !is_edited);

    let mut writes = Vec::new();
    let mut stored = old.clone();
    if is_edited || !writes_status {
        let mut edited = sent.clone();
        edited["status"] = old["status"].clone();
        writes.push(request(new, "UPDATE", None, old.clone(), edited));
        if old["spec"] != sent["spec"] {
            stored["spec"] = sent["spec"].clone();
            stored["metadata"]["generation"] = json!(generation_after_edit(old, &sent));
        }
    }
    if writes_status {
        writes.push(request(new, "UPDATE", Some("status"), stored, sent));
    }
    writes
}

/// The new object may be a later copy of the same one, several edits on.
fn generation_after_edit(old: &Value, sent: &Value) -> Option<i64> {
    let generation = |object: &Value| object["metadata"]["generation"].as_i64();
    let claimed = generation(sent).filter(|_| sent["metadata"]["uid"] == old["metadata"]["uid"]);
    generation(old)
        .map(|old| old.saturating_add(1))
        .max(claimed)
}

fn editable(object: &Value) -> Value {
    let mut editable = object.clone();
    let server_owned: serde_json::Map<_, _> = SERVER_OWNED
        .into_iter()
        .map(|key| (key.to_owned(), Value::Null))
        .collect();
    json_patch::merge(
        &mut editable,
        &json!({"apiVersion": null, "kind": null, "status": null, "metadata": server_owned}),
    );
    editable
}

fn request(
    manifest: &Manifest,
    operation: &str,
    subresource: Option<&str>,
    mut old: Value,
    mut new: Value,
) -> Write {
    let Manifest {
        group,
        version,
        resource,
        kind,
        name,
        ..
    } = manifest;
    let namespace = manifest.namespace.as_deref().unwrap_or("default");
    for object in [&mut old, &mut new]
        .into_iter()
        .filter(|object| object.is_object())
    {
        object["metadata"]["namespace"] = namespace.into();
    }
    let review = json!({"apiVersion": API_VERSION, "kind": "AdmissionReview", "request": {
        "uid": "check",
        "operation": operation,
        "kind": {"group": group, "version": version, "kind": kind},
        "resource": {"group": group, "version": version, "resource": resource},
        "subResource": subresource,
        "namespace": namespace,
        "name": name,
        "userInfo": {"username": DEFAULT_USER},
        "oldObject": old,
        "object": new,
    }});
    Write {
        source: manifest.source.clone(),
        review,
        is_saved: false,
    }
}
