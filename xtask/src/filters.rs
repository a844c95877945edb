//! The filters for the fields of a configured resource, as templates for the chart's `_webhooks.tpl`.

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use weir_lab::text;

use crate::probe;

const EXPRESSION: &str = "/matchConditions/0/expression";
const KEY: &str = "placeholder-key";
/// How CEL steps from a map to one of its keys: what must hold first, and the value.
const GUARD: &str = "type(<parent>) == map && '<key>' in <parent>";
const CHILD: &str = "<parent>['<key>']";

/// Marks with `<fields>` where the fields' filters go in `entries`, and returns their templates.
///
/// One template serves a path of any depth. `<stored>` and `<sent>` stand for the field, and
/// `<stored exists>` and `<sent exists>` for the guards of all its keys.
pub fn extract(entries: &mut [Value]) -> anyhow::Result<Value> {
    let entry = entries
        .iter_mut()
        .find(|entry| entry["serves"].get("stale-status").is_some())
        .context("no webhook guards a configured resource's status")?;
    let webhook = &mut entry["webhook"];
    let (before, after) = text(webhook, EXPRESSION)
        .rsplit_once("false")
        .context("the filter of no fields is not `false`")?;

    let filter = |invariant: &str, path: &str| -> anyhow::Result<String> {
        let mut config = probe::config();
        config["staleStatus"]["resources"][0][invariant] = json!([path]);
        let printed = probe::webhooks(&config)?;
        let same = printed.iter().find(|it| it.body["name"] == webhook["name"]);
        same.and_then(|it| text(&it.body, EXPRESSION).strip_prefix(before))
            .and_then(|rest| Some(rest.strip_suffix(after)?.to_owned()))
            .with_context(|| format!("{invariant} changes more than its own part of the filter"))
    };
    let templates = json!({
        "guard": GUARD,
        "child": CHILD,
        "neverFalls": template(filter("neverFalls", KEY)?)?,
        "neverCleared": template(filter("neverCleared", KEY)?)?,
        // It may fall after a restore, so it has a filter of its own.
        "observedGenerationNeverFalls": filter("neverFalls", "observedGeneration")?,
    });
    webhook["matchConditions"][0]["expression"] = format!("{before}<fields>{after}").into();
    Ok(templates)
}

fn template(mut filter: String) -> anyhow::Result<String> {
    for (side, status) in [("stored", "oldObject.status"), ("sent", "object.status")] {
        let step = |form: &str| form.replace("<parent>", status).replace("<key>", KEY);
        filter = filter
            .replace(&step(GUARD), &format!("<{side} exists>"))
            .replace(&step(CHILD), &format!("<{side}>"));
    }
    ensure!(
        !filter.contains(KEY),
        "weir reads a key in a way that the chart does not know: {filter}"
    );
    Ok(filter)
}
