//! The manual's table of permissions, from the roles that the chart renders.

use std::collections::HashSet;

use anyhow::ensure;
use serde_json::Value;
use weir_lab::{text, yaml_documents};

use crate::manifests::render;

/// These give each set of rules a namespace of its own.
const APART: [&str; 2] = [
    "--set=config.registration.onlyNamespaces={guarded}",
    "--set=rbac.operatorNamespaces={operators}",
];
const NAMED_CONFIG_MAP: &str = "--set=config.flinkOperator.configMap=operators/that-name";
const PLACES: [(&str, &str); 4] = [
    ("guarded", "Guarded namespaces"),
    ("operators", "The operators' namespaces"),
    ("weir-system", "Its own namespace"),
    ("", "The cluster"),
];

struct Row {
    resources: Vec<String>,
    verbs: String,
    purpose: String,
}

pub fn table() -> anyhow::Result<String> {
    let rendered = render(&APART)?
        + &render(&APART[1..])?
        + &render(&[&APART[..], &[NAMED_CONFIG_MAP]].concat())?;
    let mut table = String::from("| Where | Resources | Verbs | For |\n|---|---|---|---|\n");
    let mut shown = HashSet::new();
    for (namespace, mut place) in PLACES {
        for row in rows(&rendered, namespace)? {
            // With no namespaces named, the same rules come again for the cluster.
            if !shown.insert((row.purpose.clone(), row.verbs.clone())) {
                continue;
            }
            let (resources, verbs, purpose) = (row.resources.join(", "), row.verbs, row.purpose);
            table += &format!("| {place} | {resources} | {verbs} | {purpose} |\n");
            place = "";
        }
    }
    Ok(table)
}

/// A rule's purpose is the comment above it. Rules with the same purpose and verbs share a row.
fn rows(rendered: &str, namespace: &str) -> anyhow::Result<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    for document in rendered
        .split("---\n")
        .filter(|document| document.contains("\nrules:"))
    {
        let role = yaml_documents(document).remove(0);
        if text(&role, "/metadata/namespace") != namespace {
            continue;
        }
        let rules = role["rules"].as_array().map_or(&[][..], Vec::as_slice);
        let purposes = Vec::from_iter(
            document
                .lines()
                .filter_map(|line| line.strip_prefix("  # ")),
        );
        ensure!(
            purposes.len() == rules.len(),
            "each rule in _rbac.tpl needs one line of comment"
        );
        for (rule, purpose) in rules.iter().zip(purposes) {
            let verbs = words(&rule["verbs"]).join(", ");
            let mut resources = words(&rule["resources"]);
            if rule["resourceNames"].is_array() {
                let names = words(&rule["resourceNames"]).join("`, `");
                resources = vec![format!("{} named `{names}`", resources.join(" and "))];
            }
            match rows
                .iter_mut()
                .find(|row| row.purpose == purpose && row.verbs == verbs)
            {
                Some(row) => {
                    resources.retain(|resource| !row.resources.contains(resource));
                    row.resources.extend(resources);
                }
                None => rows.push(Row {
                    resources,
                    verbs,
                    purpose: purpose.to_owned(),
                }),
            }
        }
    }
    Ok(rows)
}

fn words(list: &Value) -> Vec<String> {
    let words = list.as_array().into_iter().flatten();
    words.map(|word| text(word, "").to_owned()).collect()
}
