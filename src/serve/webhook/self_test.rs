//! The self-test: whether the API server calls weir, and for every write that the configuration calls for.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use itertools::Itertools;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Event;
use kube::{Client, Resource, api::PostParams, client::Body};
use serde_json::json;
use tokio::{
    sync::watch,
    task::JoinHandle,
    time::{Instant, error::Elapsed, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::certs::Tls;
use crate::cluster::{
    installation::{Published, Publisher, Registered, drift, public_config},
    request,
};
use crate::metrics::{Family, Gauge, Labels, Registry, register};
use crate::policy::core::Phase;
use crate::policy::engine::{config::Config, probe};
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

struct Gauges {
    reachable: Gauge,
    complete: Gauge,
    config_maps: Family<Labels<1>, Gauge>,
}

/// A failure, once it has lasted. It is logged when it begins or changes.
struct Trouble {
    last_fine: Instant,
    lasting: Option<String>,
}

impl Trouble {
    /// Sets `gauge` to 1 at a success, and to 0 when the failure has lasted.
    fn note(
        &mut self,
        outcome: Result<anyhow::Result<()>, Elapsed>,
        gauge: &Gauge,
        consequence: &str,
    ) {
        match outcome.context("the API server did not answer").flatten() {
            Ok(()) => {
                (self.last_fine, self.lasting) = (Instant::now(), None);
                gauge.set(1);
            }
            Err(_) if self.last_fine.elapsed() < PATIENCE => {}
            Err(error) => {
                gauge.set(0);
                // The outer message names no namespace, and so stays the same.
                if self.lasting.replace(error.to_string()) != self.lasting {
                    tracing::error!(cause = ?format!("{error:#}"), "{consequence}");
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
        let gauges = Gauges {
            reachable: register(
                registry,
                "reachable",
                "1 while the API server can call weir, else 0",
            ),
            complete: register(
                registry,
                "registration_complete",
                "1 while the registration is what the configuration calls for, else 0",
            ),
            config_maps: register(
                registry,
                "operator_config_maps",
                "The Flink operators' ConfigMaps that weir has found",
            ),
        };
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
            // The stop may have broken the connection. The other replicas drop an entry that is still left behind.
            if let Some(publisher) = publisher
                && publisher.withdraw().await.is_err()
            {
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
        let [mut unreachable, mut incomplete, mut unpublished] = [(); 3].map(|()| Trouble {
            last_fine: Instant::now(),
            lasting: None,
        });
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
            unreachable.note(
                Ok(probed),
                &gauges.reachable,
                "weir is not known to be reachable, so writes may go unguarded",
            );
            incomplete.note(
                compared,
                &gauges.complete,
                "the registration is not known to be complete, so rules may be skipped",
            );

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
                unpublished.note(
                    published,
                    &Gauge::default(),
                    "cannot publish weir's status, so commands may go by an old one",
                );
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
            Ok(kinds) => {
                missed = Some(
                    kinds
                        .iter()
                        .map(|it| format!("{it:?}WebhookConfiguration"))
                        .join(" or "),
                )
            }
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
async fn unanswered(client: &Client, namespace: &str) -> anyhow::Result<Vec<Phase>> {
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
    let mut missed = vec![Phase::Mutating, Phase::Validating];
    missed.retain(|phase| !warnings.contains(&probe::answer(*phase)));
    let status = response.status();
    // Read to its end, so that the connection is used again.
    let _ = response.into_body().collect_bytes().await;
    ensure!(
        missed.is_empty() || status.is_success(),
        "in namespace {namespace} the API server answered {status}"
    );
    Ok(missed)
}
