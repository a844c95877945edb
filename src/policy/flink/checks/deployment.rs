//! Checks of a FlinkDeployment's own fields, and of the changes that it may not make.

use super::*;

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("name", "The name is a DNS label of at most 45 characters that starts with a letter", Once(|draft| {
        // `weir check` meets objects whose `generateName` the API server has yet to fill in.
        cluster_name("metadata.name", &draft.sent.name).filter(|_| !draft.sent.name.is_empty())
    })),
    Validation.check("flink-version", "`flinkVersion` is set", Once(|draft| {
        let fix = "name the image's version of Flink, such as v1_20";
        draft.spec.flink_version.is_none().then(|| problem(VERSION, "it is required", fix))
    })),
    Validation.check("flink-supported", "`flinkVersion` is `v1_15` or newer", Once(version_is_supported)).since(9),
    Validation.check("version-after-suspend", "`flinkVersion` stays while a stateful job is suspended with `last-state`", Once(|draft| {
        let last = draft.last_reconciled.filter(|it| it.is_suspended() && it.flink_version != draft.spec.flink_version)?;
        let fix = format!("resume the job on Flink {}, and upgrade it then", last.flink_version?);
        (last.upgrade_mode()? == UpgradeMode::LastState && draft.spec.upgrade_mode()? != UpgradeMode::Stateless)
            .then(|| problem(VERSION, "it cannot change while the job is suspended with last-state", fix))
    })),
    Validation.check("service-account", "`serviceAccount` is set", Once(|draft| {
        let fix = "name the account for Flink's pods, which the operator's chart calls flink";
        // Amazon EMR's operator makes an account for the role.
        draft.text("serviceAccount").or(draft.text("executionRoleArn")).is_none()
            .then(|| problem("spec.serviceAccount", "it is required", fix))
    })),
    Validation.check("ingress", "An `ingress` has a `template` that gives a URL", Once(|draft| {
        let what = match draft.text("ingress.template") {
            None if draft.at("ingress").is_set() => "an ingress needs it",
            Some(template) if !uri::is_ingress_url(template, &draft.sent.name, &draft.sent.namespace) => {
                "it does not give a URL, because of its port or its brackets"
            }
            _ => return None,
        };
        Some(problem("spec.ingress.template", what, "use a host and a path, such as flink.example.com/{{namespace}}/{{name}}"))
    })),
    Validation.check("log-files", "`logConfiguration` has only `log4j-console.properties` and `logback-console.xml`", Many(|draft| {
        let known = ["log4j-console.properties", "logback-console.xml"];
        let names = draft.at("logConfiguration").members().into_keys();
        Vec::from_iter(names.filter(|name| !known.contains(name)).map(|name| {
            let field = format!("spec.logConfiguration[{}]", shorten(name, 200));
            problem(field, "the operator takes no file of this name", format!("use {}", known.join(" or ")))
        }))
    })),
    Validation.check("replicas", "`replicas` is 1 or more", EachProcess(|draft, process| {
        let replicas = draft.of(process, "replicas").as_i64().filter(|it| *it < 1)?;
        let what = format!("a cluster cannot have {replicas} {process}s");
        Some(problem(process_field(process, "replicas"), what, "use 1 or more, or leave it out"))
    })),
    Validation.check("standby-ha", "More than one JobManager has high availability", Once(|draft| {
        (draft.spec.job_manager.replicas? > 1 && !draft.config.has_high_availability()).then(|| {
            problem("spec.jobManager.replicas", "a standby JobManager needs high availability", format!("use 1, or {TURN_ON_HA}"))
        })
    })),
    Validation.check("ephemeral-storage", "`ephemeralStorage` is a Kubernetes quantity", EachProcess(|draft, process| {
        let field = "resource.ephemeralStorage";
        let size = draft.of(process, field).as_str().filter(|it| !values::is_quantity(it))?;
        let what = format!("{} is not a Kubernetes quantity", quoted(field, size));
        Some(problem(process_field(process, field), what, "use a form such as 500Mi or 2Gi, in that letter case"))
    })),
    Validation.check("job-switch", "A deployed cluster does not gain or lose its `job`", Once(|draft| {
        let what = match (&draft.last_reconciled?.job, &draft.spec.job) {
            (None, Some(_)) => "a deployed session cluster cannot gain a job",
            (Some(_), None) => "a deployed application cannot lose its job",
            _ => return None,
        };
        Some(problem("spec.job", what, RECREATE))
    })),
    Validation.check("mode-switch", "A deployed cluster keeps its `mode`", Once(|draft| {
        let (from, to) = (draft.last_reconciled?.mode, draft.spec.mode);
        (from != to).then(|| problem("spec.mode", format!("a deployed cluster cannot change from {from} to {to}"), RECREATE))
    })),
    Deployment.check("pull-policy", "`imagePullPolicy` is `Always`, `IfNotPresent` or `Never`", Once(|draft| {
        let policy = draft.text("imagePullPolicy")
            .filter(|it| !it.trim().is_empty() && !["Always", "IfNotPresent", "Never"].contains(it))?;
        let what = format!("{} is not a pull policy", quoted("imagePullPolicy", policy));
        Some(problem("spec.imagePullPolicy", what, "use Always, IfNotPresent or Never, in that letter case"))
    })),
    Later.check("cpu", "`cpu` is not negative", EachProcess(|draft, process| {
        let cpu = draft.of(process, "resource.cpu").as_f64().filter(|it| *it < 0.0 && !draft.resources(process).is_set())?;
        Some(problem(process_field(process, "resource.cpu"), format!("no pod can have {cpu} CPUs"), "use a number above 0"))
    })),
    Later.check("image-version", "The tag of an image named `flink` agrees with `flinkVersion`", Once(|draft| {
        let tag = draft.text("image")?.split('@').next()?.rsplit('/').next()?.strip_prefix("flink:")?;
        let (tagged @ Version(major, minor), declared) = (Version::parse(tag)?, draft.spec.flink_version?);
        // A private build's tag can be any number.
        let is_flinks = tag.starts_with(char::is_numeric) && matches!((major, minor), (1, 13..=20) | (2, 0..=9));
        (is_flinks && tagged != declared).then(|| {
            let what = format!("it says {declared}, but the image's tag says {tagged}");
            problem(VERSION, what, format!("use v{major}_{minor}, or an image of Flink {declared}"))
        })
    })),
    Later.check("old-flink", "`flinkVersion` is `v1_15` or newer", Once(version_is_supported)).until(8),
];

const VERSION: &str = "spec.flinkVersion";
const RECREATE: &str = "undo that, or create a new FlinkDeployment";
pub const TURN_ON_HA: &str =
    "set high-availability.type: kubernetes and high-availability.storageDir";

pub fn cluster_name(field: &str, name: &str) -> Option<Diagnostic> {
    if name.len() > 45 {
        let what = format!(
            "a cluster's name has 45 characters at most, and this has {}",
            name.len()
        );
        return Some(problem(field, what, "shorten it"));
    }
    let fix = "use lower-case letters, digits and dashes, start with a letter, and do not end with a dash";
    (!is_dns_name(name) || name.contains('.') || !name.starts_with(char::is_lowercase))
        .then(|| problem(field, "it cannot be a cluster's name", fix))
}

fn version_is_supported(draft: &Draft) -> Option<Diagnostic> {
    let version = draft.spec.flink_version.filter(|it| *it < Version(1, 15))?;
    let what = format!("the operator does not run Flink {version}");
    Some(problem(VERSION, what, "use Flink 1.15 or newer"))
}
