//! Leader election through a Lease. Every write names the version that it read, and no replica
//! compares its clock with another's.

use std::time::Duration;

use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{Api, Client};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{
    error_log::ErrorLog,
    named::{unless_conflict, upsert},
};
use crate::policy::guards::findings::settings::ReconcilerSettings;

const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Election {
    leases: Api<Lease>,
    name: String,
    identity: String,
    duration: Duration,
    /// The version of the Lease that was read last, and when it was first seen.
    seen: (Option<String>, Instant),
    errors: ErrorLog,
}

impl Election {
    pub fn new(client: Client, settings: &ReconcilerSettings, errors: ErrorLog) -> Self {
        let host = std::env::var("POD_NAME").or(std::env::var("HOSTNAME"));
        let namespace = settings
            .lease_namespace
            .as_deref()
            .unwrap_or(client.default_namespace());
        Self {
            leases: Api::namespaced(client.clone(), namespace),
            name: settings.lease_name.clone(),
            // Replicas on the host's network can share a name.
            identity: format!(
                "{}_{:08x}",
                host.unwrap_or("weir".into()),
                fastrand::u32(..)
            ),
            duration: Duration::from_secs(settings.lease_seconds.get().into()),
            seen: (None, Instant::now()),
            errors,
        }
    }

    /// Waits until this replica leads, and returns when its claim was sent.
    pub async fn win(&mut self) -> Instant {
        loop {
            match timeout(self.safe_period(), self.claim()).await {
                Ok(Some((sent, true))) => return sent,
                Ok(_) => {}
                Err(_) => self.errors.report("the API server did not answer"),
            }
            sleep(self.duration / 5).await;
        }
    }

    /// Renews the Lease, and returns as soon as another replica has it or could soon take it.
    pub async fn hold(&mut self, mut renewed: Instant) {
        loop {
            let deadline = renewed + self.safe_period();
            let renewal = async {
                sleep(self.duration / 5).await;
                self.claim().await
            };
            match timeout_at(deadline, renewal).await {
                Ok(Some((sent, true))) => renewed = sent,
                Ok(None) => {}
                _ => return,
            }
        }
    }

    /// Lets another replica take over at once. If that fails, the Lease runs out.
    pub async fn release(&self) {
        let release = async {
            let mut lease = self.leases.get(&self.name).await.ok()?;
            lease
                .spec
                .as_mut()?
                .holder_identity
                .take_if(|it| *it == self.identity)?;
            upsert(&self.leases, &lease).await.ok()
        };
        let _ = timeout(RELEASE_TIMEOUT, release).await;
    }

    fn safe_period(&self) -> Duration {
        self.duration * 2 / 3
    }

    /// When it was sent and whether this replica holds the Lease, if that could be settled.
    async fn claim(&mut self) -> Option<(Instant, bool)> {
        let (sent, claimed) = (Instant::now(), unless_conflict(self.try_claim()).await);
        let holds = claimed
            .map_err(|error| self.errors.report(&error.to_string()))
            .ok()??;
        self.errors.clear();
        Some((sent, holds))
    }

    async fn try_claim(&mut self) -> kube::Result<bool> {
        let mut lease = self.leases.get_opt(&self.name).await?.unwrap_or_default();
        if self.seen.0 != lease.metadata.resource_version {
            self.seen = (lease.metadata.resource_version.clone(), Instant::now());
        }
        let (spec, now) = (
            lease.spec.get_or_insert_default(),
            Some(MicroTime(jiff::Timestamp::now())),
        );
        let holder = spec
            .holder_identity
            .replace(self.identity.clone())
            .unwrap_or_default();
        let seconds = self.duration.as_secs().try_into().unwrap_or(i32::MAX);
        let promised = spec
            .lease_duration_seconds
            .replace(seconds)
            .unwrap_or(seconds);
        if holder != self.identity {
            if !holder.is_empty() && self.seen.1.elapsed().as_secs_f64() < promised.into() {
                return Ok(false);
            }
            spec.acquire_time = now.clone();
            spec.lease_transitions =
                Some(spec.lease_transitions.map_or(0, |n| n.saturating_add(1)));
        }
        spec.renew_time = now;
        lease.metadata.name = Some(self.name.clone());
        upsert(&self.leases, &lease).await.and(Ok(true))
    }
}
