//! The causes that pods show: they cannot start, or they keep dying.

use jiff::{SignedDuration, Timestamp};

use super::cause::{Cause, Evidence};
use crate::policy::core::free_text::scrub;
use crate::policy::findings::check::Severity;
use crate::policy::findings::deaths::{Death, Loop, Manner, loops};
use crate::policy::findings::memory;
use crate::policy::findings::pod::{Pod, Role, Setback, SetbackKind, digest};
use crate::policy::findings::progress::Phase;

/// A cluster autoscaler needs a few minutes to add a node.
const WAIT_FOR_NODE: SignedDuration = SignedDuration::from_mins(5);
/// Large images and init containers take their time.
const WAIT_FOR_START: SignedDuration = SignedDuration::from_mins(15);
/// In the words of every loop, and of no other cause.
pub const KEEPS: &str = " has kept ";

/// The plainest causes come first, and of those the pod that others depend on.
pub fn cannot_start(evidence: &Evidence<'_>) -> Vec<Cause> {
    let live = evidence.pods.iter().filter(|pod| !pod.leaving);
    let mut held = Vec::from_iter(live.filter_map(|pod| Some((pod, pod.setback.as_deref()?))));
    // A pod whose init container keeps dying is pending too.
    held.retain(|(pod, it)| it.kind != SetbackKind::Pending || Death::all_of(pod).is_empty());
    held.sort_by_key(|(pod, setback)| (setback.kind, pod.role, setback.since, &pod.name));
    held.dedup_by_key(|(pod, setback)| (setback.kind, pod.role));
    held.into_iter()
        .map(|(pod, setback)| held_back(evidence, pod, setback))
        .collect()
}

fn held_back(evidence: &Evidence<'_>, pod: &Pod, setback: &Setback) -> Cause {
    let describe = evidence.kubectl("describe pod", &pod.name);
    let (image, size) = match pod.role {
        Role::JobManager => ("spec.image", "spec.jobManager.resource".to_owned()),
        Role::TaskManager => ("spec.image", "spec.taskManager.resource".to_owned()),
        role => (
            "the spec",
            format!("the {}'s cores and memory", role.to_string().to_lowercase()),
        ),
    };
    let (what, remedy, wait) = match setback.kind {
        SetbackKind::Image => (
            "has been unable to pull its image",
            format!(
                "Correct the image's name and tag in {image} or the pod template, or add imagePullSecrets. See {describe}"
            ),
            None,
        ),
        SetbackKind::Configuration => (
            "has been unable to start",
            format!(
                "Create the Secret, ConfigMap or key that it lacks, or correct the pod template. See {describe}"
            ),
            None,
        ),
        SetbackKind::Unschedulable => (
            "has fitted no node",
            format!(
                "Lower {size}, correct its node selector, tolerations or volumes, or add nodes. See {describe}"
            ),
            Some(WAIT_FOR_NODE),
        ),
        SetbackKind::Pending | SetbackKind::Evicted => (
            "has been pending",
            format!(
                "Its Events name the cause, often a volume whose Secret or ConfigMap is missing: {describe}"
            ),
            Some(WAIT_FOR_START),
        ),
    };
    let is_peer = |other: &Pod| other.role == pod.role && !other.leaving && other.setback.is_none();
    let others_run = evidence.progress.phase == Phase::Running && evidence.pods.iter().any(is_peer);
    Cause {
        severity: if others_run {
            Severity::Warning
        } else {
            Severity::Error
        },
        what: format!("{} pod {} {what}", pod.role, pod.name),
        since: setback.since,
        detail: setback.message.clone(),
        remedy,
        id: digest((pod.role, setback.kind)),
        counts_from: wait.and_then(|wait| setback.since.checked_add(wait).ok()),
        ends_at: None,
    }
}

pub fn keep_dying(evidence: &Evidence<'_>, now: Timestamp) -> Vec<Cause> {
    let (progress, history) = (evidence.progress, evidence.history);
    let visible = Vec::from_iter(evidence.pods.iter().flat_map(Death::all_of));
    // An edit may have been the cure.
    let epoch = history
        .changes
        .spec_changed_at
        .unwrap_or(progress.created_at);
    let remembered = history
        .deaths
        .iter()
        .filter(|death| death.at.as_second() >= epoch.as_second() - 1);
    let deaths = visible
        .iter()
        .chain(remembered)
        .chain(progress.driver_death.as_deref());
    let found = loops(deaths.collect(), now, evidence.stable);
    found
        .iter()
        .map(|found| looping(evidence, found, now))
        .collect()
}

fn looping(evidence: &Evidence<'_>, found: &Loop<'_>, now: Timestamp) -> Cause {
    let death = found.latest;
    let (reason, code) = (scrub(&death.exit.reason), death.exit.exit_code);
    let exit = format!(
        "container {} of pod {} ended with {reason}, exit code {code}",
        death.container, death.pod
    );
    let (what, detail) = match death.manner {
        Manner::Evicted if death.pod.is_empty() => ("being evicted", String::new()),
        Manner::Evicted => (
            "being evicted",
            format!("pod {} was Evicted: {}", death.pod, death.message),
        ),
        Manner::OutOfMemory if death.pod.is_empty() => {
            ("running out of memory", "OOMKilled".into())
        }
        Manner::OutOfMemory => ("running out of memory", exit),
        Manner::Crashed => ("crashing", exit),
    };
    let is_down = death.awaits_restart || now.duration_since(death.at) < evidence.stable;
    let which = match death.role {
        Role::JobManager | Role::Driver | Role::Master => "The",
        Role::Executor => "An",
        Role::TaskManager | Role::Worker => "A",
    };
    Cause {
        severity: if is_down {
            Severity::Error
        } else {
            Severity::Warning
        },
        what: format!("{which} {}{KEEPS}{what}", death.role),
        since: found.since,
        detail,
        remedy: remedy(evidence, death),
        id: death.id,
        counts_from: None,
        ends_at: found.ends_at,
    }
}

pub fn remedy(evidence: &Evidence<'_>, death: &Death) -> String {
    match death.manner {
        Manner::OutOfMemory => memory::remedy(death.role, &death.container, &death.exit, &evidence.progress.sizing),
        Manner::Evicted if death.message.to_lowercase().contains("ephemeral") || death.message.contains("EmptyDir") => {
            "Give it more ephemeral storage in the spec, or move its local data to a volume.".into()
        }
        Manner::Evicted => "Make it request as much as it uses of what its node ran short of, or move it to nodes with more.".into(),
        Manner::Crashed if matches!(death.exit.exit_code, 126..=128) => {
            "Its command cannot start: check the image, the command and the volume mounts.".into()
        }
        Manner::Crashed => {
            let logs = evidence.kubectl("logs", &death.pod);
            let previous = if death.times > 1 { " --previous" } else { "" };
            format!("The cause should be at the end of its log: {logs} -c {}{previous}", death.container)
        }
    }
}
