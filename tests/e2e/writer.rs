//! A client that keeps editing a spec.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use weir_lab::{Output, run_with_input};

use crate::cluster::Namespace;
use crate::flink::oversized_heap;

const WRITES_IN_A_BATCH: usize = 10;

/// Runs `disturbance` under a stream of writes, and fails if one of them does. It returns kubectl's
/// output for each batch. The spec draws a warning from `invalid-spec`, which shows that weir answered.
pub fn no_write_fails(
    namespace: &Namespace,
    what: &str,
    disturbance: impl FnOnce(),
) -> Vec<Output> {
    let mut manifest = oversized_heap("edited");
    let mut edit = || {
        manifest["spec"]["restartNonce"] = fastrand::u32(..).into();
        manifest.to_string()
    };
    let batches = std::thread::scope(|scope| {
        // The sender is dropped also when the disturbance panics.
        let (running, stopped) = channel::<()>();
        let writer = scope.spawn(move || {
            let mut batches = Vec::new();
            loop {
                let edits: String = (0..WRITES_IN_A_BATCH).map(|_| edit()).collect();
                let words = "apply --server-side --validate=false --filename=-";
                batches.push(run_with_input(
                    &mut namespace.command("kubectl", words),
                    &edits,
                ));
                let pause = stopped.recv_timeout(Duration::from_millis(200));
                if pause == Err(RecvTimeoutError::Disconnected) {
                    return batches;
                }
            }
        });
        disturbance();
        drop(running);
        writer.join().expect("the writer")
    });
    for batch in &batches {
        let written = batch.stdout.lines().count();
        assert!(
            batch.code == 0 && written == WRITES_IN_A_BATCH,
            "{what}: {batch}"
        );
    }
    println!("{what}: {} writes", batches.len() * WRITES_IN_A_BATCH);
    batches
}
