//! Everything that one record says. Nothing is wrapped or cut, so that commands can be copied.

use std::io::{self, Write};

use super::Screen;
use crate::audit::Entry;
use crate::policy::core::difference::Difference;
use crate::policy::core::text::printable;

pub fn write(entry: &Entry, screen: Screen, out: &mut impl Write) -> io::Result<()> {
    let all = entry.fields();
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
        ("Pod", all["pod"].as_str()),
        ("App", all["app"].as_str()),
        ("Effect", entry.effect.as_deref()),
        ("Restore from", all["restorePoint"]["path"].as_str()),
        ("Last writer", entry.last_writer.as_deref()),
        ("Admitted", entry.spared_by.as_deref().map(why_admitted)),
        ("Review", all["uid"].as_str()),
        ("Message", Some(&entry.message)),
    ];
    for (label, value) in fields {
        let mut label = format!("{label}:");
        for line in value.unwrap_or_default().lines() {
            writeln!(
                out,
                "  {:<12} {}",
                std::mem::take(&mut label),
                printable(line)
            )?;
        }
    }
    write_differences(&entry.differences(), out)?;
    if let Some(status) = all.get("overwrittenStatus") {
        writeln!(out, "  Overwritten status:")?;
        for line in format!("{status:#}").lines() {
            writeln!(out, "    {}", super::printable_json(line))?;
        }
    }
    writeln!(out)
}

pub fn write_differences(differences: &[Difference], out: &mut impl Write) -> io::Result<()> {
    if !differences.is_empty() {
        writeln!(out, "  Differences:")?;
    }
    for it in differences {
        let [stored, sent] =
            [&it.stored, &it.sent].map(|value| printable(value.as_deref().unwrap_or("(absent)")));
        writeln!(
            out,
            "    {}\n      stored: {stored}\n      sent:   {sent}",
            printable(&it.field)
        )?;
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
