//! Checks of a FlinkDeployment's own fields, and of the changes that it may not make.

use super::draft::{Draft, problem, process_field, quoted};
use super::table::*;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::text;
use crate::policy::flink::Version;
use crate::policy::flink::model::memory::Process;
use crate::policy::flink::model::spec::{JobState, UpgradeMode};
use crate::policy::flink::model::{uri, values};

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("name", CLUSTER, Once(name), "The name is a DNS label of at most 45 characters that starts with a letter"),
    Validation.check("flink-version", CLUSTER, Once(has_version), "`flinkVersion` is set"),
    Validation.check("flink-supported", CLUSTER, Once(version_is_supported), "`flinkVersion` is `v1_15` or newer").since(9),
    Validation.check("version-after-suspend", CLUSTER, Once(version_after_suspend), "`flinkVersion` stays while a stateful job is suspended with `last-state`"),
    Validation.check("service-account", CLUSTER, Once(service_account), "`serviceAccount` is set"),
    Validation.check("ingress", CLUSTER, Once(ingress), "An `ingress` has a `template` that gives a URL"),
    Validation.check("log-files", CLUSTER, Many(log_files), "`logConfiguration` has only `log4j-console.properties` and `logback-console.xml`"),
    Validation.check("replicas", CLUSTER, EachProcess(replicas), "`replicas` is 1 or more"),
    Validation.check("standby-ha", CLUSTER, Once(standby_needs_ha), "More than one JobManager has high availability"),
    Validation.check("ephemeral-storage", CLUSTER, EachProcess(storage), "`ephemeralStorage` is a Kubernetes quantity"),
    Validation.check("job-switch", CLUSTER, Once(keeps_its_kind), "A deployed cluster does not gain or lose its `job`"),
    Validation.check("mode-switch", CLUSTER, Once(keeps_its_mode), "A deployed cluster keeps its `mode`"),
    Deployment.check("pull-policy", CLUSTER, Once(pull_policy), "`imagePullPolicy` is `Always`, `IfNotPresent` or `Never`"),
    Later.check("cpu", CLUSTER, EachProcess(cpu), "`cpu` is not negative"),
    Later.check("image-version", CLUSTER, Once(image_matches_version), "The tag of an image named `flink` agrees with `flinkVersion`"),
    Later.check("old-flink", CLUSTER, Once(version_is_supported), "`flinkVersion` is `v1_15` or newer").until(8),
];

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

fn name(draft: &Draft<'_>) -> Option<Diagnostic> {
    // `weir check` meets objects whose `generateName` the API server has yet to fill in.
    let name = Some(draft.written.name).filter(|name| !name.is_empty())?;
    name_fault(name).map(|(what, fix)| problem("metadata.name", what, fix))
}

fn has_version(draft: &Draft<'_>) -> Option<Diagnostic> {
    let fix = "name the image's version of Flink, such as v1_20";
    (draft.spec.flink_version.is_none())
        .then(|| problem("spec.flinkVersion", "it is required", fix))
}

fn version_is_supported(draft: &Draft<'_>) -> Option<Diagnostic> {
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

fn version_after_suspend(draft: &Draft<'_>) -> Option<Diagnostic> {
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

fn image_matches_version(draft: &Draft<'_>) -> Option<Diagnostic> {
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

fn pull_policy(draft: &Draft<'_>) -> Option<Diagnostic> {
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

fn service_account(draft: &Draft<'_>) -> Option<Diagnostic> {
    // Amazon EMR's operator makes an account for this role.
    let has_role = || draft.written.json.get("executionRoleArn").is_set();
    (draft.spec.service_account.is_none() && !has_role()).then(|| {
        let fix = "name the account for Flink's pods, which the operator's chart calls flink";
        problem("spec.serviceAccount", "it is required", fix)
    })
}

fn ingress(draft: &Draft<'_>) -> Option<Diagnostic> {
    let ingress = Some(draft.written.json.get("ingress")).filter(|it| it.is_set())?;
    let what = match &ingress.get("template").as_str() {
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

fn log_files(draft: &Draft<'_>) -> Vec<Diagnostic> {
    let files = draft.written.json.get("logConfiguration").members();
    let unknown = |name: &str| {
        problem(
            format!("spec.logConfiguration[{}]", text::shorten(name, 200)),
            "the operator takes no file of this name",
            format!("use {}", LOG_FILES.join(" or ")),
        )
    };
    files
        .keys()
        .map(|name| &**name)
        .filter(|name| !LOG_FILES.contains(name))
        .map(unknown)
        .collect()
}

fn replicas(draft: &Draft<'_>, process: Process) -> Option<Diagnostic> {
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

fn standby_needs_ha(draft: &Draft<'_>) -> Option<Diagnostic> {
    (draft.spec.job_manager.replicas? > 1 && !draft.config.has_high_availability()).then(|| {
        let what = "a standby JobManager needs high availability";
        problem(
            "spec.jobManager.replicas",
            what,
            format!("use 1, or {TURN_ON_HA}"),
        )
    })
}

fn storage(draft: &Draft<'_>, process: Process) -> Option<Diagnostic> {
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

fn cpu(draft: &Draft<'_>, process: Process) -> Option<Diagnostic> {
    let cpu = draft
        .process(process)
        .resource
        .cpu
        .filter(|cpu| *cpu < 0.0 && !draft.resources(process).is_set())?;
    let what = format!("no pod can have {cpu} CPUs");
    Some(problem(
        process_field(process, "resource.cpu"),
        what,
        "use a number above 0",
    ))
}

const RECREATE: &str = "undo that, or create a new FlinkDeployment";

fn keeps_its_kind(draft: &Draft<'_>) -> Option<Diagnostic> {
    let what = match (&draft.written.last_reconciled?.job, &draft.spec.job) {
        (None, Some(_)) => "a deployed session cluster cannot gain a job",
        (Some(_), None) => "a deployed application cannot lose its job",
        _ => return None,
    };
    Some(problem("spec.job", what, RECREATE))
}

fn keeps_its_mode(draft: &Draft<'_>) -> Option<Diagnostic> {
    let (from, to) = (draft.written.last_reconciled?.mode, draft.spec.mode);
    let what = || format!("a deployed cluster cannot change from {from} to {to}");
    (from != to).then(|| problem("spec.mode", what(), RECREATE))
}
