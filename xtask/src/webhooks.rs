//! Each webhook, and the rules that it serves, for the chart's `templates/webhooks.yaml`.

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use weir_lab::text;

use crate::probe::{self, Webhook};

/// The chart fills these in from its values.
const FROM_VALUES: [&str; 3] = ["clientConfig", "namespaceSelector", "failurePolicy"];

/// The webhooks of the built-in resources, and those that each configured resource gets.
///
/// An entry's `serves` maps each of its rules to the keys of `registration.failurePolicy` that
/// can make the webhook Fail for that rule. The first of them that is set decides.
/// An entry that serves no rule is always registered.
pub fn entries() -> anyhow::Result<(Vec<Value>, Vec<Value>)> {
    let mut entries: Vec<_> = probe::webhooks(&probe::config())?
        .iter()
        .map(entry)
        .collect();
    let for_no_rule = probe::webhooks(&json!({"modes": {"default": "off"}}))?;
    for rule in probe::rules()? {
        let mut alone = probe::config();
        alone["modes"] = json!({"default": "off", &rule: "enforce"});
        let failing = [
            (&*rule, failing_with(&alone, &rule)?),
            ("default", failing_with(&alone, "default")?),
        ];
        for webhook in probe::webhooks(&alone)? {
            let name = &webhook.body["name"];
            if for_no_rule.iter().any(|other| other.body["name"] == *name) {
                continue;
            }
            let known = entries
                .iter_mut()
                .find(|known| known["kind"] == webhook.kind && known["webhook"]["name"] == *name)
                .with_context(|| format!("{name} is registered only when {rule} is on alone"))?;
            ensure!(
                known["webhook"] == entry(&webhook)["webhook"],
                "{name} changes with the rules that are on, and the chart cannot follow that"
            );
            let keys = failing.iter().filter(|(_, names)| names.contains(name));
            known["serves"][&rule] = keys.map(|(key, _)| *key).collect();
        }
    }
    let is_built_in = |entry: &Value| !text(entry, "/webhook/name").contains("<resource>");
    Ok(entries.into_iter().partition(is_built_in))
}

fn entry(Webhook { kind, body }: &Webhook) -> Value {
    let mut fixed = body.as_object().cloned().unwrap_or_default();
    fixed.retain(|key, _| !FROM_VALUES.contains(&key.as_str()));
    let path = &body["clientConfig"]["service"]["path"];
    json!({"kind": kind, "serves": {}, "path": path, "webhook": fixed})
}

/// The names of the webhooks that are Fail when `key` of `registration.failurePolicy` is.
fn failing_with(config: &Value, key: &str) -> anyhow::Result<Vec<Value>> {
    let mut config = config.clone();
    config["registration"] = json!({"failurePolicy": {key: "Fail"}});
    if !probe::accepts(&config)? {
        return Ok(Vec::new());
    }
    Ok(probe::webhooks(&config)?
        .into_iter()
        .filter(|webhook| webhook.body["failurePolicy"] == "Fail")
        .map(|webhook| webhook.body["name"].clone())
        .collect())
}
