//! An explanation as text and as JSON.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::explanation::Explanation;
use crate::inspect::scan::{finding_json, write_finding};
use crate::policy::core::text::{printable, shorten};
use crate::policy::findings::Severity;
use crate::policy::findings::not_running::age;
use crate::render::Page;

const MAX_RECORD_BYTES: usize = 240;
const PROBLEMS_SHOWN: usize = 8;

fn severity(is_error: bool) -> Severity {
    if is_error {
        Severity::Error
    } else {
        Severity::Warning
    }
}

impl Explanation {
    pub fn to_text(&self, mut page: Page) -> String {
        let progress = &self.progress;
        let dated = |at: Timestamp| {
            format!(
                "since {at:.0} ({})",
                age(Timestamp::now().duration_since(at))
            )
        };
        page.write(0, &self.subject.to_string());
        let state = if progress.state.is_empty() {
            "none from the operator"
        } else {
            &progress.state
        };
        page.write(2, &format!("State: {state}, {}", dated(progress.since)));
        if let Some(deletion) = &progress.deletion {
            page.write(2, &format!("Being deleted {}", dated(deletion.0)));
        }

        page.section("What is wrong");
        for (subject, finding) in &self.report.findings {
            match *subject == self.subject {
                true => page.write(2, finding.rule),
                false => page.write(2, &format!("{}, in its cluster {subject}", finding.rule)),
            }
            write_finding(&mut page, 4, finding);
        }
        if self.report.findings.is_empty() {
            page.write(2, "Nothing that weir could see.");
        }

        page.section("Problems in the spec");
        match self.spec_problems.as_deref() {
            None => page.write(2, "weir does not check the spec of this kind."),
            Some([]) => page.write(2, "None."),
            Some(problems) => {
                for problem in problems.iter().take(PROBLEMS_SHOWN) {
                    page.write(
                        2,
                        &format!(
                            "{:?}: {}",
                            problem.severity,
                            crate::render::words::lines(problem)[0]
                        ),
                    );
                }
                if problems.len() > PROBLEMS_SHOWN {
                    page.write(2, &format!("-o json lists all {}.", problems.len()));
                }
            }
        }

        page.section("Latest edits and refusals");
        for entry in &self.recent.entries {
            let repeats = (entry.times() > 1).then(|| format!(" ({} times)", entry.times()));
            let (time, verdict) = (entry.time, entry.verdict.name());
            page.write(
                2,
                &format!(
                    "{time:.0} {verdict}{}, by {}",
                    repeats.unwrap_or_default(),
                    entry.user
                ),
            );
            let message = entry.message.lines().next().unwrap_or_default();
            page.write(4, &shorten(&printable(message), MAX_RECORD_BYTES));
        }
        match (self.recent.reaches_back_to, self.recent.entries.is_empty()) {
            (Some(start), true) => page.write(2, &format!("None {}.", dated(start))),
            (None, true) => page.write(2, "Unknown: no audit record could be read."),
            (_, false) => {}
        }

        if let Some(outlook) = &self.outlook {
            page.section("What would happen to its state");
            page.write(2, &format!("On a restart: It {}.", outlook.restart));
            page.write(2, &format!("On a delete: {}", outlook.delete));
            if outlook.is_protected {
                page.write(2, "It is protected: where state-loss is enforced, a write that discards its state is refused.");
            }
        }
        self.report.write_unchecked(&mut page);
        page.into_text()
    }

    pub fn to_json(&self) -> String {
        let findings = self
            .report
            .findings
            .iter()
            .map(|(subject, finding)| finding_json(subject, finding));
        let problems = self.spec_problems.as_ref().map(|problems| {
            Vec::from_iter(problems.iter().map(|problem| {
json!({"severity": problem.severity, "field": problem.field, "message": crate::render::words::cause(problem)})
            }))
        });
        let records = self
            .recent
            .entries
            .iter()
            .filter_map(|entry| serde_json::from_str::<Value>(&entry.json).ok());
        let outlook = self.outlook.as_ref();
        let explanation = json!({
            "group": self.kind.group(), "kind": self.subject.kind,
            "namespace": self.subject.namespace, "name": self.subject.name,
            "state": self.progress.state, "since": self.progress.since,
            "deletedAt": self.progress.deletion.as_ref().map(|deletion| deletion.0),
            "findings": Vec::from_iter(findings),
            "specProblems": problems,
            "records": Vec::from_iter(records),
            "recordsSince": self.recent.reaches_back_to,
            "restart": outlook.map(|it| json!({"effect": it.restart.effect, "message": format!("It {}.", it.restart)})),
            "delete": outlook.map(|it| json!({"message": it.delete})),
            "protected": outlook.map(|it| it.is_protected),
            "unchecked": self.report.unchecked_json(),
        });
        format!("{explanation:#}\n")
    }
}
