//! Sends the probe through the API server, and reports in `weir_reachable` whether it came back.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use k8s_openapi::api::core::v1::Event;
use kube::api::PostParams;
use kube::client::Body;
use kube::{Client, Resource};
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use crate::cluster::request;
use crate::policy::core::webhook::Phase;
use crate::policy::engine::config::Config;
use crate::policy::engine::probe;
use crate::tasks;

const INTERVAL: Duration = Duration::from_secs(10);
/// While a new pod waits to become ready, and for its Service to notice.
const STARTUP_INTERVAL: Duration = Duration::from_secs(2);
/// Long enough for two webhooks to time out at their default.
const ROUND_TIMEOUT: Duration = Duration::from_secs(12);
/// One lost probe is no outage. With the two above, an outage shows within 47 s.
const PATIENCE: Duration = Duration::from_secs(25);
const NAMESPACES_IN_A_ROUND: usize = 3;

pub fn watch_reachability(client: Client, config: &Config, registry: &mut Registry) {
    let reachable: Gauge = Gauge::default();
    let help = "1 while the API server can call weir, else 0";
    registry.register("reachable", help, reachable.clone());
    let mut namespaces = VecDeque::from(probe::namespaces(config, client.default_namespace()));
    tasks::spawn("the probe through the API server", async move {
        let (mut last_reached, mut reported) = (Instant::now(), None);
        loop {
            let outcome = timeout(ROUND_TIMEOUT, round(&client, &mut namespaces)).await;
            match outcome
                .context("a dry run took too long, as when a firewall drops calls to weir")
                .flatten()
            {
                Ok(()) => {
                    (last_reached, reported) = (Instant::now(), None);
                    if reachable.set(1) == 0 {
                        tracing::info!("the API server reaches weir");
                    }
                }
                Err(_) if last_reached.elapsed() < PATIENCE => {}
                Err(error) => {
                    reachable.set(0);
                    // By the outer message, which names no namespace and so stays the same.
                    let what = error.to_string();
                    if reported.as_ref() != Some(&what) {
                        let cause = format!("{error:#}");
                        tracing::error!(
                            ?cause,
                            "weir is not known to be reachable, so writes may go unguarded"
                        );
                    }
                    reported = Some(what);
                }
            }
            let is_starting = reachable.get() == 0 && reported.is_none();
            sleep(if is_starting {
                STARTUP_INTERVAL
            } else {
                INTERVAL
            })
            .await;
        }
    });
}

/// A namespace may be missing or closed to weir, so it tries a few, and keeps the one that works in front.
async fn round(client: &Client, namespaces: &mut VecDeque<String>) -> anyhow::Result<()> {
    let (mut missed, mut refusal) = (None, None);
    for _ in 0..namespaces.len().min(NAMESPACES_IN_A_ROUND) {
        match unanswered(client, &namespaces[0]).await {
            Ok(kinds) if kinds.is_empty() => return Ok(()),
            Ok(kinds) => missed = Some(kinds.join(" or ")),
            Err(error) => refusal = Some(error),
        }
        namespaces.rotate_left(1);
    }
    match (missed, refusal) {
        (Some(kinds), _) => bail!(
            "the API server did not call weir through its {kinds}: check that it exists and has the webhook {}, and its address, port, path and caBundle",
            probe::WEBHOOK
        ),
        (None, Some(error)) => Err(error.context("cannot send a dry run of an Event")),
        (None, None) => bail!("every namespace in registration.onlyNamespaces is exempt"),
    }
}

/// The kinds of webhook configuration through which the probe did not reach weir.
async fn unanswered(client: &Client, namespace: &str) -> anyhow::Result<Vec<&'static str>> {
    let event = json!({
        "apiVersion": "v1", "kind": "Event", "reason": "Probe", "involvedObject": {"namespace": namespace},
        "metadata": {"generateName": "weir-probe-", "labels": {probe::LABEL: "true"}},
    });
    let dry_run = PostParams {
        dry_run: true,
        ..PostParams::default()
    };
    let create = kube::core::Request::new(Event::url_path(&(), Some(namespace)))
        .create(&dry_run, event.to_string().into())?;
    let response = request(client.send(create.map(Body::from))).await?;
    let warnings = response.headers().get_all(http::header::WARNING);
    let warnings: String = warnings.iter().flat_map(|text| text.to_str()).collect();
    let kinds = [
        (Phase::Mutating, "MutatingWebhookConfiguration"),
        (Phase::Validating, "ValidatingWebhookConfiguration"),
    ];
    let missed = kinds
        .into_iter()
        .filter(|(phase, _)| !warnings.contains(&probe::answer(*phase)));
    let missed = Vec::from_iter(missed.map(|(_, kind)| kind));
    let status = response.status();
    // Read to its end, so that the connection is used again.
    let _ = response.into_body().collect_bytes().await;
    ensure!(
        missed.is_empty() || status.is_success(),
        "in namespace {namespace} the API server answered {status}"
    );
    Ok(missed)
}
