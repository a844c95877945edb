//! The parts of the chart's schema that follow from the rules. The rest is written by hand.

use anyhow::Context;
use serde_json::Value;

use crate::probe;

const RULES_START: &str = r#""enum": ["default""#;
const LAST_SECTION: &str = r#""reconciler": {"type": "object"}"#;

/// Edits the text, so that the schema keeps its layout.
pub fn updated(schema: &str) -> anyhow::Result<String> {
    let (before, after) = schema
        .split_once(RULES_START)
        .and_then(|(before, rest)| Some((before, rest.split_once(']')?.1)))
        .context("the schema has no list of rules")?;
    let rules = probe::rules()?;
    let rules: String = rules.iter().map(|rule| format!(", {rule:?}")).collect();
    let mut text = format!("{before}{RULES_START}{rules}]{after}");

    let parsed: Value = serde_json::from_str(schema).context("the schema is not JSON")?;
    for section in probe::sections()? {
        if parsed["properties"]["config"]["properties"][&section].is_null() {
            let end = text.find(LAST_SECTION);
            let end = end.with_context(|| format!("the schema has no {LAST_SECTION}"))?;
            let line = format!("{section:?}: {{\"type\": \"object\"}},\n        ");
            text.insert_str(end, &line);
        }
    }
    Ok(text)
}
