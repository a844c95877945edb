//! Finds weir from outside. Only an administrator can write a registration, whereas any tenant can copy a label.

mod drift;
mod published;
mod publisher;
mod registered;

use itertools::Itertools;
use kube::Client;

use crate::policy::core::values;
use crate::policy::engine::config::Config;

pub use drift::drift;
pub use published::{Published, STATUS_NAME, public_config};
pub use publisher::Publisher;
pub use registered::{PHASES, Registered};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct WeirArgs {
    /// The namespace that weir runs in [default: the one that its registration names]
    #[arg(long, value_name = "NAME", value_parser = values::kubernetes_name)]
    pub weir_namespace: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum NotLocated {
    #[error("no webhook of weir's is registered; if weir runs, give --weir-namespace")]
    NotRegistered,
    #[error("no registration of weir's covers namespace {0}; to choose one, give --weir-namespace")]
    Unguarded(String),
    #[error("cannot tell where weir runs, so give --weir-namespace: {0}")]
    CannotTell(String),
}

impl WeirArgs {
    /// weir's own namespace. Of several installations, it takes the one that guards `guarded`.
    pub async fn namespace(
        &self,
        client: &Client,
        guarded: Option<&str>,
    ) -> Result<String, NotLocated> {
        if let Some(given) = &self.weir_namespace {
            return Ok(given.clone());
        }
        match Registered::list(client).await {
            Ok(registered) => locate(&registered, guarded),
            Err(why) => Err(NotLocated::CannotTell(why.to_string())),
        }
    }

    /// The configuration that the server runs with. Where no weir guards, the defaults.
    pub async fn config(&self, client: &Client, guarded: Option<&str>) -> anyhow::Result<Config> {
        match self.namespace(client, guarded).await {
            Err(NotLocated::NotRegistered | NotLocated::Unguarded(_)) => Ok(Config::default()),
            namespace => Published::read(client, &namespace?).await?.config(),
        }
    }
}

pub fn locate(registered: &[Registered], guarded: Option<&str>) -> Result<String, NotLocated> {
    let guards = |each: &Registered| guarded.is_some_and(|namespace| each.selects(namespace));
    let any_guards = registered.iter().any(guards);
    let candidates = registered.iter().filter(|each| !any_guards || guards(each));
    let namespaces = candidates.filter_map(|each| Some(each.service()?.namespace));
    match namespaces.sorted().dedup().collect_vec().as_slice() {
        [only] => Ok(only.clone()),
        [] if registered.is_empty() => Err(NotLocated::NotRegistered),
        _ if let Some(name) = guarded.filter(|_| !any_guards) => {
            Err(NotLocated::Unguarded(name.into()))
        }
        [] => Err(NotLocated::CannotTell("it is registered by URL".into())),
        several => Err(NotLocated::CannotTell(format!(
            "it is registered in {}",
            several.join(" and ")
        ))),
    }
}
