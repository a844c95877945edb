//! The self-test: whether the API server calls weir, and for every write that the configuration calls for.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use itertools::Itertools;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Event;
use kube::api::PostParams;
use kube::client::Body;
use kube::{Client, Resource};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use serde_json::json;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::certs::Tls;
use crate::cluster::installation::{Published, Publisher, Registered, drift, public_config};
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

pub struct SelfTest {
    pub client: Client,
    pub config: watch::Receiver<Arc<Config>>,
    pub config_text: String,
    pub tls: Tls,
    /// The name of the two webhook configurations.
    pub registration: String,
    /// Where to publish the outcome.
    pub namespace: Option<String>,
}

#[derive(Default)]
struct Gauges {
    reachable: Gauge,
    registration_complete: Gauge,
    config_maps: Family<[(&'static str, &'static str); 1], Gauge>,
}

/// A failure, once it has lasted. It is logged when it begins or changes.
struct Trouble {
    consequence: &'static str,
    last_fine: Instant,
    lasting: Option<String>,
}

impl Trouble {
    fn new(consequence: &'static str) -> Self {
        Self {
            consequence,
            last_fine: Instant::now(),
            lasting: None,
        }
    }

    /// Sets `gauge` to 1 at a success, and to 0 when the failure has lasted.
    fn note(&mut self, outcome: anyhow::Result<()>, gauge: &Gauge) {
        match outcome {
            Ok(()) => {
                (self.last_fine, self.lasting) = (Instant::now(), None);
                gauge.set(1);
            }
            Err(_) if self.last_fine.elapsed() < PATIENCE => {}
            Err(error) => {
                gauge.set(0);
                // The outer message names no namespace, and so stays the same.
                if self.lasting.replace(error.to_string()) != self.lasting {
                    tracing::error!(cause = ?format!("{error:#}"), "{}", self.consequence);
                }
            }
        }
    }
}

impl SelfTest {
    /// The task ends soon after `stop`.
    pub fn start(
        self,
        registry: &mut Registry,
        stop: CancellationToken,
    ) -> anyhow::Result<JoinHandle<()>> {
        let gauges = Gauges::default();
        let help = "1 while the API server can call weir, else 0";
        registry.register("reachable", help, gauges.reachable.clone());
        let help = "1 while the registration is what the configuration calls for, else 0";
        registry.register(
            "registration_complete",
            help,
            gauges.registration_complete.clone(),
        );
        let help = "The Flink operators' ConfigMaps that weir has found";
        registry.register("operator_config_maps", help, gauges.config_maps.clone());
        let news = Published {
            version: env!("CARGO_PKG_VERSION").into(),
            started: Timestamp::now(),
            config: public_config(&self.config_text, &self.config.borrow())?,
            ..Published::default()
        };
        Ok(tasks::spawn("the self-test", async move {
            let mut publisher =
                (self.namespace.as_ref()).map(|it| Publisher::new(self.client.clone(), it));
            stop.run_until_cancelled(self.run(&gauges, news, publisher.as_mut()))
                .await;
            if let Some(publisher) = publisher {
                // The other replicas drop an entry that is left behind.
                let _ = publisher.withdraw().await;
            }
        }))
    }

    async fn run(
        &self,
        gauges: &Gauges,
        mut news: Published,
        mut publisher: Option<&mut Publisher>,
    ) {
        let own = self.client.default_namespace();
        let mut namespaces = VecDeque::from(probe::namespaces(&self.config.borrow(), own));
        let mut unreachable =
            Trouble::new("weir is not known to be reachable, so writes may go unguarded");
        let mut incomplete =
            Trouble::new("the registration is not known to be complete, so rules may be skipped");
        let mut unpublished =
            Trouble::new("cannot publish weir's status, so commands may go by an old one");
        loop {
            let config = self.config.borrow().clone();
            let operator = &config.flink_operator;
            for (state, count) in operator.census() {
                gauges
                    .config_maps
                    .get_or_create(&[("state", state)])
                    .set(count as i64);
            }
            let (probed, compared) = tokio::join!(
                timeout(ROUND_TIMEOUT, round(&self.client, &mut namespaces)),
                timeout(ROUND_TIMEOUT, self.compare(&config)),
            );
            let probed = probed
                .context("a dry run took too long, as when a firewall drops calls to weir")
                .flatten();
            if probed.is_ok() && gauges.reachable.get() == 0 {
                tracing::info!("the API server reaches weir");
            }
            unreachable.note(probed, &gauges.reachable);
            let compared = compared.context("the API server did not answer").flatten();
            incomplete.note(compared, &gauges.registration_complete);

            let chain = self.tls.chain();
            // A replica with no certificate answers nothing, so its configuration is not the one in force.
            if let (Some(publisher), Some(leaf)) = (&mut publisher, chain.first()) {
                news.unreachable.clone_from(&unreachable.lasting);
                news.certificate_expires = Some(leaf.not_after);
                news.certificate = chain.iter().map(|link| link.to_pem()).collect();
                news.operators = operator
                    .found()
                    .filter(|_| operator.discovers())
                    .map(Vec::from);
                let published = timeout(STARTUP_INTERVAL * 2, publisher.publish(&news)).await;
                let published = published.context("the API server did not answer").flatten();
                unpublished.note(published, &Gauge::default());
            }
            let is_starting = gauges.reachable.get() == 0 && unreachable.lasting.is_none();
            sleep(if is_starting || chain.is_empty() {
                STARTUP_INTERVAL
            } else {
                INTERVAL
            })
            .await;
        }
    }

    async fn compare(&self, config: &Config) -> anyhow::Result<()> {
        let live = Registered::named(&self.client, &self.registration).await?;
        let faults = drift(&live, config).into_iter();
        let faults = faults
            .map(|it| format!("{} {}: {}", it.kind, self.registration, it.what))
            .join(". ");
        ensure!(faults.is_empty(), faults);
        Ok(())
    }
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
