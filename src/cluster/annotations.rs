//! Patches a FlinkDeployment's annotations, unless that would change its spec, and says how many would fit.
//!
//! A patch of one annotation is an update of the whole object, so every mutating webhook runs. One that was added
//! since the last edit may change the spec, which restarts the job. A dry run shows that as a new generation,
//! or as a refusal by the chart's admission policy.

use std::collections::BTreeMap;

use kube::{
    Client, Error,
    api::{Patch, PatchParams},
};
use serde_json::json;

use super::{named, objects};
use crate::policy::core::{Node, annotations};
use crate::policy::flink::{FlinkDeployment, kinds};

/// How the name of the chart's admission policy ends, as the API server quotes it in a refusal.
const POLICY: &str = "-annotations-only'";
// Some room is left for the owner's next edit, and for the operator's status.
const MAX_ANNOTATION_BYTES: usize = annotations::MAX_BYTES - (4 << 10);
const MAX_OBJECT_BYTES: usize = annotations::MAX_OBJECT_BYTES - (64 << 10);

pub fn room_for_annotations(object: Node) -> usize {
    let left = MAX_ANNOTATION_BYTES.saturating_sub(annotations::bytes_in(object, |_| true));
    left.min(MAX_OBJECT_BYTES.saturating_sub(object.to_string().len()))
}

/// `None` removes an annotation. Those that are not listed stay as they are.
pub type Changes = BTreeMap<&'static str, Option<String>>;

#[derive(PartialEq)]
pub enum Outcome {
    Written,
    /// The resource has changed or gone in the meantime.
    Outdated,
    WouldChangeSpec,
}

/// With a `version`, only that resourceVersion is patched.
pub async fn patch(
    client: &Client,
    deployment: &FlinkDeployment,
    version: Option<&str>,
    changes: &Changes,
) -> kube::Result<Outcome> {
    let mut metadata = json!({"uid": deployment.uid, "annotations": changes});
    if let Some(version) = version {
        metadata["resourceVersion"] = version.into();
    }
    let patch = Patch::Merge(json!({"metadata": metadata}));
    let requests = objects::requests(
        &objects::flink(kinds::DEPLOYMENT),
        Some(&deployment.namespace),
    )?;
    for dry_run in [true, false] {
        let params = PatchParams {
            dry_run,
            ..named::as_weir()
        };
        let request = requests.patch_metadata(&deployment.name, &params, &patch);
        let reply = match client
            .request_text(request.map_err(Error::BuildRequest)?)
            .await
        {
            Err(Error::Api(it)) if it.code == 404 || it.code == 409 && version.is_some() => {
                return Ok(Outcome::Outdated);
            }
            Err(Error::Api(it)) if it.message.contains(POLICY) => {
                return Ok(Outcome::WouldChangeSpec);
            }
            reply => reply?,
        };
        if dry_run
            && objects::read(&reply).at("metadata.generation").as_i64()
                != Some(deployment.generation)
        {
            return Ok(Outcome::WouldChangeSpec);
        }
    }
    Ok(Outcome::Written)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::engine::judge::sample::node;

    #[test]
    fn the_nearer_of_the_two_limits_decides() {
        for (annotation, spec, room) in [
            (0, 0, MAX_ANNOTATION_BYTES - 1),
            (MAX_ANNOTATION_BYTES - 11, 0, 10),
            (256 * 1024 - 1, 0, 0),
            (0, MAX_OBJECT_BYTES, 0),
        ] {
            // JSON escapes a line break, but Kubernetes counts it as one byte.
            let annotations = json!({"a": "\n".repeat(annotation)});
            let object =
                json!({"metadata": {"annotations": annotations}, "spec": "x".repeat(spec)});
            let text = object.to_string();
            assert_eq!(
                room_for_annotations(node(&serde_json::from_str(&text).unwrap())),
                room
            );
        }
    }
}
