use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use weir_lab::{Output, command, run, scratch_dir};

use super::WEIR;
use super::logs::{audit, audit_of, ids, record, record_with};

const DIAGNOSTIC: &str = "2026-03-01T09:00:00.000000Z  WARN weir::cluster: no answer {code=503}\n";

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).expect("compress");
    encoder.finish().expect("compress")
}

fn audit_files(files: &[(&str, Vec<u8>)], args: &[&str]) -> Output {
    let folder = scratch_dir("logs");
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).expect("write a log");
    }
    run(audit(args).args(["-o", "json"]).current_dir(folder.path()))
}

#[track_caller]
fn assert_read(log: &str, expected: &[&str], notes: &str) {
    let output = audit_of(log, &["-o", "json"]);
    assert_eq!(output.stderr, notes);
    assert_eq!(ids(&output.ok()), expected);
}

#[test]
fn rotated_and_gzipped_files_are_merged_in_time_order() {
    let files = [
        ("a.log", (record("4", 4) + &record("6", 6)).into_bytes()),
        ("a.log.1", record("3", 3).into_bytes()),
        (
            "a.log.2.gz",
            [gzip(&record("1", 1)), gzip(&record("2", 2))].concat(),
        ),
        ("other-pod", gzip(&record("5", 5))),
    ];
    for args in [
        &["a.log", "a.log.1", "a.log.2.gz", "other-pod"][..],
        &["."],
        &[".", "a.log"],
    ] {
        assert_eq!(
            ids(&audit_files(&files, args).ok()),
            ["1", "2", "3", "4", "5", "6"]
        );
    }
}

#[test]
fn utf16_is_read_in_either_byte_order() {
    let log = format!("\u{feff}{}{}", record("é", 1), record("2", 2)).replace('\n', "\r\n");
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let output = audit_files(
            &[("a", log.encode_utf16().flat_map(unit).collect())],
            &["a"],
        );
        assert_eq!(output.stderr, "");
        assert_eq!(ids(&output.ok()), ["é", "2"]);
    }
}

#[test]
fn files_too_large_to_hold_are_still_merged_in_order() {
    let padded = |second: i64| {
        record_with(
            &format!("{second:04}"),
            second,
            json!({"message": "x".repeat(20_000)}),
        )
    };
    let log = |first: i64| {
        (first..800)
            .step_by(2)
            .map(padded)
            .collect::<String>()
            .into_bytes()
    };
    let merged = ids(&audit_files(&[("even", log(0)), ("odd", log(1))], &["odd", "even"]).ok());
    assert!(merged.len() == 800 && merged.is_sorted(), "{merged:?}");
}

#[test]
fn the_logs_of_several_pods_as_kubectl_joins_them_are_sorted() {
    let line = |pod, id, second| {
        format!(
            "[pod/{pod}/weir] 2026-03-01T09:00:00.123456789Z {}",
            record(id, second)
        )
    };
    let diagnostic = format!("[pod/weir-a/weir] 2026-03-01T09:00:00.1Z {DIAGNOSTIC}");
    let log = [
        line("weir-a", "1", 1),
        diagnostic,
        line("weir-a", "3", 3),
        line("weir-b", "2", 2),
    ];
    assert_read(&log.concat(), &["1", "2", "3"], "");
}

#[test]
fn a_record_that_containerd_split_is_joined_around_a_diagnostic() {
    let long = record_with("long", 1, json!({"message": "two  words"}));
    let (start, end) = long.split_at(long.find(" words").expect("the message"));
    let time = "2026-03-01T09:00:01.5+00:00";
    let log = format!("{time} stdout P {start}\n{time} stderr F {DIAGNOSTIC}{time} stdout F {end}");
    assert_eq!(audit_of(&log, &["-o", "json"]).ok(), long);
}

#[test]
fn a_record_that_docker_wrapped_and_split_is_joined() {
    let long = record("long", 1);
    let wrap =
        |stream, text: &str| format!("{}\n", json!({"log": text, "stream": stream, "time": "t"}));
    let log = [
        wrap("stdout", &long[..40]),
        wrap("stderr", DIAGNOSTIC),
        wrap("stdout", &long[40..]),
    ];
    assert_read(&log.concat(), &["long"], "");
}

#[test]
fn line_endings_blank_lines_and_byte_order_marks_change_nothing() {
    let clean = record("1", 1) + &record("2", 2);
    for saved in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \n\n\t\n"),
        clean.trim_end().to_owned(),
        format!("\u{feff}\n{}\u{feff}{}", record("1", 1), record("2", 2)),
    ] {
        let output = audit_of(&saved, &["-o", "json"]);
        assert_eq!(
            (&*output.stdout, &*output.stderr),
            (&*clean, ""),
            "{saved:?}"
        );
    }
}

#[test]
fn lines_that_cannot_be_read_are_counted_and_the_first_is_named() {
    let cut_off = &record("cut", 3)[..60];
    let log = format!(
        "{}\r\n{{\"level\":1}}\r\n{}{cut_off}",
        record("1", 1),
        record("2", 2)
    );
    let note = "weir: could not read 2 lines; the first is line 3 of standard input\n";
    assert_read(&log, &["1", "2"], note);
}

#[test]
fn a_whole_record_is_saved_from_behind_a_cut_off_one() {
    let log = format!("{}{}", &record("cut", 1)[..60], record("whole", 2));
    let note = "weir: could not read 1 line; the first is line 1 of standard input\n";
    assert_read(&log, &["whole"], note);
}

#[test]
fn a_diagnostic_that_quotes_a_record_is_not_a_record() {
    let log = format!(
        "2026-03-01T09:00:00Z ERROR weir::server: bad request {}",
        record("quoted", 1)
    );
    let notes = "weir: no record matches, of 0 read\n";
    assert_read(&log, &[], notes);
}

#[test]
fn new_and_null_fields_are_fine_but_a_newer_format_is_not_guessed_at() {
    let log = record_with("1", 1, json!({"later": [1]}))
        .replace(r#""message":"""#, r#""message":null"#)
        + &record_with("2", 2, json!({"v": 2}));
    let output = audit_of(&log, &["-o", "json"]);
    assert!(
        output.stderr.contains("newer format than this weir knows"),
        "{output}"
    );
    assert_eq!(ids(&output.ok()), ["1"]);
}

#[test]
fn numbers_that_a_log_shipper_gave_a_point_are_read() {
    let log = record_with("1", 1, json!({"v": 1.0, "count": 3.0}))
        + &record_with("gap", 2, json!({"dropped": 12.0}));
    let output = audit_of(&log, &["--summary", "-o", "json"]);
    assert_eq!(
        output.stderr,
        "weir: the log lacks 12 records that weir had to drop\n"
    );
    assert!(output.ok().starts_with(r#"{"records":3,"#));
}

#[test]
fn an_endless_line_or_deep_nesting_costs_only_that_line() {
    let log = format!(
        "{}\n{{\"v\":1,\"x\":{}\n{}",
        "x".repeat(17 << 20),
        "[".repeat(100_000),
        record("1", 1)
    );
    let note = "weir: could not read 2 lines; the first is line 1 of standard input\n";
    assert_read(&log, &["1"], note);
}

#[test]
fn a_cut_off_gzip_file_gives_what_it_has() {
    let mut packed = gzip(
        &(0..2000)
            .map(|n| record(&n.to_string(), n))
            .collect::<String>(),
    );
    packed.truncate(packed.len() / 2);
    let output = audit_files(&[("a.gz", packed)], &["a.gz"]);
    assert!(output.stderr.contains("a.gz is cut off"), "{output}");
    assert!((500..1500).contains(&ids(&output.ok()).len()));
}

#[test]
fn a_file_that_cannot_be_read_is_an_error_that_names_the_cause() {
    let files = [
        ("a.zst", b"\x28\xb5\x2f\xfd".to_vec()),
        ("corrupt.gz", [&gzip("")[..10], &[0xff; 40]].concat()),
        ("values.yaml", b"replicas: 2\n".to_vec()),
    ];
    for (name, cause) in [
        ("a.zst", "as text or in gzip"),
        ("corrupt.gz", "cannot read the rest of corrupt.gz"),
        ("values.yaml", "found no audit record"),
        ("flinklogs/missing", "flinklogs/missing: No such file"),
    ] {
        let output = audit_files(&files, &[name]);
        assert!(
            output.code == 2 && output.stderr.contains(cause),
            "{output}"
        );
    }
}

#[test]
fn a_reader_that_leaves_early_causes_no_error() {
    let script = r#"set -o pipefail; "$0" audit -o json <(yes "$1" | head -n 50000) | head -n 1"#;
    let output = run(command("bash").args(["-c", script, WEIR, record("1", 1).trim_end()]));
    assert_eq!(output.stderr, "");
    assert_eq!(ids(&output.ok()), ["1"]);
}
