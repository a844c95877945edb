//! The loop that keeps weir's own certificates and path secret. Every replica runs it: a write of the Secret
//! carries the resourceVersion that was read, so one replica wins and the others take its result.

use std::time::Duration;

use anyhow::{Context, anyhow};
use futures::{StreamExt, future, stream};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Keyring, Paths, Tls, TlsArgs, inject::Wanted, paths, pem, secret};
use crate::cluster::{
    Named,
    installation::{PHASES, Registered},
    named::changes,
};

/// How long the registrations hold a new CA before it signs, so that every API server has loaded it.
const PROPAGATION_TIME: Duration = Duration::from_secs(30);
/// Bounds the rate of writes if something else keeps undoing them.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const UNSETTLED_PAUSE: Duration = Duration::from_secs(3);
const IDLE_PAUSE: Duration = Duration::from_secs(60);

pub struct Keeper {
    pub secret: Named<Secret>,
    pub client: kube::Client,
    pub args: TlsArgs,
    pub tls: Tls,
    /// `None` if callers prove themselves in another way.
    pub paths: Option<Paths>,
    pub draining: CancellationToken,
}

#[derive(Default)]
struct LastRound {
    known: Keyring,
    /// Since when both registrations have held the bundle of `known`.
    injected_since: Option<Instant>,
    path_known_since: Option<Instant>,
}

impl Keeper {
    pub async fn run(self) {
        let watches = PHASES.map(|it| {
            changes(
                Registered::api(&self.client, it),
                &self.args.tls_registration,
            )
        });
        let mut changes =
            stream::select(stream::select_all(watches), self.secret.changes()).ready_chunks(100);
        let (mut last, mut last_failure) = (LastRound::default(), None);
        loop {
            let outcome = self.reconcile(&mut last).await;
            let is_settled = outcome.is_ok()
                && last.injected_since.is_some()
                && !last.known.is_rotating()
                && self.paths.iter().all(|paths| paths.count() == 1);
            self.tls.note_failure(&mut last_failure, outcome);
            sleep(SHORTEST_PAUSE).await;
            let _ = timeout(
                if is_settled {
                    IDLE_PAUSE
                } else {
                    UNSETTLED_PAUSE
                },
                changes.next(),
            )
            .await;
        }
    }

    async fn reconcile(&self, last: &mut LastRound) -> anyhow::Result<()> {
        let (known, injected_since) = (&mut last.known, last.injected_since.take());
        let (name, hosts) = (&self.args.tls_registration, &self.args.tls_host);
        let is_past = |start: Option<Instant>, wait| start.is_some_and(|it| it.elapsed() >= wait);
        // Read before the Secret, or a slow replica could put an old bundle or path over a newer one.
        let registered = Registered::named(&self.client, name).await;
        let mut stored = self.secret.get_or_create().await?;
        let data = stored.data.get_or_insert_default();
        let mut keyring = secret::decode(data);
        // After the Secret is lost, what this replica serves stays trusted while a new CA takes over.
        if data.is_empty() {
            (keyring.trusted, keyring.serving) = (known.trusted.clone(), known.serving.clone());
        }

        let has_propagated =
            keyring.trusted == known.trusted && is_past(injected_since, PROPAGATION_TIME);
        let mut renewed = match hosts.is_empty() {
            true => keyring.clone(),
            false => keyring.renewed(hosts, self.secret.now().await?, has_propagated)?,
        };
        if self.paths.is_some() {
            renewed.path_secret.get_or_insert(paths::new_secret()?);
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
            last.path_known_since = Some(Instant::now());
        }
        let injected_since = injected_since.filter(|_| keyring.trusted == known.trusted);
        *known = keyring;

        if let Some(paths) = &self.paths {
            // The API server sends what the registrations hold, which in a rotation is still the old secret.
            let webhooks = registered.iter().flatten().flat_map(|it| &it.webhooks);
            for secret in webhooks
                .filter_map(paths::secret_of)
                .chain(known.path_secret.as_deref())
            {
                paths.accept(paths::ending(secret));
            }
            if registered.is_ok() {
                paths.forget_unused();
            }
        }
        let wanted = Wanted {
            bundle: (!hosts.is_empty()).then(|| ByteString(known.bundle().into())),
            path_secret: self.paths.as_ref().and(known.path_secret.clone()),
            replaces_secret: is_past(last.path_known_since, paths::HANDOVER),
        };
        let inject = async {
            let (registered, mut was_complete) = (registered?, true);
            for outcome in
                future::join_all(registered.iter().map(|it| wanted.inject(&self.client, it))).await
            {
                was_complete &= outcome?;
            }
            last.injected_since = was_complete.then(|| injected_since.unwrap_or(Instant::now()));
            anyhow::Ok(())
        };
        // Once this pod stops, the registration may be meant for pods that serve other paths.
        let injection = if self.draining.is_cancelled() {
            Ok(())
        } else {
            inject.await
        };

        if let Some(serving) = known.serving.as_ref().filter(|_| !hosts.is_empty()) {
            known
                .authority
                .iter()
                .for_each(|it| self.tls.report_expiry("ca", &it.certificate));
            self.tls.serve(
                vec![serving.certificate.clone()],
                pem::private_key(&serving.key_pem)?,
            )?;
        }
        renewal.and(injection.context(format!(
            "cannot inject the caBundle or the path into the webhook configuration {name}"
        )))
    }
}
