//! Learns how weir registers itself by running `weir registration`, so no rule is described twice.

use std::os::unix::process::CommandExt;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use weir_lab::{Output, command, run, scratch_dir, yaml_documents};

/// The names in a probe, and what stands for each in the chart's data. weir accepts only DNS names.
const PLACEHOLDERS: [(&str, &str); 2] = [
    ("placeholder-group", "<group>"),
    ("placeholder-resource", "<resource>"),
];

pub struct Webhook {
    /// Of the configuration that holds it.
    pub kind: Value,
    pub body: Value,
}

fn registration(config: &Value) -> anyhow::Result<Output> {
    let folder = scratch_dir("probe");
    let file = folder.path().join("config.json");
    std::fs::write(&file, config.to_string())?;
    Ok(run(command(std::env::current_exe()?)
        .arg0("weir")
        .args(["registration", "--service", "weir-system/weir", "--config"])
        .arg(file)))
}

/// A configuration with one custom resource, and none of its fields guarded.
pub fn config() -> Value {
    let [(group, _), (resource, _)] = PLACEHOLDERS;
    json!({"staleStatus": {"resources": [{"group": group, "resource": resource, "neverFalls": []}]}})
}

pub fn accepts(config: &Value) -> anyhow::Result<bool> {
    Ok(registration(config)?.code == 0)
}

pub fn webhooks(config: &Value) -> anyhow::Result<Vec<Webhook>> {
    let output = registration(config)?;
    ensure!(output.code == 0, "weir refused {config}: {output}");
    let printed = PLACEHOLDERS
        .iter()
        .fold(output.stdout, |text, (name, mark)| text.replace(name, mark));
    let mut webhooks = Vec::new();
    for configuration in yaml_documents(&printed) {
        let bodies = configuration["webhooks"].as_array().into_iter().flatten();
        webhooks.extend(bodies.map(|body| Webhook {
            kind: configuration["kind"].clone(),
            body: body.clone(),
        }));
    }
    Ok(webhooks)
}

/// The ids of the rules and findings.
pub fn rules() -> anyhow::Result<Vec<String>> {
    let mut names = offered_for(&json!({"modes": {"unknown": "warn"}}))?;
    names.retain(|name| name != "default");
    Ok(names)
}

/// The top-level keys of the configuration file.
pub fn sections() -> anyhow::Result<Vec<String>> {
    offered_for(&json!({"unknown": 1}))
}

/// The names that weir offers when it meets an unknown one.
fn offered_for(config: &Value) -> anyhow::Result<Vec<String>> {
    let error = registration(config)?.stderr;
    let (_, offered) = error
        .split_once("expected one of")
        .with_context(|| format!("weir offers no names for {config}: {error}"))?;
    let offered = offered.split(" at line").next().unwrap_or_default();
    let words = offered.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    Ok(words
        .filter(|word| !["", "or"].contains(word))
        .map(str::to_owned)
        .collect())
}
