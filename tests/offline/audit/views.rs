use std::fs;

use serde_json::{Value, json};
use weir_lab::{command, run, scratch_dir};

use super::logs::{audit_of, record, record_with};
use super::{SAMPLE, WEIR};

/// What `weir audit ARGS` shows of the sample on a real terminal.
fn on_terminal(columns: usize, variables: &str, args: &str) -> String {
    log_on_terminal(SAMPLE, columns, variables, args)
}

fn log_on_terminal(log: &str, columns: usize, variables: &str, args: &str) -> String {
    let folder = scratch_dir("terminal");
    fs::write(folder.path().join("log"), log).expect("write the log");
    let line = format!(
        "stty cols {columns} rows 40; TERM=xterm NO_COLOR= {variables} \"$BINARY\" audit log {args} 2>/dev/null"
    );
    let mut script = command("script");
    script.args(["--quiet", "--command", &line, "/dev/null"]);
    script.env("BINARY", WEIR).env("SHELL", "/bin/sh");
    run(script.current_dir(folder.path()))
        .stdout
        .replace('\r', "")
}

fn words(text: &str) -> Vec<String> {
    text.lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn a_piped_table_has_one_whole_line_for_each_row() {
    assert_eq!(
        audit_of(SAMPLE, &["--user", "ci,oncall"]).ok(),
        "\
TIME (UTC)           COUNT  VERDICT  RULE                 NAMESPACE  OBJECT                     USER    MESSAGE
2026-03-01 09:00:00  1      patched  adaptive-scheduler   team-a     flinkdeployment/orders     ci      marked as adaptive
2026-03-01 09:05:00  1      warned   blocked-delete       team-b     flinkdeployment/analytics  oncall  2 session jobs would hold its finalizer: clicks, views
2026-03-01 09:06:00  1      allowed  terminating-cluster  team-b     flinksessionjob/orders     ci      (dry run)
"
    );
}

#[test]
fn repeats_fold_into_one_row_at_the_time_of_the_last() {
    let rows = words(&audit_of(SAMPLE, &["--verdict", "refused"]).stdout);
    assert_eq!(rows.len(), 3, "{rows:#?}");
    assert!(rows[1].starts_with("2026-03-01 09:02:00 1 refused stale-status"));
    assert!(rows[2].starts_with("2026-03-01 09:03:00 2 refused stale-version"));
    assert!(rows[2].ends_with("but 78 is stored"));
}

#[test]
fn records_that_differ_in_writer_or_reason_do_not_fold() {
    let log = [
        json!({}),
        json!({"user": "oncall"}),
        json!({"message": "why"}),
        json!({"dryRun": true}),
    ]
    .map(|fields| record_with("a", 0, fields));
    assert_eq!(audit_of(&log.concat(), &[]).ok().lines().count(), 1 + 4);
}

#[test]
fn a_storm_folds_among_more_rows_than_are_held_and_no_row_is_lost() {
    let log: String = (0..1200)
        .map(|n| record(&format!("quiet-{n}"), n) + &record("storm", n))
        .collect();
    let rows = words(&audit_of(&log, &[]).ok());
    assert_eq!(rows.len(), 1 + 1200 + 1);
    assert!(rows[1201].contains(" 1200 allowed stale-status team-a flinkdeployment/storm"));
}

#[test]
fn tables_fit_the_terminal_and_keep_the_whole_message() {
    for columns in [40, 80, 140] {
        let table = on_terminal(columns, "NO_COLOR=1", "");
        let summary = on_terminal(columns, "NO_COLOR=1", "--summary");
        assert!(summary.contains("By writer"), "{summary}");
        for line in table.lines().chain(summary.lines()) {
            assert!(line.chars().count() <= columns, "{columns}: {line}");
        }
        let message = "2 session jobs would hold its finalizer: clicks, views";
        assert!(words(&table).join(" ").contains(message), "{table}");
    }
}

#[test]
fn colour_is_only_for_a_terminal_that_wants_it() {
    assert!(on_terminal(140, "", "").contains("\u{1b}[31mrefused\u{1b}[0m"));
    for plain in [
        on_terminal(140, "NO_COLOR=1", ""),
        on_terminal(140, "TERM=dumb", ""),
        on_terminal(140, "", "-o json"),
        on_terminal(140, "", "| cat"),
    ] {
        assert!(
            plain.contains("refused") && !plain.contains('\u{1b}'),
            "{plain}"
        );
    }
}

#[test]
fn the_detail_view_shows_each_field_that_differs() {
    assert_eq!(
        audit_of(SAMPLE, &["--user", "backup", "--detail"]).stdout,
        r#"2026-03-01T09:02:00.000Z  refused  stale-status
  Object:      flinkdeployment/orders
  Namespace:   team-a
  Request:     UPDATE of status
  User:        system:serviceaccount:tools:backup
  Pod:         backup-0
  Last writer: fabric8-kubernetes-client
  Review:      u3
  Message:     stale-status: observedGeneration would fall from 5 to 1
  Differences:
    observedGeneration
      stored: 5
      sent:   1
    jobStatus.upgradeSavepointPath
      stored: "s3://state/sp-5"
      sent:   (absent)

"#
    );
}

#[test]
fn the_detail_view_shows_why_a_stale_write_was_admitted_and_what_it_overwrote() {
    let detail = audit_of(
        SAMPLE,
        &["--rule", "stale-status", "--verdict", "warned", "--detail"],
    )
    .ok();
    assert!(detail.contains("the operator in charge"), "{detail}");
    assert!(detail.contains(r#""lifecycleState": "STABLE""#), "{detail}");
}

#[test]
fn the_detail_view_names_the_app_and_the_restore_point() {
    let fields = json!({"app": "helm/team-a/orders", "restorePoint": {"path": "s3://state/chk-7"}});
    let detail = words(&audit_of(&record_with("a", 0, fields), &["--detail"]).ok());
    for line in ["App: helm/team-a/orders", "Restore from: s3://state/chk-7"] {
        assert!(detail.contains(&line.to_owned()), "{detail:?}");
    }
}

#[test]
fn the_summary_says_what_enforce_would_refuse_and_keeps_routine_conflicts_apart() {
    assert_eq!(
        words(&audit_of(SAMPLE, &["--summary"]).stdout).join("\n"),
        "\
8 records from 2026-03-01T09:00:00Z to 2026-03-01T09:07:00Z

By rule
RULE REFUSED WARNED PATCHED ALLOWED
stale-status 1 1 0 0
blocked-delete 0 1 0 0
stuck-delete 0 1 0 0
adaptive-scheduler 0 0 1 0
terminating-cluster 0 0 0 1

By object
NAMESPACE OBJECT REFUSED WARNED PATCHED ALLOWED
team-a flinkdeployment/orders 1 1 1 0
team-b flinkdeployment/analytics 0 2 0 0
team-b flinksessionjob/orders 0 0 0 1

By writer
USER REFUSED WARNED PATCHED ALLOWED
system:serviceaccount:tools:backup 1 0 0 0
oncall 0 1 0 0
system:serviceaccount:flink:flink-operator 0 1 0 0
weir 0 1 0 0
ci 0 0 1 1

What enforce would have refused
RULE NAMESPACE OBJECT USER COUNT
blocked-delete team-b flinkdeployment/analytics oncall 1

Routine version conflicts (stale-version; not counted above)
NAMESPACE OBJECT USER LOST TO CONFLICTS ABSORBED
team-a flinkdeployment/orders system:serviceaccount:flink:flink-operator kubectl-patch 2 0"
    );
}

#[test]
fn a_summary_of_ever_new_objects_counts_them_all_in_bounded_rows() {
    let log: String = (0..10_050).map(|n| record(&n.to_string(), n)).collect();
    let summary: Value =
        serde_json::from_str(&audit_of(&log, &["--summary", "-o", "json"]).ok()).expect("JSON");
    assert_eq!(summary["byRule"][0]["allowed"], 10_050);
    assert_eq!(summary["byObject"].as_array().map(Vec::len), Some(10_001));
    assert_eq!(
        summary["byObject"][0],
        json!({"namespace": "(others)", "object": "(others)", "refused": 0, "warned": 0, "patched": 0, "allowed": 50})
    );
}

#[test]
fn control_characters_are_shown_as_escapes() {
    let log = record_with("a", 0, json!({"user": "\u{1b}[2J\u{9b}\u{202e}"}));
    assert!(
        audit_of(&log, &[])
            .ok()
            .contains(r"\u{1b}[2J\u{9b}\u{202e}")
    );
    assert!(
        audit_of(&log, &["-o", "json"])
            .ok()
            .contains(r"\u001b[2J\u009b\u202e")
    );
}

#[test]
fn a_message_of_several_lines_is_one_row_in_a_table_and_keeps_its_commands_in_detail() {
    let log = record_with(
        "a",
        0,
        json!({"message": "stale-status: it is old.\nRun:\n  weir drain a"}),
    );
    assert!(
        audit_of(&log, &[])
            .ok()
            .ends_with("  it is old. Run: weir drain a\n")
    );
    assert!(log_on_terminal(&log, 80, "", "").ends_with("\n    it is old. …\n"));
    assert!(words(&audit_of(&log, &["--detail"]).ok()).contains(&"weir drain a".to_owned()));
}

#[test]
fn a_long_name_that_comes_late_is_not_cut_while_the_terminal_has_room() {
    let log: String = (0..600).map(|n| record(&n.to_string(), n)).collect();
    let table = log_on_terminal(
        &(log + &record("much-longer-than-the-others", 600)),
        140,
        "",
        "",
    );
    assert!(table.contains("flinkdeployment/much-longer-than-the-others"));
}
