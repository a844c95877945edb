//! Everything that one record says. Nothing is wrapped or cut, so that commands can be copied.

use std::io::{self, Write};

use serde::Deserialize;
use serde_json::Value;

use super::Screen;
use crate::audit::read::Entry;
use crate::policy::core::difference::Difference;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text::{first_few, printable};

/// The fields that no filter needs.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    uid: Option<String>,
    pod: Option<String>,
    effect: Option<String>,
    differences: Option<Vec<Difference>>,
    overwritten_status: Option<Value>,
}

pub fn write(entry: &Entry, screen: Screen, out: &mut impl Write) -> io::Result<()> {
    let parsed = serde_json::from_str::<Details>(&entry.json);
    let is_damaged = parsed.is_err();
    let details = parsed.unwrap_or_default();
    let (style, verdict) = (screen.verdict(entry.verdict), entry.verdict.name());
    let title = format!("{style}{verdict}{style:#}  {}", printable(&entry.rule));
    writeln!(out, "{:.3}  {}", entry.time, title.trim_end())?;

    let repeats = (entry.times() > 1)
        .then(|| format!("{} times since {:.0}", entry.times(), entry.earliest()));
    let mut request = entry.operation.clone();
    request.extend(entry.subresource.iter().map(|part| format!(" of {part}")));
    request.extend(entry.dry_run.then_some(" (dry run)"));
    let fields = [
        ("Object", Some(&*entry.object())),
        ("Namespace", Some(&entry.namespace)),
        ("Request", Some(&request)),
        ("Repeated", repeats.as_deref()),
        ("User", Some(&entry.user)),
        ("Pod", details.pod.as_deref()),
        ("Effect", details.effect.as_deref()),
        ("Last writer", entry.last_writer.as_deref()),
        ("Admitted", entry.spared_by.as_deref().map(why_admitted)),
        ("Review", details.uid.as_deref()),
        (
            "Damaged",
            is_damaged.then_some("some fields cannot be read; -o json shows them"),
        ),
    ]
    .map(|(label, value)| (label, printable(value.unwrap_or_default()).into_owned()));
    for (label, value) in fields.iter().filter(|(_, value)| !value.is_empty()) {
        writeln!(out, "  {:<13}{value}", format!("{label}:"))?;
    }
    for (line, index) in entry.message.lines().zip(0..) {
        let label = if index == 0 { "Message:" } else { "" };
        writeln!(out, "  {label:<13}{}", printable(line))?;
    }
    write_differences(&details.differences.unwrap_or_default(), out)?;
    if let Some(status) = details.overwritten_status {
        writeln!(out, "  Overwritten status:")?;
        for line in format!("{status:#}").lines() {
            writeln!(out, "    {}", super::printable_json(line))?;
        }
    }
    writeln!(out)
}

/// For a record of a spec edit, its first few changes on one line: `image "a" -> "b"`.
pub fn edit_in_short(entry: &Entry) -> Option<String> {
    if entry.rule != RuleId::StateLoss.name() {
        return None;
    }
    let details: Details = serde_json::from_str(&entry.json).ok()?;
    let change = |Difference {
                      field,
                      stored,
                      sent,
                  }: &Difference| {
        let [stored, sent] = [stored, sent].map(|value| value.as_deref().unwrap_or("(absent)"));
        format!("{} {stored} -> {sent}", field.trim_start_matches("spec."))
    };
    Some(first_few(&Vec::from_iter(
        details.differences?.iter().map(change),
    )))
}

pub fn write_differences(differences: &[Difference], out: &mut impl Write) -> io::Result<()> {
    if !differences.is_empty() {
        writeln!(out, "  Differences:")?;
    }
    for Difference {
        field,
        stored,
        sent,
    } in differences
    {
        writeln!(out, "    {}", printable(field))?;
        for (side, value) in [("stored:", stored), ("sent:  ", sent)] {
            writeln!(
                out,
                "      {side} {}",
                printable(value.as_deref().unwrap_or("(absent)"))
            )?;
        }
    }
    Ok(())
}

fn why_admitted(spared_by: &str) -> &str {
    match spared_by {
        "mode" => "because the rule's mode is warn; enforce would have refused it",
        "override" => "because of the object's weir.dev/override annotation",
        "operator" => "because the writer is the operator in charge",
        "account" => "because this account is only ever warned",
        other => other,
    }
}
