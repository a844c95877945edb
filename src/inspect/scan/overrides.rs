//! `weir.dev/override` is meant for one operation. Left behind, it keeps a rule from refusing.

use kube::api::ApiResource;
use kube::core::GroupVersionKind;

use super::reader::Reader;
use super::report::{Check, Report, Subject};
use crate::policy::core::annotations::OVERRIDE;
use crate::policy::core::json::Node;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text::{shell_word, shorten};
use crate::policy::engine::catalog::Guarded;
use crate::policy::engine::config::Config;

pub async fn check(reader: &Reader, namespace: Option<&str>, config: &Config, report: &mut Report) {
    for guarded in Guarded::all(&config.stale_status.resources) {
        let group = guarded.group();
        for plural in guarded.resources() {
            // Not every resource of a group is served in each of its versions.
            for version in reader.versions(group) {
                let kind = GroupVersionKind::gvk(group, version, "");
                let resource = ApiResource::from_gvk_with_plural(&kind, plural);
                let listed = reader.list(resource, namespace, None, |object, _| {
                    Some(overridden(object))
                });
                let Some(listed) =
                    report.need(format!("overrides on {plural}.{group}"), listed.await)
                else {
                    break;
                };
                for (subject, rules) in listed.iter().flatten() {
                    let [name, namespace] =
                        [&subject.name, &subject.namespace].map(|word| shell_word(word));
                    let remedy = format!(
                        "kubectl annotate {plural}.{group} {name} -n {namespace} {OVERRIDE}-"
                    );
                    report.push(
                        subject,
                        Check::ForgottenOverride.warning(problem(rules), remedy),
                    );
                }
                if !listed.is_empty() {
                    break;
                }
            }
        }
    }
}

fn overridden(object: Node<'_>) -> Option<(Subject, String)> {
    let rules = object
        .at("metadata.annotations")
        .get(OVERRIDE)
        .as_string()?;
    let is_deleted = object.at("metadata.deletionTimestamp").is_set();
    (!is_deleted).then(|| (Subject::of(object, ""), rules))
}

fn problem(rules: &str) -> String {
    let named = RuleId::ALL.iter().filter(|rule| rule.is_listed_in(rules));
    let named: Vec<_> = named.map(|rule| rule.name()).collect();
    if named.is_empty() {
        let value = shorten(rules, 60);
        return format!("{OVERRIDE} names no rule, so it does nothing: \"{value}\"");
    }
    format!(
        "{OVERRIDE} lets these rules only warn: {}",
        named.join(", ")
    )
}
