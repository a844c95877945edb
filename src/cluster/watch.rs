//! Watches that hand on summaries and not whole objects, and that never give up.

use std::{borrow::Cow, fmt, time::Duration};

use futures::stream::{self, Stream, StreamExt};
use itertools::Itertools;
use kube::{
    Api, Client, Resource,
    api::{ApiResource, ObjectMeta},
    core::DynamicResourceScope,
    runtime::watcher::{self, Error, Event, watcher},
};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout};

use super::{connect::explain, error_log::ErrorLog, objects};
use crate::policy::core::{Json, Node};

/// A page is held whole, twice, while it is read. Statuses embed specs, so objects are large.
const PAGE_SIZE: u32 = 40;
/// The API server ends a watch after this long, so kube can tell one that has gone silent, and starts another.
/// Two in a row fit into a minute, since the second may get a dead connection too.
pub const WATCH_SECONDS: u32 = 20;
/// kube sets no limit on the wait for a page of a list.
const PAGE_TIMEOUT: Duration = Duration::from_secs(50);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// What is kept of an object.
#[derive(Clone)]
pub struct Slim<T> {
    /// Only the namespace, name and resourceVersion.
    pub meta: ObjectMeta,
    pub summary: T,
}

pub trait Summary: Clone + Send + 'static {
    /// Unless it `is_whole`, its deep fields are missing.
    fn read(object: Node, is_whole: bool) -> Self;
}

/// `None` is every namespace. An error has been counted and logged, and the stream goes on after a pause.
pub fn watch<T: Summary>(
    client: &Client,
    resource: &'static ApiResource,
    namespace: Option<&str>,
    labels: Option<&str>,
    errors: &ErrorLog,
) -> impl Stream<Item = watcher::Result<Event<Slim<T>>>> + use<T> {
    let (client, errors) = (client.clone(), errors.separate());
    let api = match namespace {
        Some(namespace) => Api::<Slim<T>>::namespaced_with(client, namespace, &resource),
        None => Api::all_with(client, &resource),
    };
    let config = watcher::Config {
        label_selector: labels.map(str::to_owned),
        page_size: Some(PAGE_SIZE),
        timeout: Some(WATCH_SECONDS),
        ..watcher::Config::default()
    };
    let watch = Watch {
        events: watcher(api.clone(), config.clone()).boxed(),
        api,
        config,
        errors,
        is_listing: true,
        pause: None,
        failure: None,
    };
    stream::unfold(watch, async |mut watch| Some((watch.next().await?, watch))).boxed()
}

/// The namespaces to watch, or one `None` for all. A watch for each needs no cluster-wide permission.
pub fn scopes(namespaces: &[String]) -> impl Iterator<Item = Option<&str>> {
    let named = namespaces.iter().unique().map(|name| Some(name.as_str()));
    named.pad_using(1, |_| None)
}

struct Watch<T> {
    api: Api<Slim<T>>,
    config: watcher::Config,
    events: stream::BoxStream<'static, watcher::Result<Event<Slim<T>>>>,
    errors: ErrorLog,
    is_listing: bool,
    pause: Option<Duration>,
    /// The time of the last failure, and the pause that followed it.
    failure: Option<(Instant, Duration)>,
}

impl<T: Summary> Watch<T> {
    async fn next(&mut self) -> Option<watcher::Result<Event<Slim<T>>>> {
        if let Some(pause) = self.pause.take() {
            sleep(pause).await;
        }
        let patience = if self.is_listing {
            PAGE_TIMEOUT
        } else {
            Duration::MAX
        };
        let silence = || Some(Err(Error::InitialListFailed(objects::no_answer())));
        let event = timeout(patience, self.events.next())
            .await
            .unwrap_or_else(|_| silence())?;
        match &event {
            Ok(Event::Init) => self.is_listing = true,
            Ok(Event::InitDone) => self.is_listing = false,
            Ok(Event::Apply(_)) => {
                self.failure = None;
                self.errors.clear();
            }
            Ok(_) => {}
            Err(error) => {
                report(error, &self.errors);
                let recent = self
                    .failure
                    .filter(|(at, _)| at.elapsed() < LONGEST_PAUSE * 2);
                // The watcher would resume for ever from a version that a restored etcd never reaches.
                if recent.is_some() || self.is_listing {
                    self.events = watcher(self.api.clone(), self.config.clone()).boxed();
                }
                let pause = recent.map_or(FIRST_PAUSE, |(_, last)| LONGEST_PAUSE.min(last * 2));
                (self.pause, self.failure) = (Some(pause), Some((Instant::now(), pause)));
            }
        }
        Some(event)
    }
}

fn report(error: &Error, errors: &ErrorLog) {
    match error {
        Error::InitialListFailed(cause)
        | Error::WatchStartFailed(cause)
        | Error::WatchFailed(cause) => match cause {
            kube::Error::Api(status) if status.code == 404 => {
                tracing::debug!("the Flink operator's CRDs are not installed");
            }
            _ => errors.report(&explain(cause)),
        },
        Error::WatchError(status) if status.code == 410 => tracing::debug!("a watch has expired"),
        other => errors.report(&other.to_string()),
    }
}

/// No stored object makes this fail. A failure would stop the watch of all the others, and kube would log the whole page.
impl<'de, T: Summary> Deserialize<'de> for Slim<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // serde_json has no limit on the depth of a raw value.
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let whole = Json::parse(json.get());
        let (is_whole, object) = (
            whole.is_ok(),
            whole.unwrap_or_else(|_| objects::read(json.get())),
        );
        Ok(Self {
            meta: ObjectMeta {
                namespace: object.at("metadata.namespace").as_string(),
                name: object.at("metadata.name").as_string(),
                resource_version: object.at("metadata.resourceVersion").as_string(),
                ..ObjectMeta::default()
            },
            summary: T::read(object.node(), is_whole),
        })
    }
}

/// Leaves out the summary, which holds parts of a user's spec.
impl<T> fmt::Debug for Slim<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.meta.fmt(formatter)
    }
}

impl<T> Resource for Slim<T> {
    // A reference, because kube copies this into the key of every object.
    type DynamicType = &'static ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &Self::DynamicType) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &Self::DynamicType) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &Self::DynamicType) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &Self::DynamicType) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};
    use std::sync::{Arc, LazyLock};

    use http::{StatusCode, Uri};
    use serde_json::json;

    use super::*;

    impl Summary for bool {
        fn read(_: Node, is_whole: bool) -> Self {
            is_whole
        }
    }

    #[test]
    fn an_event_about_an_object_that_is_nested_too_deeply_still_parses() {
        let nested = format!("{}1{}", r#"{"a":"#.repeat(130), "}".repeat(130));
        let object = format!(r#"{{"metadata":{{"name":"deep"}},"spec":{{"a":{nested}}}}}"#);
        let line = format!(r#"{{"type":"ADDED","object":{object}}}"#);
        let Ok(kube::api::WatchEvent::<Slim<bool>>::Added(slim)) = serde_json::from_str(&line)
        else {
            panic!("it does not parse");
        };
        assert_eq!(slim.meta.name.as_deref(), Some("deep"));
        assert!(!slim.summary);
    }

    #[tokio::test]
    async fn a_version_that_a_restored_etcd_never_reaches_leads_to_a_new_list() {
        static RESOURCE: LazyLock<ApiResource> =
            LazyLock::new(|| objects::flink(crate::policy::flink::kinds::DEPLOYMENT));
        let lists = Arc::new(AtomicU32::new(0));
        let api_server = axum::Router::new().fallback(move |uri: Uri| async move {
            if uri.query().is_some_and(|query| query.contains("watch=true")) {
                let status = json!({"code": 504, "reason": "Timeout", "message": "Too large resource version"});
                return (StatusCode::GATEWAY_TIMEOUT, status.to_string());
            }
            let version = if lists.fetch_add(1, Ordering::Relaxed) == 0 { "900" } else { "100" };
            let metadata = json!({"name": "orders", "resourceVersion": version});
            let list = json!({"metadata": metadata, "items": [{"metadata": metadata}]});
            (StatusCode::OK, list.to_string())
        });
        let client = Client::new(api_server, "default");
        let errors = ErrorLog::new("watch", Default::default());

        let events = watch::<bool>(&client, &RESOURCE, None, None, &errors);
        let listed = events.take(7).filter_map(|event| async {
            match event {
                Ok(Event::InitApply(object)) => object.meta.resource_version,
                _ => None,
            }
        });
        assert_eq!(listed.collect::<Vec<_>>().await, ["900", "100"]);
    }
}
