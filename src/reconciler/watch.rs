//! Watches that hand on summaries and not whole objects, and that never give up.

use std::borrow::Cow;
use std::fmt::Debug;
use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt};
use kube::api::{ApiResource, ObjectMeta};
use kube::core::DynamicResourceScope;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Resource};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::metrics::Trouble;
use crate::cluster;

/// A page is held whole, twice, while it is read. Statuses embed specs, so objects are large.
const PAGE_SIZE: u32 = 40;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// An object as a watch delivers it.
#[derive(Clone, Debug)]
pub struct Slim<T> {
    /// Only the namespace, name and resourceVersion.
    pub meta: ObjectMeta,
    pub summary: T,
}

pub enum Change<T> {
    Event(Box<Event<Slim<T>>>),
    Failed,
}

pub fn changes<T>(
    api: Api<Slim<T>>,
    labels: Option<&str>,
    trouble: Trouble,
) -> BoxStream<'static, Change<T>>
where
    T: for<'a> From<&'a Value> + Clone + Debug + Send + 'static,
{
    let config = watcher::Config {
        label_selector: labels.map(str::to_owned),
        page_size: Some(PAGE_SIZE),
        ..watcher::Config::default()
    };
    let start = move || watcher(api.clone(), config.clone()).boxed();
    let watch = Watch {
        events: start(),
        start: Box::new(start),
        pause: None,
        failure: None,
        trouble,
    };
    stream::unfold(watch, |mut watch| async {
        Some((watch.next().await?, watch))
    })
    .boxed()
}

type Events<T> = BoxStream<'static, watcher::Result<Event<Slim<T>>>>;

struct Watch<T> {
    events: Events<T>,
    start: Box<dyn Fn() -> Events<T> + Send>,
    /// To take before the next request.
    pause: Option<Duration>,
    /// The time of the last failure, and the pause that followed it.
    failure: Option<(Instant, Duration)>,
    trouble: Trouble,
}

impl<T> Watch<T> {
    async fn next(&mut self) -> Option<Change<T>> {
        if let Some(pause) = self.pause.take() {
            sleep(pause).await;
        }
        match self.events.next().await? {
            Ok(event) => {
                if matches!(event, Event::Apply(_)) {
                    self.failure = None;
                    self.trouble.clear();
                }
                Some(Change::Event(Box::new(event)))
            }
            Err(error) => {
                self.recover(&error);
                Some(Change::Failed)
            }
        }
    }

    fn recover(&mut self, error: &watcher::Error) {
        match error {
            watcher::Error::InitialListFailed(cause)
            | watcher::Error::WatchStartFailed(cause)
            | watcher::Error::WatchFailed(cause) => match cause {
                kube::Error::Api(status) if status.code == 404 => {
                    tracing::debug!("the Flink operator's CRDs are not installed");
                }
                _ => self.trouble.report(&cluster::explain(cause)),
            },
            watcher::Error::WatchError(status) if status.code == 410 => {
                tracing::debug!("a watch has expired");
            }
            other => self.trouble.report(&other.to_string()),
        }
        let pause = match self.failure {
            Some((at, pause)) if at.elapsed() < LONGEST_PAUSE * 2 => {
                // The watcher would resume for ever from a version that a restored etcd never reaches.
                self.events = (self.start)();
                LONGEST_PAUSE.min(pause * 2)
            }
            _ => FIRST_PAUSE,
        };
        self.failure = Some((Instant::now(), pause));
        self.pause = Some(pause);
    }
}

/// Any object can be summarised, so an odd one cannot break the watch of all the others.
impl<'de, T: for<'a> From<&'a Value>> Deserialize<'de> for Slim<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let object = Value::deserialize(deserializer)?;
        let field = |name| object["metadata"][name].as_str().map(str::to_owned);
        Ok(Self {
            meta: ObjectMeta {
                namespace: field("namespace"),
                name: field("name"),
                resource_version: field("resourceVersion"),
                ..ObjectMeta::default()
            },
            summary: T::from(&object),
        })
    }
}

impl<T> Resource for Slim<T> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
