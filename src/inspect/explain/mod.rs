//! One object on one screen: its state, what is wrong, what was done to it, and what a restart or a delete would do.

mod explanation;
mod outlook;
mod view;

use anyhow::{Context, bail};

use crate::audit;
use crate::facts::Gatherer;
use crate::inspect::scan::{self, Reader, Subject};
use crate::policy::core::json::Document;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text::is_dns_name;
use crate::policy::engine::config::Config;
use crate::policy::findings::Severity;
use crate::policy::findings::kind::WorkloadKind;
use crate::policy::findings::progress::Progress;
use crate::policy::flink::checks as invalid_spec;
pub use explanation::Explanation;
use outlook::Outlook;

const RECORDS_SHOWN: usize = 5;

/// `KIND/NAME`. Both Spark operators have a SparkApplication, so a word can mean two kinds.
#[derive(Clone)]
pub struct Reference {
    kinds: Vec<WorkloadKind>,
    name: String,
}

impl std::str::FromStr for Reference {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (word, name) = text
            .split_once('/')
            .ok_or("give KIND/NAME, such as flinkdeployment/orders")?;
        let kinds = Vec::from_iter(
            WorkloadKind::ALL
                .iter()
                .copied()
                .filter(|kind| kind.is_called(word)),
        );
        if kinds.is_empty() {
            let mut known = Vec::from_iter(
                WorkloadKind::ALL
                    .iter()
                    .map(|kind| kind.name().to_lowercase()),
            );
            known.sort();
            known.dedup();
            return Err(format!("the kind must be one of {}", known.join(", ")));
        }
        if !is_dns_name(name) {
            return Err(
                "a Kubernetes name has only lower-case letters, digits, dots and dashes".into(),
            );
        }
        Ok(Self {
            kinds,
            name: name.to_owned(),
        })
    }
}

pub async fn explain(
    gatherer: &Gatherer,
    namespace: &str,
    reference: &Reference,
    config: Option<Config>,
) -> anyhow::Result<Explanation> {
    let reader = Reader::connect(gatherer.client.clone()).await?;
    let (kind, json) = find(&reader, namespace, reference).await?;
    let subject = Subject::new(kind.name(), namespace, &reference.name);
    let document = Document::parse_str(&json)
        .ok()
        .with_context(|| format!("{subject} is nested too deeply to read"))?;
    let object = document.root();

    let cluster_name = object.at("spec.deploymentName").as_string();
    let cluster_name =
        cluster_name.filter(|name| kind == WorkloadKind::FlinkSessionJob && is_dns_name(name));
    let cluster = match &cluster_name {
        Some(name) => {
            reader
                .workload(WorkloadKind::FlinkDeployment, namespace, name)
                .await
        }
        None => Ok(None),
    };
    let cluster_json = cluster.as_ref().ok().and_then(Option::as_ref);
    let cluster_document = cluster_json.and_then(|json| Document::parse_str(json).ok());
    let cluster_object = cluster_document.as_ref().map(Document::root);
    let mut objects = vec![(kind, json.clone())];
    objects.extend(cluster_json.map(|json| (WorkloadKind::FlinkDeployment, json.clone())));

    let ((mut report, config), recent) = tokio::join!(
        scan::examine(
            &reader,
            gatherer,
            namespace,
            &objects,
            cluster_name.is_some() && matches!(cluster, Ok(None)),
            config
        ),
        audit::recent(
            gatherer.client.clone(),
            kind.name(),
            namespace,
            &reference.name,
            RECORDS_SHOWN
        ),
    );
    if let Err(why) = &cluster {
        report.skip("its session cluster", why);
    }
    for why in &recent.unread {
        report.skip("its edits and refusals", why);
    }
    let blockers = report
        .findings
        .iter()
        .find(|(about, it)| *about == subject && it.rule == RuleId::BlockedDelete.name());
    let outlook = Outlook::of(
        kind,
        object,
        cluster_object,
        blockers.map(|(_, it)| it),
        &config,
    );
    // These have sections of their own. Of a session job's cluster, only what is broken matters here.
    let shown_apart = [RuleId::InvalidSpec, RuleId::BlockedDelete].map(RuleId::name);
    report.findings.retain(|(about, finding)| {
        !shown_apart.contains(&finding.rule)
            && (*about == subject || finding.severity == Severity::Error)
    });
    let spec_problems = match kind {
        WorkloadKind::FlinkDeployment
        | WorkloadKind::FlinkSessionJob
        | WorkloadKind::FlinkStateSnapshot => Some(invalid_spec::stored_problems(
            crate::policy::engine::catalog::kind_of(kind.group(), &kind.plural())
                .expect("a known kind"),
            object,
            cluster_object,
            &config.flink_operator,
        )),
        _ => None,
    };
    Ok(Explanation {
        kind,
        subject,
        progress: Progress::read(kind, object),
        report,
        spec_problems,
        recent,
        outlook,
    })
}

async fn find(
    reader: &Reader,
    namespace: &str,
    reference: &Reference,
) -> anyhow::Result<(WorkloadKind, String)> {
    let (name, mut found, mut failure) = (&reference.name, Vec::new(), None);
    for &kind in &reference.kinds {
        match reader.workload(kind, namespace, name).await {
            Ok(json) => found.extend(json.map(|json| (kind, json))),
            Err(error) => failure = Some(error),
        }
    }
    let word = reference.kinds[0].name().to_lowercase();
    if found.len() > 1 {
        let choices = Vec::from_iter(
            found
                .iter()
                .map(|(kind, _)| format!("{word}.{}/{name}", kind.group())),
        );
        bail!(
            "both Spark operators have a {word}/{name}; give {}",
            choices.join(" or ")
        );
    }
    match (found.pop(), failure) {
        (Some(found), _) => Ok(found),
        (None, Some(error)) => Err(error.context(format!("cannot read {word}/{name}"))),
        (None, None) => bail!("namespace {namespace} has no {word}/{name}"),
    }
}
