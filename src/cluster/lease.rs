//! Leader election through a Lease. Every write names the version that it read, and no replica
//! compares its clock with another's.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::PostParams;
use kube::{Api, Client};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::connect::explain;
use super::error_log::ErrorLog;
use crate::policy::engine::config::ReconcilerSettings;

const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Election {
    leases: Api<Lease>,
    name: String,
    identity: String,
    duration: Duration,
    /// The version of the Lease that was read last, and when it was first seen.
    seen: Option<(Option<String>, Instant)>,
    errors: ErrorLog,
}

impl Election {
    pub fn new(client: Client, settings: &ReconcilerSettings, errors: ErrorLog) -> Self {
        let host = std::env::var("POD_NAME").or_else(|_| std::env::var("HOSTNAME"));
        Self {
            leases: match &settings.lease_namespace {
                Some(namespace) => Api::namespaced(client, namespace),
                None => Api::default_namespaced(client),
            },
            name: settings.lease_name.clone(),
            // Replicas on the host's network can share a name.
            identity: format!(
                "{}_{:08x}",
                host.as_deref().unwrap_or("weir"),
                fastrand::u32(..)
            ),
            duration: Duration::from_secs(settings.lease_seconds.get().into()),
            seen: None,
            errors,
        }
    }

    /// Waits until this replica leads, and returns when its claim was sent.
    pub async fn win(&mut self) -> Instant {
        loop {
            let sent = Instant::now();
            match timeout(self.safe_period(), self.claim()).await {
                Ok(Some(true)) => return sent,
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
                (Instant::now(), self.claim().await)
            };
            match timeout_at(deadline, renewal).await {
                Ok((sent, Some(true))) => renewed = sent,
                Ok((_, None)) => {}
                Ok((_, Some(false))) | Err(_) => return,
            }
        }
    }

    /// Lets another replica take over at once. If that fails, the Lease runs out.
    pub async fn release(&self) {
        let release = async {
            let mut lease = self.leases.get(&self.name).await.ok()?;
            let holder = lease.spec.as_mut()?.holder_identity.take()?;
            (holder == self.identity).then_some(())?;
            let params = PostParams::default();
            self.leases.replace(&self.name, &params, &lease).await.ok()
        };
        let _ = timeout(RELEASE_TIMEOUT, release).await;
    }

    fn safe_period(&self) -> Duration {
        self.duration * 2 / 3
    }

    /// Whether this replica holds the Lease, if that could be settled.
    async fn claim(&mut self) -> Option<bool> {
        match self.try_claim().await {
            Ok(held) => {
                self.errors.clear();
                Some(held)
            }
            Err(kube::Error::Api(status)) if status.code == 409 => None,
            Err(error) => {
                self.errors.report(&explain(&error));
                None
            }
        }
    }

    async fn try_claim(&mut self) -> kube::Result<bool> {
        let mut lease = self.leases.get_opt(&self.name).await?.unwrap_or_default();
        let version = lease.metadata.resource_version.clone();
        self.seen.take_if(|(seen, _)| *seen != version);
        let unchanged_for = self
            .seen
            .get_or_insert((version.clone(), Instant::now()))
            .1
            .elapsed();
        let now = MicroTime(jiff::Timestamp::now());
        let spec = lease.spec.get_or_insert_default();
        let holder = spec.holder_identity.as_deref().unwrap_or_default();
        if holder != self.identity {
            let promised = spec.lease_duration_seconds.and_then(|s| s.try_into().ok());
            let promised = promised.map_or(self.duration, Duration::from_secs);
            if !holder.is_empty() && unchanged_for < promised {
                return Ok(false);
            }
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions =
                Some(spec.lease_transitions.map_or(0, |n| n.saturating_add(1)));
        }
        spec.renew_time = Some(now);
        spec.lease_duration_seconds = Some(self.duration.as_secs().try_into().unwrap_or(i32::MAX));
        lease.metadata.name = Some(self.name.clone());
        let params = PostParams::default();
        match version {
            Some(_) => self.leases.replace(&self.name, &params, &lease).await?,
            None => self.leases.create(&params, &lease).await?,
        };
        Ok(true)
    }
}
