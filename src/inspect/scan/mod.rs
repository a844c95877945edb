//! What is wrong or at risk in a cluster. It only reads.

mod certificates;
mod flink;
mod installation;
mod operator_config;
mod operators;
mod overrides;
mod reader;
mod report;
mod stored;
mod trial;
mod workloads;

use anyhow::ensure;
use k8s_openapi::api::core::v1::Namespace;

use crate::facts::Gatherer;
use crate::policy::engine::config::Config;
use crate::policy::findings::Severity;
use crate::policy::findings::kind::WorkloadKind;
pub use reader::Reader;
pub use report::{Report, Subject, finding_json, write_finding};
use workloads::Survey;

/// Scans `namespace`, or all of them. Without a configuration it goes by the installed one.
pub async fn scan(
    gatherer: &Gatherer,
    namespace: Option<&str>,
    config: Option<Config>,
) -> anyhow::Result<Report> {
    let reader = Reader::connect(gatherer.client.clone()).await?;
    let mut doubt = None;
    if let Some(name) = namespace {
        match reader
            .get_json(&reader::built_in::<Namespace>(), None, name)
            .await
        {
            Ok(found) => ensure!(found.is_some(), "namespace {name} does not exist"),
            Err(why) => doubt = Some(why),
        }
    }
    let mut report = Report::default();
    let config = configuration(namespace, gatherer, config, &mut report).await;
    let operators = operators::list(&reader).await;
    let absent_operators = operators::absent(&operators);
    operators::check(operators, config.as_ref(), &mut report).await;
    let config = &config.unwrap_or_default();
    let survey = Survey {
        reader: &reader,
        gatherer,
        config,
        namespace,
        only: None,
        cluster_is_missing: false,
        absent_operators,
    };
    let namespaces = survey.run(&mut report).await;
    // An empty list is also what a misspelt namespace gives.
    if let Some(why) = doubt.filter(|_| namespaces.is_empty()) {
        report.skip_workload("whether the namespace exists", why, Severity::Error);
    }
    trial::check(config, namespace, &namespaces, &mut report);
    overrides::check(&reader, namespace, config, &mut report).await;
    for subject in reader.too_deep.into_inner() {
        report.skip_workload(
            subject,
            "it is nested too deeply to read in full",
            Severity::Error,
        );
    }
    report.sort();
    Ok(report)
}

/// A scan of only these objects of one namespace. Returns the configuration that it went by, too.
pub async fn examine(
    reader: &Reader,
    gatherer: &Gatherer,
    namespace: &str,
    objects: &[(WorkloadKind, String)],
    cluster_is_missing: bool,
    config: Option<Config>,
) -> (Report, Config) {
    let (mut report, mut installation) = (Report::default(), Report::default());
    let config = configuration(Some(namespace), gatherer, config, &mut installation).await;
    if config.is_none() {
        report.skip(
            "weir's configuration",
            "it cannot be read, so the defaults were assumed; give --config",
        );
    }
    let config = config.unwrap_or_default();
    let operators = operators::list(reader).await;
    let survey = Survey {
        reader,
        gatherer,
        config: &config,
        namespace: Some(namespace),
        only: Some(objects),
        cluster_is_missing,
        absent_operators: operators::absent(&operators),
    };
    survey.run(&mut report).await;
    if operators.is_err()
        && report
            .findings
            .iter()
            .any(|(_, it)| it.points_to_operator())
    {
        report.need("whether the operator runs", operators);
    }
    report.sort();
    (report, config)
}

async fn configuration(
    namespace: Option<&str>,
    gatherer: &Gatherer,
    given: Option<Config>,
    report: &mut Report,
) -> Option<Config> {
    use crate::render::words::{problem, remedy};
    let found =
        installation::examine(&gatherer.client, &Default::default(), namespace, given).await;
    for (what, why) in found.unchecked {
        report.skip(what, why);
    }
    for (place, it) in found.findings {
        let severity = it.severity.to_string().parse().unwrap_or(Severity::Error);
        let finding =
            crate::policy::findings::Finding::new(it.rule, severity, problem(&it), remedy(&it));
        report.push(&place, finding);
    }
    found.config
}
