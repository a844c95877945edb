//! The loop that keeps weir's own certificates and path secret. Every replica runs it: a write of the Secret
//! carries the resourceVersion that was read, so one replica wins and the others take its result.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::{FutureExt, StreamExt, stream};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::inject::{Registration, Registrations, Wanted};
use super::keyring::Keyring;
use super::paths::{self, HANDOVER, Paths};
use super::pem;
use super::secret::Store;
use super::tls::Tls;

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
    pub store: Store,
    pub registrations: Registrations,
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
        let mut changes = stream::select(self.store.changes(), self.registrations.changes());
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
        let injected_since = progress.injected_since.take();
        // Read before the Secret, or a slow replica could put an old bundle or path over a newer one.
        let registrations = self.registrations.read().await;
        let stored = self.store.read().await?;
        // After the Secret is lost, what this replica serves stays trusted while a new CA takes over.
        let mut keyring = stored.keyring.clone().unwrap_or_else(|| Keyring {
            authority: None,
            path_secret: None,
            ..progress.known.clone()
        });
        let has_propagated = keyring.trusted == progress.known.trusted
            && injected_since.is_some_and(|since| since.elapsed() >= PROPAGATION_TIME);
        let renewed = self.renewed(&keyring, has_propagated).await?;

        let mut renewal = Ok(());
        if renewed != keyring {
            match self.store.replace(&stored, &renewed).await {
                Ok(true) => keyring = renewed,
                Ok(false) => return Ok(()),
                // The stored certificate may be valid for weeks yet, so it is still served.
                Err(error) if keyring.serving.is_some() && !keyring.trusted.is_empty() => {
                    renewal = Err(error)
                }
                Err(error) => return Err(error),
            }
        }
        if keyring.path_secret != progress.known.path_secret {
            progress.path_known_since = Some(Instant::now());
        }
        let injected_since = injected_since.filter(|_| keyring.trusted == progress.known.trusted);
        progress.known = keyring;

        self.accept_paths(&progress.known, registrations.as_deref().ok());
        let injection = async { self.inject(&registrations?, progress).await }.await;
        if let Ok(true) = injection {
            progress.injected_since = injected_since.or(Some(Instant::now()));
        }
        let serving = self.serve(&progress.known);
        renewal.and(serving).and(injection.map(drop))
    }

    async fn renewed(&self, keyring: &Keyring, has_propagated: bool) -> anyhow::Result<Keyring> {
        let mut renewed = match self.hosts.as_slice() {
            [] => keyring.clone(),
            hosts => keyring.renewed(hosts, self.store.now().await?, has_propagated)?,
        };
        if self.paths.is_some() && renewed.path_secret.is_none() {
            renewed.path_secret = Some(paths::new_secret()?);
        }
        Ok(renewed)
    }

    /// The API server sends what the registrations hold, which in a rotation is still the old secret.
    fn accept_paths(&self, keyring: &Keyring, registrations: Option<&[Registration]>) {
        let Some(accepted) = &self.paths else { return };
        let registered = registrations
            .into_iter()
            .flatten()
            .flat_map(Registration::path_secrets);
        for secret in registered.chain(keyring.path_secret.as_deref()) {
            accepted.accept(paths::ending(secret));
        }
        if registrations.is_some() {
            accepted.forget_unused();
        }
    }

    /// Returns whether both had everything already.
    async fn inject(
        &self,
        registrations: &[Registration],
        progress: &Progress,
    ) -> anyhow::Result<bool> {
        // The registration may by now be meant for pods that serve other paths.
        if self.draining.is_cancelled() {
            return Ok(false);
        }
        let known = &progress.known;
        let wanted = Wanted {
            bundle: (!self.hosts.is_empty()).then(|| known.bundle()),
            path_secret: self.paths.as_ref().and(known.path_secret.as_deref()),
            replaces_secret: progress
                .path_known_since
                .is_some_and(|since| since.elapsed() >= HANDOVER),
        };
        let mut was_complete = true;
        for outcome in
            futures::future::join_all(registrations.iter().map(|it| it.inject(&wanted))).await
        {
            was_complete &= outcome?;
        }
        if self.paths.is_some() {
            registrations
                .iter()
                .try_for_each(Registration::ensure_no_foreign_path)?;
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
        let chain = std::slice::from_ref(&serving.certificate);
        if self.tls.chain() != chain {
            self.tls.serve(chain, pem::private_key(&serving.key_pem)?)?;
        }
        Ok(())
    }
}
