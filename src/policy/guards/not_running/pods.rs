//! The causes that pods show: they cannot start, or they keep dying.

use jiff::SignedDuration;

use super::deaths::{Death, Loop, Manner, loops};
use super::{Candidate, cause};
use crate::policy::core::diagnostic::{Diagnostic, Fix};
use crate::policy::core::facts::Need;
use crate::policy::guards::findings::pod::{Pod, Role, Setback, SetbackKind, digest};
use crate::policy::guards::findings::workload::Phase;
use crate::policy::guards::findings::{Evidence, later};

/// The plainest causes come first, and of those the pod that others depend on.
pub(super) fn cannot_start(evidence: &Evidence<'_>) -> Result<Vec<Candidate>, Need> {
    let live = evidence.pods().iter().filter(|pod| !pod.leaving);
    let mut held = Vec::from_iter(live.filter_map(|pod| Some((pod, pod.setback.as_deref()?))));
    // A pod whose init container keeps dying is pending too.
    held.retain(|(pod, it)| it.kind != SetbackKind::Pending || pod.deaths.is_empty());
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
    let own = events.filter(|it| digest(it["involvedObject"]["uid"].as_str()) == pod.id);
    let messages =
        own.filter_map(|it| Some((it["message"].as_str()?, it["lastTimestamp"].as_str())));
    // The other kind only says that it timed out.
    let best = messages.max_by_key(|(message, time)| (message.starts_with("MountVolume"), *time));
    Ok(best.map(|(message, _)| format!("FailedMount: {}", evidence.quote(message))))
}

fn held_back(evidence: &Evidence<'_>, pod: &Pod, setback: &Setback) -> Result<Candidate, Need> {
    let mount = match setback.kind {
        SetbackKind::Pending => failed_mount(evidence, pod)?,
        _ => None,
    };
    let (workload, role) = (evidence.workload, pod.role as usize);
    let field = workload.progress.sizing[role].field;
    // A cluster autoscaler needs a few minutes to add a node. Large images and init containers take longer.
    let (what, remedy, minutes) = match setback.kind {
        SetbackKind::Image => (
            "been unable to pull its image",
            "Correct the image's name and tag in the spec or its pod template, or add imagePullSecrets",
            None,
        ),
        SetbackKind::Configuration => (
            "been unable to start",
            "Create the Secret, ConfigMap or key that it lacks, or correct the pod template",
            None,
        ),
        SetbackKind::Unschedulable => (
            "fitted no node",
            &*format!(
                "Lower its CPU or memory (see {field}), correct its node selector, tolerations or volumes, or add nodes"
            ),
            Some(5),
        ),
        SetbackKind::Pending if mount.is_some() => (
            "been unable to mount a volume",
            "Create the Secret, ConfigMap or claim that it lacks, or correct the volume",
            Some(2),
        ),
        SetbackKind::Pending => (
            "been pending",
            "Its Events name the cause, often a volume whose Secret or ConfigMap is missing",
            Some(15),
        ),
    };
    let is_peer = |other: &Pod| other.role == pod.role && !other.leaving && other.setback.is_none();
    let others_run =
        workload.progress.phase == Phase::Running && evidence.pods().iter().any(is_peer);
    let what = format!(
        "{} pod {} has {what}",
        workload.profile.roles[role], pod.name
    );
    let found = cause(
        evidence,
        !others_run,
        &what,
        setback.since,
        mount.as_ref().unwrap_or(&setback.message),
    );
    Ok(Candidate {
        found: found.fix(remedy).fix(Fix::run(
            "For more",
            evidence.command("kubectl describe pod", &pod.name),
        )),
        occurrence: digest((pod.role, setback.kind, workload.generation)),
        counts_from: minutes.map(|wait| later(setback.since, SignedDuration::from_mins(wait))),
        ends_at: None,
    })
}

pub(super) fn keep_dying(evidence: &Evidence<'_>) -> Vec<Candidate> {
    let visible = evidence.pods().iter().flat_map(|pod| &pod.deaths);
    let deaths = visible
        .chain(&evidence.history.deaths)
        .chain(evidence.workload.progress.death.as_deref());
    let deaths = deaths.filter(|_| evidence.workload.progress.phase != Phase::EndedInFailure);
    let found = loops(deaths, evidence.now, evidence.stable());
    found
        .into_iter()
        .map(|found| looping(evidence, found))
        .collect()
}

fn looping(
    evidence: &Evidence<'_>,
    Loop {
        latest: death,
        since,
        ends_at,
    }: Loop<'_>,
) -> Candidate {
    let Death {
        pod,
        container,
        manner,
        reason,
        ..
    } = death;
    let detail = match manner {
        _ if pod.is_empty() => String::new(),
        Manner::Evicted => format!("pod {pod} was Evicted: {reason}"),
        _ => format!(
            "container {container} of pod {pod} ended with {}",
            death.ending()
        ),
    };
    let role = evidence.workload.profile.roles[death.role as usize];
    let which = match death.role {
        Role::Leader => "The",
        Role::Worker if role.starts_with('E') => "An",
        Role::Worker => "A",
    };
    let is_down = death.awaits_restart || evidence.now < later(death.at, evidence.stable());
    let found = cause(
        evidence,
        is_down,
        &format!("{which} {role} has kept {manner}"),
        since,
        &detail,
    );
    Candidate {
        found: with_remedy(found, evidence, death),
        occurrence: death.id,
        counts_from: None,
        ends_at,
    }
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
    let lacks_storage =
        death.reason.to_lowercase().contains("ephemeral") || death.reason.contains("EmptyDir");
    match (death.manner, death.exit_code) {
        (Manner::OutOfMemory, _) => {
            let doubt = if &*death.reason == "Error" { "It most likely ran out of memory. " } else { "" };
            let advice = match evidence.workload.profile.main_container {
                Some(main) if main != &*death.container => "Raise this container's memory limit in the podTemplate".into(),
                _ => evidence.workload.progress.sizing[death.role as usize].remedy(),
            };
            let limit = death.memory_limit.as_ref().map(|limit| format!(". The container's limit is {limit}"));
            format!("{doubt}{advice}{}", limit.unwrap_or_default()).into()
        }
        (Manner::Evicted, _) if lacks_storage => "Give it more ephemeral storage in the spec, or move its local data to a volume".into(),
        (Manner::Evicted, _) => "Make it request as much as it uses of what its node ran short of, or move it to nodes with more".into(),
        (_, 126..=128) => "Its command cannot start: check the image, the command and the volume mounts".into(),
        (_, 0 | 137 | 143) if death.has_probe => {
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
