//! Checks of a FlinkDeployment's own fields, and of the changes that it may not make.

use super::draft::{Draft, Problem, problem, process_field, quoted};
use crate::policy::core::text;
use crate::policy::flink::Version;
use crate::policy::flink::model::memory::Process;
use crate::policy::flink::model::schema::{JobState, UpgradeMode};
use crate::policy::flink::model::{uri, values};

const LOG_FILES: [&str; 2] = ["log4j-console.properties", "logback-console.xml"];
const OLDEST_FLINK: Version = Version(1, 15);
const LONGEST_NAME: usize = 45;
pub const TURN_ON_HA: &str =
    "set high-availability.type: kubernetes and high-availability.storageDir";

/// What is wrong with a cluster's name, and the fix.
pub fn name_fault(name: &str) -> Option<(String, &'static str)> {
    let is_label = text::is_dns_name(name) && !name.contains('.');
    if name.len() > LONGEST_NAME {
        let what = format!(
            "a cluster's name has {LONGEST_NAME} characters at most, and this has {}",
            name.chars().count()
        );
        Some((what, "shorten it"))
    } else if !is_label || !name.starts_with(char::is_lowercase) {
        let fix = "use lower-case letters, digits and dashes, start with a letter, and do not end with a dash";
        Some(("it cannot be a cluster's name".to_owned(), fix))
    } else {
        None
    }
}

pub fn name(draft: &Draft<'_>) -> Option<Problem> {
    // `weir check` meets objects whose `generateName` the API server has yet to fill in.
    let name = Some(draft.written.name).filter(|name| !name.is_empty())?;
    name_fault(name).map(|(what, fix)| problem("metadata.name", what, fix))
}

pub fn has_version(draft: &Draft<'_>) -> Option<Problem> {
    let fix = "name the image's version of Flink, such as v1_20";
    (draft.spec.flink_version.is_none())
        .then(|| problem("spec.flinkVersion", "it is required", fix))
}

pub fn version_is_supported(draft: &Draft<'_>) -> Option<Problem> {
    let version = draft
        .spec
        .flink_version
        .filter(|version| *version < OLDEST_FLINK)?;
    let what = format!("the operator does not run Flink {version}");
    Some(problem(
        "spec.flinkVersion",
        what,
        format!("use Flink {OLDEST_FLINK} or newer"),
    ))
}

pub fn version_after_suspend(draft: &Draft<'_>) -> Option<Problem> {
    let last = draft.written.last_reconciled?;
    let (job, last_job) = (draft.spec.job.as_ref()?, last.job.as_ref()?);
    let is_blocked = job.upgrade_mode != UpgradeMode::Stateless
        && (last_job.state, last_job.upgrade_mode) == (JobState::Suspended, UpgradeMode::LastState)
        && last.flink_version != draft.spec.flink_version;
    let version = last.flink_version.filter(|_| is_blocked)?;
    Some(problem(
        "spec.flinkVersion",
        "it cannot change while the job is suspended with last-state",
        format!("resume the job on Flink {version}, and upgrade it then"),
    ))
}

pub fn image_matches_version(draft: &Draft<'_>) -> Option<Problem> {
    let image = draft.spec.image.as_deref()?.split('@').next()?;
    let tag = image.rsplit('/').next()?.strip_prefix("flink:")?;
    let (tagged, declared) = (Version::parse(tag)?, draft.spec.flink_version?);
    // A private build's tag can be any number.
    let is_flinks = tag.starts_with(char::is_numeric)
        && matches!(tagged, Version(1, 13..=20) | Version(2, 0..=9));
    (is_flinks && tagged != declared).then(|| {
        problem(
            "spec.flinkVersion",
            format!("it says {declared}, but the image's tag says {tagged}"),
            format!(
                "use v{}_{}, or an image of Flink {declared}",
                tagged.0, tagged.1
            ),
        )
    })
}

pub fn pull_policy(draft: &Draft<'_>) -> Option<Problem> {
    let policy = draft.spec.image_pull_policy.as_deref()?;
    let is_valid =
        policy.trim().is_empty() || ["Always", "IfNotPresent", "Never"].contains(&policy);
    (!is_valid).then(|| {
        let what = format!("{} is not a pull policy", quoted("imagePullPolicy", policy));
        problem(
            "spec.imagePullPolicy",
            what,
            "use Always, IfNotPresent or Never, in that letter case",
        )
    })
}

pub fn service_account(draft: &Draft<'_>) -> Option<Problem> {
    // Amazon EMR's operator makes an account for this role.
    let has_role = || draft.written.json.get("executionRoleArn").is_set();
    (draft.spec.service_account.is_none() && !has_role()).then(|| {
        let fix = "name the account for Flink's pods, which the operator's chart calls flink";
        problem("spec.serviceAccount", "it is required", fix)
    })
}

pub fn ingress(draft: &Draft<'_>) -> Option<Problem> {
    let what = match &draft.spec.ingress.as_ref()?.template {
        None => "an ingress needs it",
        Some(template)
            if uri::is_ingress_url(template, draft.written.name, draft.written.namespace) =>
        {
            return None;
        }
        Some(_) => "it does not give a URL, because of its port or its brackets",
    };
    let fix = "use a host and a path, such as flink.example.com/{{namespace}}/{{name}}";
    Some(problem("spec.ingress.template", what, fix))
}

pub fn log_files(draft: &Draft<'_>) -> Vec<Problem> {
    let names = draft.spec.log_configuration.keys();
    let unknown = |name: &String| {
        problem(
            format!("spec.logConfiguration[{}]", text::shorten(name, 200)),
            "the operator takes no file of this name",
            format!("use {}", LOG_FILES.join(" or ")),
        )
    };
    names
        .filter(|name| !LOG_FILES.contains(&name.as_str()))
        .map(unknown)
        .collect()
}

pub fn replicas(draft: &Draft<'_>, process: Process) -> Option<Problem> {
    let replicas = draft
        .process(process)
        .replicas
        .filter(|replicas| *replicas < 1)?;
    let what = format!("a cluster cannot have {replicas} {process}s");
    Some(problem(
        process_field(process, "replicas"),
        what,
        "use 1 or more, or leave it out",
    ))
}

pub fn standby_needs_ha(draft: &Draft<'_>) -> Option<Problem> {
    (draft.spec.job_manager.replicas? > 1 && !draft.config.has_high_availability()).then(|| {
        let what = "a standby JobManager needs high availability";
        problem(
            "spec.jobManager.replicas",
            what,
            format!("use 1, or {TURN_ON_HA}"),
        )
    })
}

pub fn storage(draft: &Draft<'_>, process: Process) -> Option<Problem> {
    let storage = draft
        .process(process)
        .resource
        .ephemeral_storage
        .as_deref()?;
    (!values::is_quantity(storage)).then(|| {
        problem(
            process_field(process, "resource.ephemeralStorage"),
            format!(
                "{} is not a Kubernetes quantity",
                quoted("ephemeralStorage", storage)
            ),
            "use a form such as 500Mi or 2Gi, in that letter case",
        )
    })
}

pub fn cpu(draft: &Draft<'_>, process: Process) -> Option<Problem> {
    let cpu = draft
        .process(process)
        .resource
        .cpu
        .filter(|cpu| *cpu < 0.0)?;
    let what = format!("no pod can have {cpu} CPUs");
    Some(problem(
        process_field(process, "resource.cpu"),
        what,
        "use a number above 0",
    ))
}

const RECREATE: &str = "undo that, or create a new FlinkDeployment";

pub fn keeps_its_kind(draft: &Draft<'_>) -> Option<Problem> {
    let what = match (&draft.written.last_reconciled?.job, &draft.spec.job) {
        (None, Some(_)) => "a deployed session cluster cannot gain a job",
        (Some(_), None) => "a deployed application cannot lose its job",
        _ => return None,
    };
    Some(problem("spec.job", what, RECREATE))
}

pub fn keeps_its_mode(draft: &Draft<'_>) -> Option<Problem> {
    let (from, to) = (draft.written.last_reconciled?.mode, draft.spec.mode);
    let what = || format!("a deployed cluster cannot change from {from} to {to}");
    (from != to).then(|| problem("spec.mode", what(), RECREATE))
}
