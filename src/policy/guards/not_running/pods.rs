//! The causes that pods show: they cannot start, or they keep dying.

use jiff::{SignedDuration, Timestamp};

use super::deaths::{Death, Loop, Manner, loops};
use super::{Candidate, cause};
use crate::policy::core::diagnostic::{Diagnostic, Fix};
use crate::policy::core::facts::Need;
use crate::policy::core::free_text::root_cause;
use crate::policy::core::text::shorten;
use crate::policy::guards::findings::pod::{Exit, Pod, Role, Setback, SetbackKind, digest};
use crate::policy::guards::findings::workload::Phase;
use crate::policy::guards::findings::{Evidence, later};

/// The plainest causes come first, and of those the pod that others depend on.
pub(super) fn cannot_start(evidence: &Evidence<'_>) -> Result<Vec<Candidate>, Need> {
    let live = evidence.pods().iter().filter(|pod| !pod.leaving);
    let mut held = Vec::from_iter(live.filter_map(|pod| Some((pod, pod.setback.as_deref()?))));
    // A pod whose init container keeps dying is pending too.
    held.retain(|(pod, it)| it.kind != SetbackKind::Pending || Death::all_of(pod).is_empty());
    held.sort_by_key(|(pod, setback)| (setback.kind, pod.role, setback.since, &pod.name));
    held.dedup_by_key(|(pod, setback)| (setback.kind, pod.role));
    held.into_iter()
        .map(|(pod, setback)| held_back(evidence, pod, setback))
        .collect()
}

/// The kubelet's latest words on a volume, which are not in the pod's status. Only a command asks for them.
fn failed_mount(evidence: &Evidence<'_>, pod: &Pod) -> Result<Option<String>, Need> {
    let selector = format!("reason=FailedMount,involvedObject.name={}", pod.name);
    let events = evidence.select("", "events", selector)?.iter();
    // A driver's name is used again.
    let own = events.filter(|it| {
        it["involvedObject"]["uid"]
            .as_str()
            .is_none_or(|uid| digest(Some(uid)) == pod.id)
    });
    let messages =
        own.filter_map(|it| Some((it["message"].as_str()?, it["lastTimestamp"].as_str())));
    // The other kind only says that it timed out.
    let best = messages.max_by_key(|(message, time)| (message.starts_with("MountVolume"), *time));
    Ok(best.map(|(message, _)| {
        format!(
            "FailedMount: {}",
            root_cause(message, evidence.whole().get("spec").0)
        )
    }))
}

fn held_back(evidence: &Evidence<'_>, pod: &Pod, setback: &Setback) -> Result<Candidate, Need> {
    let mount = match setback.kind {
        SetbackKind::Pending => failed_mount(evidence, pod)?,
        _ => None,
    };
    let (workload, role) = (evidence.workload, pod.role as usize);
    // A cluster autoscaler needs a few minutes to add a node. Large images and init containers take longer.
    let (what, remedy, minutes) = match setback.kind {
        SetbackKind::Image => (
            "has been unable to pull its image",
            "Correct the image's name and tag in the spec or its pod template, or add imagePullSecrets".into(),
            None,
        ),
        SetbackKind::Configuration => (
            "has been unable to start",
            "Create the Secret, ConfigMap or key that it lacks, or correct the pod template".into(),
            None,
        ),
        SetbackKind::Unschedulable => (
            "has fitted no node",
            format!(
                "Lower its CPU or memory (see {}), correct its node selector, tolerations or volumes, or add nodes",
                workload.progress.sizing[role].field
            ),
            Some(5),
        ),
        SetbackKind::Pending if mount.is_some() => (
"has been unable to mount a volume",
"Create the Secret, ConfigMap or claim that it lacks, or correct the volume".into(),
Some(2),
),
SetbackKind::Pending | SetbackKind::Evicted => (
            "has been pending",
            "Its Events name the cause, often a volume whose Secret or ConfigMap is missing".into(),
            Some(15),
        ),
    };
    let is_peer = |other: &Pod| other.role == pod.role && !other.leaving && other.setback.is_none();
    let others_run =
        workload.progress.phase == Phase::Running && evidence.pods().iter().any(is_peer);
    let what = format!("{} pod {} {what}", workload.profile.roles[role], pod.name);
    Ok(Candidate {
        found: cause(
            evidence,
            !others_run,
            &what,
            setback.since,
            mount.as_ref().unwrap_or(&setback.message),
        )
        .fix(remedy)
        .fix(Fix::run(
            "For more",
            evidence.command("kubectl describe pod", &pod.name),
        )),
        occurrence: digest((pod.role, setback.kind, workload.generation)),
        counts_from: minutes.map_or(Timestamp::MIN, |wait| {
            later(setback.since, SignedDuration::from_mins(wait))
        }),
        ends_at: None,
    })
}

pub(super) fn keep_dying(evidence: &Evidence<'_>) -> Vec<Candidate> {
    let progress = &evidence.workload.progress;
    let visible = Vec::from_iter(evidence.pods().iter().flat_map(Death::all_of));
    let deaths = visible
        .iter()
        .chain(&evidence.history.deaths)
        .chain(progress.death.as_deref());
    let deaths = deaths.filter(|_| progress.phase != Phase::EndedInFailure);
    let found = loops(
        deaths.collect(),
        evidence.now,
        evidence.config.reconciler.stable(),
    );
    Vec::from_iter(found.iter().map(|found| looping(evidence, found)))
}

fn looping(evidence: &Evidence<'_>, found: &Loop<'_>) -> Candidate {
    let death = found.latest;
    let manner = match death.manner {
        Manner::Evicted => "being evicted",
        Manner::OutOfMemory => "running out of memory",
        Manner::Crashed => "crashing",
    };
    let detail = match death.manner {
        _ if death.pod.is_empty() => String::new(),
        Manner::Evicted => format!("pod {} was Evicted: {}", death.pod, death.message),
        _ => format!(
            "container {} of pod {} ended with {}",
            death.container,
            death.pod,
            ending(&death.exit)
        ),
    };
    let role = evidence.workload.profile.roles[death.role as usize];
    let which = match death.role {
        Role::Leader => "The",
        Role::Worker if role.starts_with('E') => "An",
        Role::Worker => "A",
    };
    let is_down =
        death.awaits_restart || evidence.now < later(death.at, evidence.config.reconciler.stable());
    let what = format!("{which} {role} has kept {manner}");
    Candidate {
        found: with_remedy(
            cause(evidence, is_down, &what, found.since, &detail),
            evidence,
            death,
        ),
        occurrence: death.id,
        counts_from: Timestamp::MIN,
        ends_at: found.ends_at,
    }
}

/// `OOMKilled, exit code 137`.
pub fn ending(exit: &Exit) -> String {
    let reason = if exit.reason.is_empty() {
        "Error"
    } else {
        &exit.reason
    };
    format!("{}, exit code {}", shorten(reason, 64), exit.exit_code)
}

/// If the remedy names an `-Xmx`, the diagnostic's `id` is the key or variable that holds it.
pub fn with_remedy(found: Diagnostic, evidence: &Evidence<'_>, death: &Death) -> Diagnostic {
    let heap = evidence.workload.progress.sizing[death.role as usize]
        .max_heap
        .as_ref();
    let id = heap
        .filter(|_| death.manner == Manner::OutOfMemory)
        .map(|heap| heap.place);
    Diagnostic { id, ..found }.fix(remedy(evidence, death))
}

pub(super) fn remedy(evidence: &Evidence<'_>, death: &Death) -> Fix {
    let memory = || evidence.workload.progress.sizing[death.role as usize].remedy(death);
    let lacks_storage =
        death.message.to_lowercase().contains("ephemeral") || death.message.contains("EmptyDir");
    match (death.manner, death.exit.exit_code) {
        (Manner::OutOfMemory, _) if death.exit.reason == "Error" => format!("It most likely ran out of memory. {}", memory()).into(),
        (Manner::OutOfMemory, _) => memory().into(),
        (Manner::Evicted, _) if lacks_storage => "Give it more ephemeral storage in the spec, or move its local data to a volume".into(),
        (Manner::Evicted, _) => "Make it request as much as it uses of what its node ran short of, or move it to nodes with more".into(),
        (_, 126..=128) => "Its command cannot start: check the image, the command and the volume mounts".into(),
        (_, 0 | 137 | 143) if death.exit.has_probe => {
            "It is killed from outside, most often by a failing startup or liveness probe: see the pod's Events".into()
        }
        // An annotation must not name a pod.
        _ if evidence.object.is_none() && death.role == Role::Leader => {
            Fix::run("The cause should be at the end of its last log. For the pod's name", evidence.on_it("weir explain"))
        }
        _ => {
            let logs = evidence.command("kubectl logs", &death.pod).then("-c").arg(&death.container);
            Fix::run("The cause should be at the end of its log", if death.times > 1 { logs.then("--previous") } else { logs })
        }
    }
}
