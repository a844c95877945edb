//! Gathers all that a cluster still knows of one object, which may be gone.

use super::has_state;
use crate::audit::{self, Recent};
use crate::inspect::{Subject, Survey};
use crate::policy::core::{Facts, Json, Kind, Severity, text::is_dns_name};
use crate::policy::engine::config::Config;
use crate::policy::flink::{
    Checkpoints, kinds,
    state::{edit::Workload, rule::EVENT},
};

pub struct Traces {
    pub kind: &'static Kind,
    pub subject: Subject,
    /// Null if it is gone.
    pub object: Json,
    /// A session job's.
    pub cluster: Option<Json>,
    checkpoints: Option<Checkpoints>,
    pub snapshots: Vec<Json>,
    pub events: Vec<Json>,
    pub records: Recent,
}

impl Traces {
    /// What cannot be read goes into the survey's report.
    pub async fn gather(survey: &Survey, kind: &'static Kind, name: &str, object: Json) -> Self {
        let (access, subject) = (&survey.access, survey.subject(kind, name));
        let namespace = &subject.namespace;
        let select = async |group, plural, fields: &str| match has_state(kind) {
            true => survey
                .select(namespace, group, plural, fields)
                .await
                .unwrap_or_default(),
            false => Vec::new(),
        };
        let events =
            format!("reason={EVENT},involvedObject.kind={kind},involvedObject.name={name}");
        let (records, snapshots, events) = tokio::join!(
            audit::recent_records(
                access.gatherer.client.clone(),
                &access.weir,
                kind,
                namespace,
                name,
                usize::MAX
            ),
            select(kinds::SNAPSHOT.group, kinds::SNAPSHOT.plural, ""),
            select("", "events", &events),
        );
        for why in &records.unread {
            survey.report.skip("its edits and refusals", why, None);
        }
        let cluster = match object
            .at("spec.deploymentName")
            .as_str()
            .filter(|it| is_dns_name(it))
        {
            Some(name) => survey
                .report
                .need(
                    "its cluster",
                    survey.get(kinds::DEPLOYMENT, name).await,
                    None,
                )
                .flatten(),
            None => None,
        };
        let mut traces = Self {
            kind,
            subject,
            object,
            cluster,
            checkpoints: None,
            snapshots,
            events,
            records,
        };
        if let Some(mut job) = traces.job(&survey.config) {
            let mut facts = Facts::default();
            while let Err(need) = job.ask_job_manager(&facts) {
                survey
                    .supply(need, &mut facts, &traces.subject, Severity::Note)
                    .await;
            }
            traces.checkpoints = job.checkpoints;
        }
        traces
    }

    /// `None` if it is gone, or of another kind.
    pub fn job<'a>(&'a self, config: &'a Config) -> Option<Workload<'a>> {
        let (operator, namespace) = (&config.flink_operator, &self.subject.namespace);
        let object = Some(self.object.node()).filter(|it| it.is_set() && has_state(self.kind))?;
        let mut job = Workload::read(object, self.cluster.as_ref(), operator, namespace);
        job.checkpoints = self.checkpoints.clone();
        Some(job)
    }
}
