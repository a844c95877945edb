//! The loop that renews weir's own certificates. Every replica runs it: a write of the Secret carries
//! the resourceVersion that was read, so one replica wins and the others take its result.

use std::time::Duration;

use anyhow::anyhow;
use futures::{FutureExt, StreamExt, stream};
use jiff::Timestamp;
use tokio::time::{Instant, sleep, timeout};

use super::inject::Registrations;
use super::issue::Credential;
use super::keyring::Keyring;
use super::pem;
use super::secret::Store;
use super::tls::Tls;

/// How long the registrations hold a new CA before it signs, so that every API server has loaded it.
const PROPAGATION_TIME: Duration = Duration::from_secs(30);
const IDLE_INTERVAL: Duration = Duration::from_secs(60);
const RETRY_INTERVAL: Duration = Duration::from_secs(3);
/// Bounds the rate of writes if something else keeps undoing them.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const RECONCILE_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Renewer {
    store: Store,
    registrations: Registrations,
    hosts: Vec<String>,
    tls: Tls,
    /// The last keyring that was read or written.
    known: Keyring,
    served: Option<Credential>,
    /// Since when both registrations have held the bundle of `known`.
    injected_since: Option<Instant>,
}

impl Renewer {
    pub fn new(store: Store, registrations: Registrations, hosts: Vec<String>, tls: Tls) -> Self {
        Self {
            store,
            registrations,
            hosts,
            tls,
            known: Keyring::default(),
            served: None,
            injected_since: None,
        }
    }

    pub async fn run(mut self) {
        let mut changes = stream::select(self.store.changes(), self.registrations.changes());
        let mut last_failure = None;
        loop {
            let outcome = timeout(RECONCILE_TIMEOUT, self.reconcile())
                .await
                .unwrap_or_else(|_| Err(anyhow!("the API server did not answer")));
            let failure = outcome.err().map(|error| format!("{error:#}"));
            let pause = match &failure {
                None if self.injected_since.is_some() && !self.known.is_rotating() => IDLE_INTERVAL,
                _ => RETRY_INTERVAL,
            };
            self.tls.note_failure(&mut last_failure, failure);
            sleep(SHORTEST_PAUSE).await;
            let _ = timeout(pause, changes.next()).await;
            while let Some(Some(())) = changes.next().now_or_never() {}
        }
    }

    async fn reconcile(&mut self) -> anyhow::Result<()> {
        let injected_since = self.injected_since.take();
        // Read before the Secret, or a slow replica could put an old bundle over a newer one.
        let snapshot = self.registrations.read().await;
        let stored = self.store.read().await?;
        // After the Secret is lost, what this replica serves stays trusted while a new CA takes over.
        let current = stored.keyring.clone().unwrap_or_else(|| Keyring {
            authority: None,
            ..self.known.clone()
        });
        let has_propagated = current.trusted == self.known.trusted
            && injected_since.is_some_and(|since| since.elapsed() >= PROPAGATION_TIME);
        let renewed = current.renewed(&self.hosts, Timestamp::now(), has_propagated)?;

        let mut renewal = Ok(());
        let keyring = if renewed == current {
            current
        } else {
            match self.store.replace(&stored, &renewed).await {
                Ok(true) => renewed,
                Ok(false) => return Ok(()),
                // The stored certificate may be valid for weeks yet, so it is still served.
                Err(error) if current.serving.is_some() && !current.trusted.is_empty() => {
                    renewal = Err(error);
                    current
                }
                Err(error) => return Err(error),
            }
        };

        let injection = self.registrations.inject(snapshot, &keyring.bundle()).await;
        if let Ok(true) = injection {
            let unchanged = injected_since.filter(|_| keyring.trusted == self.known.trusted);
            self.injected_since = unchanged.or(Some(Instant::now()));
        }
        self.known = keyring;
        let serving = self.serve();
        renewal.and(serving).and(injection.map(drop))
    }

    fn serve(&mut self) -> anyhow::Result<()> {
        if let Some(authority) = &self.known.authority {
            self.tls.report_expiry("ca", &authority.certificate);
        }
        if let Some(serving) = &self.known.serving
            && self.served != self.known.serving
        {
            let chain = std::slice::from_ref(&serving.certificate);
            self.tls.serve(chain, pem::private_key(&serving.key_pem)?)?;
            self.served = Some(serving.clone());
        }
        Ok(())
    }
}
