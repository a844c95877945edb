//! The loop that keeps weir's own certificates and path secret. Every replica runs it: a write of the Secret
//! carries the resourceVersion that was read, so one replica wins and the others take its result.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use futures::{FutureExt, StreamExt, stream};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::inject::{Wanted, secret_of};
use super::keyring::Keyring;
use super::paths::{self, HANDOVER, Paths};
use super::{Tls, pem, secret};
use crate::cluster::installation::Registered;
use crate::cluster::named::{Named, changes};
use crate::policy::core::webhook::Phase;

/// How long the registrations hold a new CA before it signs, so that every API server has loaded it.
const PROPAGATION_TIME: Duration = Duration::from_secs(30);
const IDLE_INTERVAL: Duration = Duration::from_secs(60);
/// Bounds the rate of writes if something else keeps undoing them.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const WHILE_UNSETTLED: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(SHORTEST_PAUSE)
    .with_max_delay(Duration::from_secs(3))
    .without_max_times();

pub struct Keeper {
    pub secret: Named<Secret>,
    pub client: kube::Client,
    pub registration: String,
    /// None if the certificate comes from files.
    pub hosts: Vec<String>,
    pub tls: Tls,
    /// `None` if callers prove themselves in another way.
    pub paths: Option<Paths>,
    pub draining: CancellationToken,
}

/// What one round leaves for the next.
#[derive(Default)]
struct Progress {
    /// The last keyring that was read or written.
    known: Keyring,
    /// Since when both registrations have held the bundle of `known`.
    injected_since: Option<Instant>,
    path_known_since: Option<Instant>,
}

impl Keeper {
    pub async fn run(self) {
        let watch = |phase| changes(Registered::api(&self.client, phase), &self.registration);
        let mut changes = stream::select_all([
            self.secret.changes(),
            watch(Phase::Validating),
            watch(Phase::Mutating),
        ]);
        let (mut progress, mut last_failure) = (Progress::default(), None);
        let mut retries = WHILE_UNSETTLED.build();
        loop {
            let outcome = self.reconcile(&mut progress).await;
            let is_settled = outcome.is_ok()
                && progress.injected_since.is_some()
                && !progress.known.is_rotating()
                && self.paths.iter().all(|paths| paths.count() == 1);
            self.tls.note_failure(&mut last_failure, outcome);
            if is_settled {
                retries = WHILE_UNSETTLED.build();
            }
            let pause = if is_settled { None } else { retries.next() };
            sleep(SHORTEST_PAUSE).await;
            let _ = timeout(pause.unwrap_or(IDLE_INTERVAL), changes.next()).await;
            while let Some(Some(())) = changes.next().now_or_never() {}
        }
    }

    async fn reconcile(&self, progress: &mut Progress) -> anyhow::Result<()> {
        let (known, injected_since) = (&mut progress.known, progress.injected_since.take());
        // Read before the Secret, or a slow replica could put an old bundle or path over a newer one.
        let registered = Registered::named(&self.client, &self.registration).await;
        let mut stored = self.secret.get_or_create().await?;
        let data = stored.data.get_or_insert_default();
        let mut keyring = match data.is_empty() {
            // After the Secret is lost, what this replica serves stays trusted while a new CA takes over.
            true => Keyring {
                authority: None,
                path_secret: None,
                ..known.clone()
            },
            false => secret::decode(data),
        };
        let has_propagated =
            keyring.trusted == known.trusted && is_past(injected_since, PROPAGATION_TIME);
        let mut renewed = match &*self.hosts {
            [] => keyring.clone(),
            hosts => keyring.renewed(hosts, self.secret.now().await?, has_propagated)?,
        };
        if self.paths.is_some() && renewed.path_secret.is_none() {
            renewed.path_secret = Some(paths::new_secret()?);
        }

        let mut renewal = Ok(());
        if renewed != keyring {
            let written = match secret::encode(&renewed, data) {
                Ok(()) => self.secret.replace(&stored).await,
                Err(why) => Err(anyhow!("cannot write {}: {why}", self.secret.place)),
            };
            match written {
                Ok(true) => keyring = renewed,
                // The stored certificate may be valid for weeks yet, so it is still served.
                Err(error) if keyring.serving.is_some() && !keyring.trusted.is_empty() => {
                    renewal = Err(error)
                }
                lost => return lost.map(drop),
            }
        }
        if keyring.path_secret != known.path_secret {
            progress.path_known_since = Some(Instant::now());
        }
        let injected_since = injected_since.filter(|_| keyring.trusted == known.trusted);
        *known = keyring;

        if let Some(paths) = &self.paths {
            // The API server sends what the registrations hold, which in a rotation is still the old secret.
            let webhooks = registered.iter().flatten().flat_map(|it| &it.webhooks);
            for secret in webhooks
                .filter_map(secret_of)
                .chain(known.path_secret.as_deref())
            {
                paths.accept(paths::ending(secret));
            }
            if registered.is_ok() {
                paths.forget_unused();
            }
        }
        let wanted = Wanted {
            bundle: (!self.hosts.is_empty()).then(|| ByteString(known.bundle().into())),
            path_secret: self.paths.as_ref().and(known.path_secret.clone()),
            replaces_secret: is_past(progress.path_known_since, HANDOVER),
        };
        let injection = async { self.inject(&registered?, &wanted).await }
            .await
            .with_context(|| {
                format!(
                    "cannot inject the caBundle or the path into the webhook configuration {}",
                    self.registration
                )
            });
        if let Ok(true) = injection {
            progress.injected_since = injected_since.or(Some(Instant::now()));
        }
        renewal.and(self.serve(known)).and(injection.map(drop))
    }

    /// Returns whether both had everything already.
    async fn inject(&self, registered: &[Registered], wanted: &Wanted) -> anyhow::Result<bool> {
        // The registration may by now be meant for pods that serve other paths.
        if self.draining.is_cancelled() {
            return Ok(false);
        }
        let mut was_complete = true;
        for outcome in
            futures::future::join_all(registered.iter().map(|it| wanted.inject(&self.client, it)))
                .await
        {
            was_complete &= outcome?;
        }
        for webhook in registered.iter().flat_map(|it| &it.webhooks) {
            let has_no_path = webhook
                .client_config
                .service
                .iter()
                .any(|it| it.path.is_none());
            ensure!(
                self.paths.is_none() || has_no_path || secret_of(webhook).is_some(),
                "the webhook {:?} gets 404 from this replica: give it a Service with no path, which weir then fills in",
                webhook.name
            );
        }
        Ok(was_complete)
    }

    fn serve(&self, keyring: &Keyring) -> anyhow::Result<()> {
        let Some(serving) = keyring.serving.as_ref().filter(|_| !self.hosts.is_empty()) else {
            return Ok(());
        };
        if let Some(authority) = &keyring.authority {
            self.tls.report_expiry("ca", &authority.certificate);
        }
        self.tls.serve(
            vec![serving.certificate.clone()],
            pem::private_key(&serving.key_pem)?,
        )
    }
}

fn is_past(start: Option<Instant>, wait: Duration) -> bool {
    start.is_some_and(|start| start.elapsed() >= wait)
}
