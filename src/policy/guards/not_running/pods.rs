//! The causes that pods show: they cannot start, or they keep dying.

use super::{deaths::*, *};

/// The plainest causes come first, and of those the pod that others depend on.
pub(super) fn cannot_start(evidence: &Evidence) -> Result<Vec<Candidate>, Need> {
    let held = evidence
        .pods()
        .iter()
        .filter_map(|pod| Some((pod, pod.setback.as_deref()?)));
    // A pod whose init container keeps dying is pending too.
    held.filter(|(pod, it)| {
        !pod.leaving && (it.kind != SetbackKind::Pending || pod.deaths.is_empty())
    })
    .sorted_by_key(|(pod, it)| (it.kind, pod.role, it.since, &pod.name))
    .unique_by(|(pod, it)| (it.kind, pod.role))
    .map(|(pod, it)| held_back(evidence, pod, it))
    .collect()
}

/// The kubelet's latest words on a volume, which are not in the pod's status.
fn failed_mount(evidence: &Evidence, pod: &Pod) -> Result<Option<String>, Need> {
    let events = evidence.select(
        "",
        "events",
        format!("reason=FailedMount,involvedObject.name={}", pod.name),
    )?;
    // A driver's name is used again.
    let own = events
        .iter()
        .filter(|it| digest(it.at("involvedObject.uid").as_str()) == pod.id);
    let messages =
        own.filter_map(|it| Some((it.at("message").as_str()?, it.at("lastTimestamp").as_str())));
    // The other kind only says that it timed out.
    let best = messages.max_by_key(|(message, time)| (message.starts_with("MountVolume"), *time));
    Ok(best.map(|(message, _)| format!("FailedMount: {}", evidence.quote(message))))
}

fn held_back(evidence: &Evidence, pod: &Pod, setback: &Setback) -> Result<Candidate, Need> {
    let (role, mut detail) = (pod.role as usize, setback.message.clone());
    let field = evidence.progress.sizing[role].field;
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
        SetbackKind::Pending => match failed_mount(evidence, pod)? {
            Some(mount) => {
                detail = mount;
                (
                    "been unable to mount a volume",
                    "Create the Secret, ConfigMap or claim that it lacks, or correct the volume",
                    Some(2),
                )
            }
            None => (
                "been pending",
                "Its Events name the cause, often a volume whose Secret or ConfigMap is missing",
                Some(15),
            ),
        },
    };
    let others_run = evidence.progress.phase == Phase::Running
        && evidence.live(pod.role).any(|it| it.setback.is_none());
    let what = format!(
        "{} pod {} has {what}",
        evidence.profile.roles[role], pod.name
    );
    let more = Fix::run(
        "For more",
        evidence.command("kubectl describe pod", &pod.name),
    );
    Ok(Candidate {
        found: evidence
            .cause(!others_run, &what, setback.since, &detail)
            .fix(remedy)
            .fix(more),
        occurrence: digest((pod.role, setback.kind, evidence.generation)),
        counts_from: minutes.map(|wait| later(setback.since, SignedDuration::from_mins(wait))),
        ends_at: None,
    })
}

pub(super) fn keep_dying(evidence: &Evidence<'_>) -> impl Iterator<Item = Candidate> {
    let visible = evidence.pods().iter().flat_map(|pod| &pod.deaths);
    let deaths = visible
        .chain(&evidence.history.deaths)
        .chain(evidence.progress.death.as_deref());
    loops(deaths, evidence.now, evidence.stable())
        .into_iter()
        .map(
            |Loop {
                 latest,
                 since,
                 ends_at,
             }| {
                let Death {
                    pod,
                    container,
                    manner,
                    reason,
                    ..
                } = latest;
                let detail = match manner {
                    _ if pod.is_empty() => String::new(),
                    Manner::Evicted => format!("pod {pod} was Evicted: {reason}"),
                    _ => format!(
                        "container {container} of pod {pod} ended with {}",
                        latest.ending()
                    ),
                };
                let role = evidence.profile.roles[latest.role as usize];
                let which = match latest.role {
                    Role::Leader => "The",
                    Role::Worker if role.starts_with('E') => "An",
                    Role::Worker => "A",
                };
                let is_down =
                    latest.awaits_restart || evidence.now < later(latest.at, evidence.stable());
                let found = evidence.cause(
                    is_down,
                    &format!("{which} {role} has kept {manner}"),
                    since,
                    &detail,
                );
                Candidate {
                    found: with_remedy(found, evidence, latest),
                    occurrence: latest.id,
                    counts_from: None,
                    ends_at,
                }
            },
        )
}

/// If the remedy names an `-Xmx`, the diagnostic's `id` is the key or variable that holds it.
pub fn with_remedy(mut found: Diagnostic, evidence: &Evidence, death: &Death) -> Diagnostic {
    let heap = evidence.progress.sizing[death.role as usize]
        .max_heap
        .as_ref();
    found.id = heap
        .filter(|_| death.manner == Manner::OutOfMemory)
        .map(|heap| heap.place);
    found.fix(remedy(evidence, death))
}

pub(super) fn remedy(evidence: &Evidence, death: &Death) -> Fix {
    let lacks_storage =
        death.reason.to_lowercase().contains("ephemeral") || death.reason.contains("EmptyDir");
    let Sizing {
        field,
        otherwise,
        max_heap,
    } = &evidence.progress.sizing[death.role as usize];
    match (death.manner, death.exit_code) {
        (Manner::OutOfMemory, _) => {
            let doubt = if &*death.reason == "Error" { "It most likely ran out of memory. " } else { "" };
            let advice = match (evidence.profile.main_container, max_heap) {
                (Some(main), _) if main != &*death.container => "Raise this container's memory limit in the podTemplate",
                (_, Some(heap)) => &heap.remedy,
                _ => &format!("Raise {field}{otherwise}"),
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
