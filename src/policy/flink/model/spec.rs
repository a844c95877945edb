//! What weir reads of a FlinkDeployment's spec.

use super::settings::{self, Settings};
use super::{configuration, pod_template};
use crate::policy::core::json::Node;
use crate::policy::flink::scheduler::evidence::Source;
use crate::policy::flink::scheduler::observation;
use crate::policy::flink::{Operator, Version};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    pub has_job: bool,
    pub standalone: bool,
    pub flink_version: Option<Version>,
    /// `jobmanager.scheduler` written as one key, the only way that weir writes it.
    pub flat_scheduler: Option<String>,
    pub nested_scheduler: Option<String>,
    pub plain_fields: PlainFields,
    pub settings: Settings,
    /// Something in the JobManager's pod that may choose a scheduler.
    pub pod_hint: Option<Source>,
}

/// Fields that the operator compares as they are, and whose change always restarts the job.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PlainFields {
    image: Option<String>,
    flink_version: Option<String>,
    jar_uri: Option<String>,
    restart_nonce: Option<i64>,
}

impl PlainFields {
    /// Whether going from `earlier` to these is certain to restart the job. Dropping the nonce is not.
    pub fn restart_after(&self, earlier: &Self) -> bool {
        self.image != earlier.image
            || self.flink_version != earlier.flink_version
            || self.jar_uri != earlier.jar_uri
            || (self.restart_nonce.is_some() && self.restart_nonce != earlier.restart_nonce)
    }
}

impl Spec {
    pub fn read(spec: Node<'_>) -> Self {
        let flink_version = spec.get("flinkVersion").as_string();
        let mut read = Self {
            has_job: spec.get("job").is_set(),
            standalone: spec
                .get("mode")
                .as_str()
                .is_some_and(|mode| mode.eq_ignore_ascii_case("standalone")),
            flink_version: flink_version.as_deref().and_then(Version::parse),
            plain_fields: PlainFields {
                image: spec.get("image").as_string(),
                flink_version,
                jar_uri: spec.at("job.jarURI").as_string(),
                restart_nonce: spec.get("restartNonce").as_i64(),
            },
            pod_hint: ["jobManager.podTemplate", "podTemplate"]
                .into_iter()
                .find_map(|path| pod_template::hint(spec.at(path))),
            ..Self::default()
        };
        configuration::flatten(spec.get("flinkConfiguration"), &mut |key, value, nested| {
            read.settings.note(key, value);
            if key == settings::SCHEDULER && nested {
                read.nested_scheduler = Some(configuration::text(value));
            } else if key == settings::SCHEDULER {
                read.flat_scheduler = Some(configuration::text(value));
            } else if let Some(name) = key.strip_prefix(settings::JOBMANAGER_ENVIRONMENT) {
                read.pod_hint = read.pod_hint.or(pod_template::variable_hint(
                    name,
                    Some(&configuration::text(value)),
                ));
            }
        });
        read
    }

    /// `jobmanager.scheduler` as the operator reads it from this spec.
    pub fn scheduler(&self) -> Option<&str> {
        self.flat_scheduler
            .as_deref()
            .or(self.nested_scheduler.as_deref())
    }

    /// Empty if the spec leaves the image to the operator.
    pub fn image_repository(&self) -> &str {
        let configured = || {
            settings::IMAGE
                .into_iter()
                .find_map(|key| self.settings.get(key))
        };
        let image = self.plain_fields.image.as_deref().or_else(configured);
        observation::repository(image.unwrap_or_default())
    }

    /// This spec's value, or else the operator's default.
    pub fn setting<'a>(
        &'a self,
        key: &str,
        namespace: &'a str,
        operator: &'a Operator,
    ) -> Option<&'a str> {
        self.settings
            .get(key)
            .or_else(|| operator.defaults_in(namespace).get(key, self.flink_version))
    }
}
