//! A job's restore points, and which of them to go back to.

use std::{
    cmp::{Ordering, Reverse},
    sync::Arc,
};

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::Traces;
use crate::audit::Entry;
use crate::cluster::events::RESTORE_POINT;
use crate::policy::core::{Effect, Json, RestorePoint, SnapshotKind, checkpoint_in};
use crate::policy::flink::{
    Checkpoints, Resource, UpgradeMode,
    state::{self, edit::Workload},
};
use crate::policy::guards::not_running::age;
use crate::render::Page;

/// Losses this close together are one incident, in which only the first lost the job's real state.
const INCIDENT: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    #[strum(to_string = "its JobManager")]
    JobManager,
    #[strum(to_string = "its status")]
    Status,
    #[strum(to_string = "its spec and job id")]
    Spec,
    #[strum(to_string = "a FlinkStateSnapshot")]
    Snapshot,
    #[strum(to_string = "weir's history")]
    History,
    #[strum(to_string = "an Event, which others can write too")]
    Event,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Point {
    #[serde(flatten)]
    pub at: RestorePoint,
    pub source: Source,
    /// The write that lost or risked this state, and its time.
    pub before: Option<String>,
    pub lost_at: Option<Timestamp>,
}

pub struct Ranking {
    /// The one to go back to, and then the others, newest first.
    pub points: Vec<Point>,
    /// Why the first may be the wrong one.
    pub doubt: Option<&'static str>,
}

impl Point {
    fn new(at: RestorePoint, source: Source) -> Self {
        Self {
            at,
            source,
            before: None,
            lost_at: None,
        }
    }

    pub fn write(&self, page: &mut Page, now: Timestamp) {
        let ago = |time| format!("{} ago", age(now.duration_since(time)));
        let what = match (self.at.exact, checkpoint_in(&self.at.path)) {
            (true, _) => format!("A {}", self.at.kind),
            (false, Some(_)) => "This checkpoint or a later chk-* in its folder".into(),
            (false, None) => "The highest chk-* in this folder".into(),
        };
        let taken = self.at.time.map_or("of unknown age".into(), |time| {
            format!("taken {}", ago(time))
        });
        let before = self
            .before
            .as_ref()
            .zip(self.lost_at)
            .map(|(write, time)| format!(" It is from before {write}, {}.", ago(time)));
        page.unbroken(2, &self.at.path);
        page.write(
            4,
            &format!(
                "{what}, {taken}, known from {}.{}",
                self.source,
                before.unwrap_or_default()
            ),
        );
    }
}

/// How a checkpoint compares with a point in the same folder.
pub fn order(path: &str, point: &RestorePoint) -> Option<Ordering> {
    let (folder, number) = checkpoint_in(&point.path).unwrap_or((&point.path, 0));
    checkpoint_in(path)
        .filter(|it| it.0 == folder)
        .map(|it| it.1.cmp(&number))
}

fn is_savepoint_of_run(path: &str, point: &RestorePoint) -> bool {
    point
        .job_id
        .iter()
        .any(|id| path.contains(&format!("/savepoint-{id:.6}-")))
}

/// Whether a start from `path` takes up the state of the run that left `point`.
fn leads_to(point: &RestorePoint, path: &str) -> bool {
    point.is_at(path)
        || order(path, point).is_some_and(Ordering::is_ge)
        || is_savepoint_of_run(path, point)
}

/// The points in weir's records, oldest first, and the path that the job was given after the last. The records know
/// that even when it has been taken out of the manifest.
fn in_history(traces: &Traces) -> (Vec<Point>, Option<String>) {
    let (mut losses, mut start) = (Vec::new(), None);
    for record in &traces.records.entries {
        // A create is on record only if it does not take up the deleted job's state.
        start.take_if(|_| record.operation == "CREATE" && record.rule == state::RULE_ID);
        let Some(mut at) = point_of(record) else {
            continue;
        };
        at.initial_path = start.or(at.initial_path);
        let is_delete = record.operation == "DELETE";
        let is_redeploy = record.effect == Some(Effect::RestartFromNamedSavepoint.to_string());
        let given = record
            .differences()
            .into_iter()
            .find(|it| is_redeploy && it.field.ends_with("initialSavepointPath"));
        start = is_delete
            .then(|| at.path.clone())
            .or_else(|| serde_json::from_str(&given?.sent?).ok());
        let before = format!(
            "{} by {}",
            if is_delete { "a delete" } else { "an edit" },
            record.short_user()
        );
        losses.push(Point {
            at,
            source: Source::History,
            before: Some(before),
            lost_at: Some(record.time),
        });
    }
    (losses, start)
}

pub fn point_of(record: &Entry) -> Option<RestorePoint> {
    serde_json::from_value(record.restore_point.clone()?).ok()
}

pub fn rank(traces: &Traces, job: Option<&Workload>, now: Timestamp) -> Ranking {
    let (mut losses, start) = in_history(traces);
    let events = traces
        .events
        .iter()
        .filter_map(in_event)
        .sorted_by_key(|it| it.lost_at)
        .collect_vec();
    let snapshots = traces
        .snapshots
        .iter()
        .filter_map(|it| in_snapshot(it, traces))
        .collect_vec();
    let present = job.and_then(of_present_run);
    let all = [
        losses.iter().rev().cloned().collect(),
        Vec::from_iter(present.clone()),
        snapshots.clone(),
        in_status(&traces.object),
        events.clone(),
    ];
    // Where weir's own records can be read, an Event that they do not bear out is forged.
    if losses.is_empty()
        && (!traces.records.unread.is_empty() || traces.records.reaches_back_to.is_none())
    {
        losses = events;
    }

    let runs = job.is_some_and(|job| job.job_state == "RUNNING" && job.deleted_at.is_none());
    let last_loss = losses.last().and_then(|it| it.lost_at);
    // For a job that is down with state of its own, that is the incident.
    let incident = last_loss
        .filter(|_| runs || present.is_none())
        .unwrap_or(now);
    let starts = job
        .map(|job| starts(job, present.as_ref(), start))
        .unwrap_or_default();
    let lost = unmended(&losses, &starts).iter().find(|it| {
        it.lost_at
            .is_some_and(|at| incident.duration_since(at) < INCIDENT)
    });
    let (first, doubt) = match (lost, present) {
        (Some(lost), _) => {
            let is_only_run = job.is_none() && lost.lost_at == last_loss;

            // The run went on until it was stopped, perhaps with a savepoint.
            let later = snapshots.iter().filter(|it| {
                it.at.exact
                    && it.at.time >= lost.at.time.or(lost.lost_at)
                    && (is_only_run || is_savepoint_of_run(&it.at.path, &lost.at))
            });
            let first = later
                .max_by_key(|it| it.at.time)
                .map_or(lost.clone(), |it| Point {
                    at: it.at.clone(),
                    source: it.source,
                    ..lost.clone()
                });
            let doubt = match lost.source {
                Source::Event => {
                    Some("Only an Event names this point, so check that the path is this job's")
                }
                _ if runs && now.duration_since(incident) > INCIDENT => Some(
                    "The job has run for more than a day since, so check that this is the state you want",
                ),
                _ => None,
            };
            (Some(first), doubt)
        }
        (None, Some(present)) => (
            Some(present),
            runs.then_some(
                "The job runs and weir knows of no loss, so a restore would only take it back",
            ),
        ),
        (None, None) => (
            None,
            Some("weir cannot tell where its last run ended, so this may be an older run's"),
        ),
    };

    let newest_first = all.into_iter().flatten().sorted_by_key(|it| {
        let is_present =
            it.at.job_id.is_some() && it.at.job_id == job.and_then(|job| job.job_id.clone());
        (
            it.source == Source::Event,
            Reverse(it.at.time.or(it.lost_at).or(is_present.then_some(now))),
        )
    });
    let points = first
        .into_iter()
        .chain(newest_first)
        .unique_by(|it| it.at.path.trim_end_matches('/').to_owned());
    Ranking {
        points: points.collect(),
        doubt,
    }
}

/// The losses since the job last took up the state of one. `starts` are the paths that its present run goes on from.
fn unmended<'a>(losses: &'a [Point], starts: &[String]) -> &'a [Point] {
    // Whether the run after these losses began from one of them. A path that stayed in the manifest began no new run.
    let mends = |before: &[Point], path: &String| match before.last() {
        Some(last) if last.at.initial_path.as_ref() == Some(path) => leads_to(&last.at, path),
        _ => before.iter().any(|lost| leads_to(&lost.at, path)),
    };
    if starts.iter().any(|path| mends(losses, path)) {
        return &[];
    }
    let was_restored = |&run: &usize| {
        let RestorePoint {
            job_id,
            initial_path,
            ..
        } = &losses[run].at;
        job_id.is_some() && initial_path.iter().any(|path| mends(&losses[..run], path))
    };
    &losses[(0..losses.len()).rfind(was_restored).unwrap_or(0)..]
}

/// None for a run that has not got going, since its restore may have failed.
fn starts(job: &Workload, present: Option<&Point>, given: Option<String>) -> Vec<String> {
    let own = present.filter(|it| it.at.job_id.is_some() && it.source != Source::Spec);
    if own.is_none() && job.job_state != "RUNNING" {
        return Vec::new();
    }
    let restored = job
        .checkpoints
        .iter()
        .filter_map(|it| it.statistics.latest.restored.as_ref()?.path());
    let deployed = job
        .deployed()
        .job
        .iter()
        .filter(|it| it.upgrade_mode != UpgradeMode::Stateless);
    let initial = deployed.filter_map(|it| it.initial_savepoint_path.as_deref());
    let began_empty = job
        .checkpoints
        .iter()
        .any(|it| it.statistics.counts.restored == 0);
    let paths = restored
        .chain(initial)
        .chain(given.as_deref().filter(|_| !began_empty))
        .chain(own.map(|it| &*it.at.path));
    paths
        .map(|path| RestorePoint::at(path.trim()).path)
        .collect()
}

fn of_present_run(job: &Workload) -> Option<Point> {
    // A job that its cluster has forgotten still has its files.
    let resource = Arc::new(Resource {
        is_forgotten: false,
        ..Resource::clone(job)
    });
    let at = Workload {
        resource,
        cluster: job.cluster.clone(),
        checkpoints: job.checkpoints.clone(),
        ..*job
    }
    .restore_point()?;
    let source = match job
        .checkpoints
        .as_ref()
        .and_then(Checkpoints::restore_point)
    {
        Some(answer) if answer.path == at.path => Source::JobManager,
        _ if job.recorded_path.iter().any(|path| at.is_at(path)) => Source::Status,
        _ => Source::Spec,
    };
    Some(Point::new(at, source))
}

/// These may be of any run.
fn in_status(object: &Json) -> Vec<Point> {
    let status = object.at("status.jobStatus");
    let entries = status
        .at("savepointInfo.savepointHistory")
        .items()
        .chain([status.at("savepointInfo.lastSavepoint")]);
    let dated = entries.map(|it| (it.get("location"), it.get("timeStamp").as_i64()));
    let points = dated
        .chain([(status.get("upgradeSavepointPath"), None)])
        .filter_map(|(path, millis)| {
            let at = RestorePoint::at(path.as_str().filter(|path| path.contains('/'))?);
            let time = millis.and_then(|it| Timestamp::from_millisecond(it).ok());
            Some(Point::new(RestorePoint { time, ..at }, Source::Status))
        });
    points.collect()
}

fn in_snapshot(snapshot: &Json, job: &Traces) -> Option<Point> {
    let (of, status) = (snapshot.at("spec.jobReference"), snapshot.at("status"));
    if of.text("name") != job.subject.name
        || of.get("kind") != job.kind.name
        || status.get("state") != "COMPLETED"
    {
        return None;
    }
    let at = RestorePoint::at(status.get("path").as_str()?);
    let time = ["status.resultTimestamp", "metadata.creationTimestamp"]
        .iter()
        .find_map(|path| snapshot.at(path).as_time());
    let exact = at.kind == SnapshotKind::Savepoint;
    Some(Point::new(
        RestorePoint { time, exact, ..at },
        Source::Snapshot,
    ))
}

fn in_event(event: &Json) -> Option<Point> {
    let at = serde_json::from_str(event.node().annotation(RESTORE_POINT).as_str()?).ok()?;
    Some(Point {
        before: Some("a write".into()),
        lost_at: event.at("lastTimestamp").as_time(),
        ..Point::new(at, Source::Event)
    })
}
