//! What is wrong or at risk in a cluster. It only reads.

mod certificates;
mod flink;
mod installation;
mod operator_config;
mod operators;
mod overrides;
mod reader;
mod report;

use crate::facts::Gatherer;
use crate::policy::config::Config;
use reader::Reader;
pub use report::Report;

/// Scans `namespace`, or all of them. Without a configuration it goes by the installed one.
pub async fn scan(
    gatherer: &Gatherer,
    namespace: Option<&str>,
    config: Option<Config>,
) -> anyhow::Result<Report> {
    let reader = Reader::connect(gatherer.client.clone()).await?;
    let mut report = Report::default();
    let mut config = installation::check(&reader, config, &mut report).await;
    if let Some(config) = &mut config {
        operator_config::apply(&gatherer.client, config, &mut report).await;
    }
    operators::check(&reader, config.as_ref(), &mut report).await;
    let config = config.unwrap_or_default();
    flink::check(&reader, gatherer, namespace, &config, &mut report).await;
    overrides::check(&reader, namespace, &config, &mut report).await;
    for subject in reader.too_deep.into_inner() {
        report.skip(subject, "it is nested too deeply to read in full");
    }
    report.sort();
    Ok(report)
}
