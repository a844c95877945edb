//! Everything that one record says. Nothing is wrapped or cut, so that commands can be copied.

use std::io::{self, Write};

use super::{Entry, Screen, printable, printable_json};
use crate::policy::core::Difference;

pub fn write(entry: &Entry, screen: Screen, out: &mut dyn Write) -> io::Result<()> {
    let (all, style) = (entry.fields(), screen.verdict(entry.verdict));
    let title = format!(
        "{style}{}{style:#}  {}",
        entry.verdict.name(),
        printable(&entry.rule)
    );
    writeln!(out, "{:.3}  {}", entry.time, title.trim_end())?;

    let repeats = format!("{} times since {:.0}", entry.times(), entry.earliest());
    let mut request = entry.operation.clone();
    request.extend(entry.subresource.iter().map(|part| format!(" of {part}")));
    request.extend(entry.dry_run.then_some(" (dry run)"));
    let admitted = match entry.spared_by.as_deref().unwrap_or_default() {
        "mode" => "because the rule's mode is warn; enforce would have refused it",
        "override" => "because of the object's weir.dev/override annotation",
        "operator" => "because the writer is the operator in charge",
        "account" => "because this account is only ever warned",
        other => other,
    };
    let field = |path| {
        all.pointer(path)
            .and_then(|it| it.as_str())
            .unwrap_or_default()
    };
    for (mut label, value) in [
        ("Object:", &*entry.object()),
        ("Namespace:", &entry.namespace),
        ("Request:", &request),
        ("Repeated:", if entry.times() > 1 { &repeats } else { "" }),
        ("User:", &entry.user),
        ("Pod:", field("/pod")),
        ("App:", field("/app")),
        ("Effect:", field("/effect")),
        ("Restore from:", field("/restorePoint/path")),
        ("Last writer:", field("/lastWriter")),
        ("Admitted:", admitted),
        ("Review:", field("/uid")),
        ("Message:", &entry.message),
    ] {
        for line in value.lines() {
            writeln!(out, "  {label:12} {}", printable(line))?;
            label = "";
        }
    }
    write_differences(&entry.differences(), out)?;
    if let Some(status) = all.get("overwrittenStatus") {
        writeln!(out, "  Overwritten status:")?;
        for line in format!("{status:#}").lines() {
            writeln!(out, "    {}", printable_json(line))?;
        }
    }
    writeln!(out)
}

pub fn write_differences(differences: &[Difference], out: &mut dyn Write) -> io::Result<()> {
    if !differences.is_empty() {
        writeln!(out, "  Differences:")?;
    }
    for [field, stored, sent] in differences.iter().map(|it| it.parts(ABSENT).map(printable)) {
        writeln!(
            out,
            "    {field}\n      stored: {stored}\n      sent:   {sent}"
        )?;
    }
    Ok(())
}

pub const ABSENT: &str = "(absent)";
