//! `weir.dev/override` is meant for one operation. Left behind, it keeps a rule from refusing.

use kube::api::ApiResource;
use kube::core::GroupVersionKind;
use serde_json::Value;

use super::reader::{Reader, text};
use super::report::{Check, Report, Subject};
use crate::policy::annotations::OVERRIDE;
use crate::policy::config::Config;
use crate::policy::operators::Guarded;
use crate::policy::rules::RuleId;
use crate::policy::text::{shell_word, shorten};

pub async fn check(reader: &Reader, namespace: Option<&str>, config: &Config, report: &mut Report) {
    for guarded in Guarded::all(&config.stale_status.resources) {
        let group = guarded.group();
        for plural in guarded.resources() {
            // Not every resource of a group is served in each of its versions.
            for version in reader.versions(group) {
                let resource = ApiResource::from_gvk_with_plural(
                    &GroupVersionKind::gvk(group, version, ""),
                    plural,
                );
                let listed = reader
                    .list(&resource, namespace, "", |object| Some(overridden(object)))
                    .await;
                let Some(listed) = report.need(format!("overrides on {plural}.{group}"), listed)
                else {
                    break;
                };
                for (subject, rules) in listed.iter().flatten() {
                    let (name, namespace) =
                        (shell_word(&subject.name), shell_word(&subject.namespace));
                    let remedy = format!(
                        "kubectl annotate {plural}.{group} {name} -n {namespace} {OVERRIDE}-"
                    );
                    report.add(Check::ForgottenOverride, subject, problem(rules), remedy);
                }
                if !listed.is_empty() {
                    break;
                }
            }
        }
    }
}

fn overridden(object: &Value) -> Option<(Subject, String)> {
    let rules = object["metadata"]["annotations"][OVERRIDE].as_str()?;
    let subject = Subject::new(
        text(object, "/kind"),
        text(object, "/metadata/namespace"),
        text(object, "/metadata/name"),
    );
    object["metadata"]["deletionTimestamp"]
        .is_null()
        .then(|| (subject, rules.to_owned()))
}

fn problem(rules: &str) -> String {
    let named = RuleId::ALL
        .iter()
        .copied()
        .filter(|rule| rule.is_listed_in(rules));
    match named
        .map(RuleId::name)
        .collect::<Vec<_>>()
        .join(", ")
        .as_str()
    {
        "" => format!(
            "{OVERRIDE} names no rule, so it does nothing: \"{}\"",
            shorten(rules, 60)
        ),
        named => format!("{OVERRIDE} lets these rules only warn: {named}"),
    }
}
