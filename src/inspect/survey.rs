//! Reads a cluster with the caller's rights and the server's configuration, and notes what it could not read.

use std::time::Duration;

use anyhow::Context;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroup;
use kube::api::{ApiResource, ListParams};
use tokio::time::Instant;

use super::{
    Report, Subject,
    scan::{installation::Installation, operators},
};
use crate::cluster::{
    installation::WeirArgs,
    objects::{self, list_first_served as list},
    request,
};
use crate::facts::Gatherer;
use crate::policy::core::{Facts, Json, Kind, Need, Severity, ShellCommand};
use crate::policy::engine::config::Config;

pub const FACT_TIMEOUT: Duration = Duration::from_secs(20);

/// How a command reaches the cluster and finds weir.
pub struct Access {
    pub gatherer: Gatherer,
    pub weir: WeirArgs,
    /// Without one, a survey goes by the installed one.
    pub config: Option<Config>,
    /// `None` is every namespace.
    pub namespace: Option<String>,
    /// What the caller gave of the flags that kubectl has too, and of weir's own.
    pub flags: [Vec<String>; 2],
}

pub struct Survey {
    pub access: Access,
    served: Vec<APIGroup>,
    pub config: Config,
    /// If not, `config` has the defaults.
    pub knows_config: bool,
    pub operators: anyhow::Result<Vec<operators::Operator>>,
    pub report: Report,
}

impl Survey {
    /// `report` gets what is wrong with weir's own installation.
    pub async fn start(access: Access, report: &Report) -> anyhow::Result<(Self, Installation)> {
        let served = request(access.gatherer.client.list_api_groups())
            .await
            .context("cannot reach the cluster")?
            .groups;
        let (installation, operators) = tokio::join!(
            Installation::read(&access, report),
            operators::list(&access.gatherer.client)
        );
        let config = installation.config(&access, report).await;
        let (knows_config, config) = (config.is_some(), config.unwrap_or_default());
        Ok((
            Self {
                access,
                served,
                config,
                knows_config,
                operators,
                report: Report::default(),
            },
            installation,
        ))
    }

    pub async fn of_one(access: Access) -> anyhow::Result<Self> {
        let (survey, _) = Self::start(access, &Report::default()).await?;
        if !survey.knows_config {
            let why = "it cannot be read, so the defaults were assumed; give --weir-namespace or --config";
            survey.report.skip("weir's configuration", why, None);
        }
        Ok(survey)
    }

    pub fn namespace(&self) -> Option<&str> {
        self.access.namespace.as_deref()
    }

    pub fn subject(&self, kind: &Kind, name: &str) -> Subject {
        Subject::new(kind.name, self.namespace().unwrap_or_default(), name)
    }

    /// A command of weir or kubectl on `subject`, in the cluster that this one looks at.
    pub fn command(&self, start: &'static str, subject: &Subject) -> ShellCommand {
        let flags = self
            .access
            .flags
            .iter()
            .take(if start.starts_with("weir") { 2 } else { 1 });
        let command = ShellCommand::new(start)
            .arg(subject.reference())
            .in_namespace(&subject.namespace);
        flags.flatten().fold(command, ShellCommand::arg)
    }

    /// The resource in each version of its group, the preferred one first. Not every version need have it.
    pub fn versions(&self, group: &str, plural: &str) -> Vec<ApiResource> {
        let served = self
            .served
            .iter()
            .filter(|it| it.name == group)
            .flat_map(|it| &it.versions);
        let versions = served
            .map(|it| &*it.version)
            .chain(group.is_empty().then_some("v1"));
        versions
            .map(|version| objects::resource(group, version, plural))
            .collect()
    }

    pub async fn get(&self, kind: &Kind, name: &str) -> anyhow::Result<Option<Json>> {
        for resource in self.versions(kind.group, kind.plural) {
            if let Some(json) = request(objects::get(
                &self.access.gatherer.client,
                &resource,
                self.namespace(),
                name,
            ))
            .await?
            {
                return Json::parse(json)
                    .ok()
                    .context("it is nested too deeply to read")
                    .map(Some);
            }
        }
        Ok(None)
    }

    pub async fn list<T>(
        &self,
        group: &str,
        plural: &str,
        selection: ListParams,
        keep: impl Fn(&str) -> Option<T>,
    ) -> anyhow::Result<Vec<T>> {
        list(
            &self.access.gatherer.client,
            &self.versions(group, plural),
            self.namespace(),
            selection,
            keep,
        )
        .await
    }

    /// The objects that a field selector picks.
    pub async fn select(
        &self,
        namespace: &str,
        group: &str,
        plural: &str,
        fields: &str,
    ) -> Option<Vec<Json>> {
        let (versions, selection) = (
            self.versions(group, plural),
            ListParams::default().fields(fields),
        );
        let listed = list(
            &self.access.gatherer.client,
            &versions,
            Some(namespace),
            selection,
            |json| Json::parse(json).ok(),
        );
        self.report
            .need(format!("the {plural} in {namespace}"), listed.await, None)
    }

    pub async fn supply(&self, need: Need, facts: &mut Facts, subject: &Subject, hides: Severity) {
        let what = format!("{need}, for {subject}");
        if let Some(why) = self
            .access
            .gatherer
            .supply(need, facts, &self.config, Instant::now() + FACT_TIMEOUT)
            .await
        {
            self.report.skip(what, why, Some(hides));
        }
    }
}
