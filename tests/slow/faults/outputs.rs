//! Standard output and standard error that nobody reads, or that are closed.

use weir_lab::{Weir, eventually, scratch_dir};

use super::assert_healthy;
use super::ledger::Ledger;
use super::review::Review;

/// `redirect` is shell text that runs before `weir serve`, in a folder of its own.
fn weir_after(redirect: &str, args: &[&str]) -> (Weir, tempfile::TempDir) {
    use std::os::unix::fs::PermissionsExt;
    let folder = scratch_dir("outputs");
    let wrapper = folder.path().join("weir");
    let binary = env!("CARGO_BIN_EXE_weir");
    let script = format!(
        "#!/bin/sh\nif [ $1 = serve ]; then cd \"${{0%/*}}\"; mkfifo pipe; {redirect}; fi\nexec '{binary}' \"$@\"\n"
    );
    std::fs::write(&wrapper, script).unwrap();
    std::fs::set_permissions(&wrapper, std::fs::Permissions::from_mode(0o755)).unwrap();
    (
        Weir::at(wrapper)
            .args(args)
            .env("WEIR_LOG", "debug")
            .start(),
        folder,
    )
}

#[test]
fn reviews_are_answered_and_weir_stops_while_nobody_reads_standard_error() {
    let (weir, _folder) = weir_after("exec 2<>pipe", &[]);
    let ledger = Ledger::new(&weir);
    let mut caller = ledger.connect();

    // Each is a line in the log. Together they are more than the pipe and weir's queue hold.
    for _ in 0..2000 {
        assert_eq!(
            caller
                .ask(&super::caller::post("/validate", b"{"))
                .unwrap()
                .code,
            400
        );
    }

    ledger.ask(&Review::status_write(1));
    assert_healthy(&weir);
    assert!(weir.terminate().success());
    ledger.assert_nothing_lost();
}

#[test]
fn with_both_outputs_closed_every_lost_audit_record_is_counted() {
    let (weir, _folder) = weir_after("exec 3<>pipe >pipe 2>&1 3<&-", &["--audit-log", "-"]);
    let ledger = Ledger::new(&weir);

    for sent in 1..=3 {
        ledger.ask(&Review::status_write(1));
        eventually("the record is counted", || {
            weir.metric("weir_audit_records_dropped_total", &[]) == f64::from(sent)
        });
    }

    assert_healthy(&weir);
}
