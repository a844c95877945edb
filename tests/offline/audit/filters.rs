use serde_json::{Value, json};
use weir_lab::run_with_input;

use super::SAMPLE;
use super::logs::{audit, audit_of, ids, record, record_with};

fn selected(filter: &[&str]) -> String {
    let output = audit_of(SAMPLE, &[filter, &["-o", "json"]].concat());
    assert_ne!(output.code, 2, "{output}");
    ids(&output.stdout).join(" ").trim().to_owned()
}

#[test]
fn the_version_1_sample_is_read_whole_and_unchanged() {
    let output = audit_of(SAMPLE, &["-o", "json"]);
    assert_eq!(output.stdout, SAMPLE.replace('\r', ""));
    assert_eq!(
        output.stderr,
        "weir: the log lacks 12 records that weir had to drop\n"
    );
}

#[test]
fn an_object_is_named_in_any_way_that_kubectl_takes() {
    for object in [
        "flinkdeployment/orders",
        "FlinkDeployment/orders",
        "flinkdeployments.flink.apache.org/orders",
        "flinkdeployments.v1beta1.flink.apache.org/orders",
        "flinkdep/ord*",
    ] {
        assert_eq!(
            selected(&["--object", object]),
            "u1 u2 u3 u4 u5",
            "{object}"
        );
        assert_eq!(selected(&[object]), "u1 u2 u3 u4 u5", "{object}");
    }
    assert_eq!(selected(&["--object", "sessionjob/orders"]), "u7");
    assert_eq!(selected(&["--object", "orders"]), "u1 u2 u3 u4 u5 u7");
    assert_eq!(selected(&["--object", "flinkdeployment/order"]), "");
    assert_eq!(
        selected(&["--object", "flinkdeployments.example.org/orders"]),
        ""
    );
}

#[test]
fn a_service_account_is_named_in_full_or_in_short() {
    for user in [
        "system:serviceaccount:tools:backup",
        "tools:backup",
        "backup",
        "*:tools:*",
    ] {
        assert_eq!(selected(&["--user", user]), "u3", "{user}");
    }
    assert_eq!(selected(&["--user", "operator"]), "");
}

#[test]
fn a_record_must_pass_every_flag_and_one_value_of_each() {
    assert_eq!(selected(&["-n", "team-b", "--user", "ci,oncall"]), "u6 u7");
    assert_eq!(selected(&["--rule", "stale-status"]), "u3 u5");
    assert_eq!(
        selected(&["--rule", "Stale-Status", "--verdict", "REFUSED"]),
        "u3"
    );
    assert_eq!(
        selected(&["--verdict", "patched", "--verdict", "allowed"]),
        "u1 u7"
    );
}

#[test]
fn would_refuse_leaves_out_what_enforce_admits_too() {
    assert_eq!(selected(&["--would-refuse"]), "u6");
}

#[test]
fn since_takes_a_time_a_date_or_an_age() {
    assert_eq!(selected(&["--since", "2026-03-01T09:05:00Z"]), "u6 u7");
    assert_eq!(selected(&["--since", "2026-03-01T10:06:00+01:00"]), "u7");
    assert_eq!(selected(&["--since", "2026-03-01 09:06"]), "u7");
    assert_eq!(selected(&["--since", "2026-03-02"]), "");
    let aged = |id, hours| {
        let time = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours);
        record_with(id, 0, json!({"time": time}))
    };
    let log = aged("old", 50) + &aged("new", 30);
    assert_eq!(
        ids(&audit_of(&log, &["--since", "2d", "-o", "json"]).ok()),
        ["new"]
    );
}

#[test]
fn a_mistyped_filter_is_an_error_and_not_an_empty_answer() {
    for (flag, value, hint) in [
        ("--rule", "stale", "stale-status"),
        ("--verdict", "denied", "refused"),
        ("--since", "10", "such as 1h"),
        ("-o", "table", "text, json"),
        ("--object", "team-a/flinkdeployment/orders", "with -n"),
    ] {
        let output = audit_of(SAMPLE, &[flag, value]);
        assert!(output.code == 2 && output.stderr.contains(hint), "{output}");
    }
}

#[test]
fn flags_are_variables_too() {
    let mut audit = audit(&["-"]);
    let output = run_with_input(
        audit.env("WEIR_USER", "oncall").env("WEIR_OUTPUT", "json"),
        SAMPLE,
    );
    assert_eq!(
        serde_json::from_str::<Value>(&output.ok()).expect("one record")["uid"],
        "u6"
    );
}

#[test]
fn a_switchs_variable_takes_any_word_for_yes_or_no() {
    for (yes, no) in [("1", "0"), ("true", "false"), ("YES", "off")] {
        let mut audit = audit(&["-"]);
        audit.env("WEIR_DETAIL", yes).env("WEIR_WOULD_REFUSE", yes);
        audit.env("WEIR_SUMMARY", no).env("WEIR_FOLLOW", no);
        let shown = run_with_input(&mut audit, SAMPLE).ok();
        assert_eq!(shown.matches("Review:").count(), 1, "{shown}");
    }
}

#[test]
fn the_exit_status_says_whether_a_refusal_or_a_finding_was_selected() {
    let code = |filter: &[&str]| audit_of(SAMPLE, filter).code;
    assert_eq!(code(&["--user", "backup"]), 1);
    assert_eq!(code(&["--rule", "stuck-delete"]), 1);
    assert_eq!(code(&["--user", "ci,oncall"]), 0);
}

#[test]
fn an_empty_answer_says_how_much_was_read_and_what_the_log_lacks() {
    let output = audit_of(&record("a", 0), &["-n", "elsewhere"]);
    assert_eq!((output.code, &*output.stdout), (0, ""));
    assert_eq!(output.stderr, "weir: no record matches, of 1 read\n");
    assert!(
        audit_of(SAMPLE, &["-n", "elsewhere"])
            .stderr
            .contains("lacks 12 records")
    );
}
