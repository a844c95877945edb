//! What a JobManager says of one job's checkpoints. Unlike a spec, it includes what the job's code has set.

use std::time::Duration;

use jiff::{Timestamp, fmt::serde::timestamp::millisecond};
use serde::{Deserialize, Deserializer};

use super::job::is_terminal;
use crate::policy::core::{RestorePoint, SnapshotKind, checkpoint_in};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoints {
    pub job: JobDetails,
    /// Empty for a job that has no `config`.
    pub statistics: Statistics,
    /// `None` for a batch job, and for one that is initializing or never got further.
    pub config: Option<CheckpointConfig>,
}

/// `/jobs/ID`
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct JobDetails {
    #[serde(rename = "jid")]
    pub id: String,
    pub state: String,
    /// Older releases of Flink do not say.
    pub job_type: Option<String>,
    #[serde(with = "millisecond::required")]
    pub start_time: Timestamp,
    /// By the JobManager's clock, as all times here are.
    #[serde(with = "millisecond::required")]
    pub now: Timestamp,
    #[serde(default)]
    pub vertices: Vec<Vertex>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Vertex {
    pub max_parallelism: i64,
}

/// `/jobs/ID/checkpoints`. It starts again when the JobManager fails over.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Statistics {
    pub counts: Counts,
    pub latest: Latest,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Counts {
    /// Savepoints too.
    pub completed: u64,
    /// Also each try while the tasks were not ready.
    pub failed: u64,
    pub restored: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Latest {
    pub completed: Option<Snapshot>,
    pub savepoint: Option<Snapshot>,
    /// An attempt, even one that failed.
    pub restored: Option<Snapshot>,
    pub failed: Option<Snapshot>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Snapshot {
    pub id: i64,
    /// When it was last acknowledged, or restored.
    #[serde(rename = "latest_ack_timestamp", alias = "restore_timestamp")]
    #[serde(with = "millisecond::required")]
    pub time: Timestamp,
    /// It can hold an application's words.
    pub failure_message: Option<String>,
    external_path: Option<String>,
    #[serde(default)]
    discarded: bool,
}

/// `/jobs/ID/checkpoints/config`
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct CheckpointConfig {
    /// `None` if it takes no checkpoints by itself.
    #[serde(deserialize_with = "period")]
    pub interval: Option<Duration>,
    #[serde(deserialize_with = "period")]
    pub timeout: Option<Duration>,
    #[serde(default, deserialize_with = "period")]
    pub min_pause: Option<Duration>,
    #[serde(rename = "externalization")]
    pub retention: Retention,
    /// A class's name, such as `HashMapStateBackend`.
    pub state_backend: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Retention {
    /// The last checkpoint outlives a failure.
    pub enabled: bool,
    pub delete_on_cancellation: bool,
}

fn period<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Duration>, D::Error> {
    let millis = i64::deserialize(field)?;
    let is_on = (1..i64::MAX).contains(&millis);
    Ok(is_on.then(|| Duration::from_millis(millis.unsigned_abs())))
}

impl JobDetails {
    pub fn is_batch(&self) -> Option<bool> {
        Some(self.job_type.as_ref()? == "BATCH")
    }
}

impl Snapshot {
    /// `None` if its files are gone, or it was only ever in the JobManager's memory.
    pub fn path(&self) -> Option<&str> {
        let path = self.external_path.as_deref()?;
        (!self.discarded && path != "<checkpoint-not-externally-addressable>").then_some(path)
    }
}

impl Checkpoints {
    /// Whether it takes checkpoints, has a savepoint or was restored. `None` while Flink cannot say.
    pub fn has_state(&self) -> Option<bool> {
        let Some(config) = &self.config else {
            let has_started = !self.job.vertices.is_empty() && self.job.state != "INITIALIZING";
            let is_batch = self.job.is_batch().unwrap_or(has_started);
            return is_batch.then_some(false);
        };
        let counts = &self.statistics.counts;
        Some(config.interval.is_some() || counts.completed > 0 || counts.restored > 0)
    }

    /// The latest that is still there. What it was restored from counts only until it has one of its own.
    pub fn restore_point(&self) -> Option<RestorePoint> {
        let latest = &self.statistics.latest;
        let own = [
            (&latest.completed, SnapshotKind::Checkpoint),
            (&latest.savepoint, SnapshotKind::Savepoint),
        ];
        let has_ended = is_terminal(&self.job.state);
        let points = own.into_iter().filter_map(|(snapshot, kind)| {
            let snapshot = snapshot.as_ref()?;
            // A job that runs on has replaced a discarded checkpoint, though Flink lists it for 3 s more.
            let folder = || {
                Some(checkpoint_in(snapshot.external_path.as_deref().filter(|_| !has_ended)?)?.0)
            };
            let point = RestorePoint {
                kind,
                job_id: Some(self.job.id.clone()),
                time: Some(snapshot.time),
                exact: has_ended || kind == SnapshotKind::Savepoint,
                ..RestorePoint::at(snapshot.path().or_else(folder)?)
            };
            Some((snapshot.id, point))
        });
        if let Some((_, point)) = points.max_by_key(|(id, _)| *id) {
            return Some(point);
        }
        let restored = latest.restored.as_ref();
        let point = RestorePoint::at(restored.filter(|_| latest.completed.is_none())?.path()?);
        let exact = has_ended || point.kind == SnapshotKind::Savepoint;
        Some(RestorePoint { exact, ..point })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn point(state: &str, latest: Value) -> Option<RestorePoint> {
        let job = json!({"jid": "a", "state": state, "start-time": 1, "now": 2});
        let checkpoints = Checkpoints {
            job: serde_json::from_value(job).unwrap(),
            statistics: Statistics {
                latest: serde_json::from_value(latest).unwrap(),
                ..Statistics::default()
            },
            config: None,
        };
        assert_eq!(checkpoints.has_state(), None);
        checkpoints.restore_point()
    }

    #[test]
    fn the_restore_point_is_the_latest_whose_files_are_there() {
        let taken = |id, path, discarded| json!({"id": id, "latest_ack_timestamp": 1, "external_path": path, "discarded": discarded});
        let (kept, gone) = (taken(9, "/chk-9", false), taken(9, "s3://c/a/chk-9", true));
        let in_memory = taken(9, "<checkpoint-not-externally-addressable>", false);
        let saved = taken(5, "/saved", false);
        let restored = json!({"id": 1, "restore_timestamp": 1, "external_path": "/first"});
        for (latest, path) in [
            (
                json!({"completed": kept, "savepoint": saved}),
                Some("/chk-9"),
            ),
            (
                json!({"completed": gone, "savepoint": saved}),
                Some("/saved"),
            ),
            (json!({"completed": in_memory}), None),
            (json!({"restored": restored}), Some("/first")),
            (json!({"completed": gone, "restored": restored}), None),
        ] {
            assert_eq!(point("CANCELED", latest).map(|it| it.path).as_deref(), path);
        }
        let later = point("RUNNING", json!({"completed": gone, "savepoint": saved})).unwrap();
        assert_eq!((&*later.path, later.exact), ("s3://c/a", false));
        assert_eq!(point("RUNNING", json!({"completed": in_memory})), None);
    }
}
