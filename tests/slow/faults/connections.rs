//! Many, slow, idle and stalled connections.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use weir_lab::{Turn, Weir, command, cpu_turn, eventually, run_with_input, scratch_dir};

use super::caller::{self, Caller, Server};
use super::ledger::Ledger;
use super::review::{MIB, Review};
use super::{assert_healthy, assert_stayed_under_the_charts_memory_limit, rejected, weir};

const MAX_CONNECTIONS: usize = 2048;
const DESCRIPTORS: u64 = 4096;

/// Lets one test at a time open a few thousand sockets, which is more than the usual soft limit.
fn many_descriptors() -> (MutexGuard<'static, ()>, Turn) {
    static TURN: Mutex<()> = Mutex::new(());
    let limit = getrlimit(Resource::Nofile);
    let raised = Rlimit {
        current: limit.current.map(|current| current.max(DESCRIPTORS)),
        ..limit
    };
    setrlimit(Resource::Nofile, raised).expect("these tests need `ulimit -Hn` to be 4096 or more");
    let sockets = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    (sockets, cpu_turn())
}

fn weir_after_ulimit(arguments: &str) -> Weir {
    let folder = scratch_dir("ulimit");
    let script = folder.path().join("weir");
    let text = format!("#!/bin/sh\nulimit {arguments} && exec \"$BINARY\" \"$@\"\n");
    let text = text.replace("$BINARY", env!("CARGO_BIN_EXE_weir"));
    // A file that this process had open for writing could still be busy in another test's fork.
    let mut write = command("sh");
    run_with_input(
        write
            .args(["-c", r#"cat > "$0" && chmod +x "$0""#])
            .arg(&script),
        &text,
    )
    .ok();
    Weir::at(script).start()
}

/// Each has asked once, so weir keeps it open for minutes.
fn established(ledger: &Ledger, count: usize) -> Vec<Caller> {
    let establish = |number| {
        let mut caller = ledger.connect();
        ledger.ask_on(&mut caller, &Review::status_write(number));
        caller
    };
    (0..count).map(establish).collect()
}

#[track_caller]
fn assert_closed_by_weir(mut connection: impl Read) {
    if let Err(error) = connection.read_to_end(&mut Vec::new()) {
        assert_ne!(
            error.kind(),
            ErrorKind::WouldBlock,
            "the connection is still open"
        );
    }
}

#[test]
fn a_thousand_connections_at_once_each_get_their_own_verdict() {
    let _turn = many_descriptors();
    let weir = weir().start();
    let ledger = Ledger::new(&weir);
    let mut callers = established(&ledger, 1000);

    let reviews: Vec<_> = (1..=callers.len())
        .map(|number| Review::status_write(number).of_size(20_000))
        .collect();
    for (caller, review) in callers.iter_mut().zip(&reviews) {
        caller.send(&review.request()).unwrap();
    }
    assert_healthy(&weir);
    for (caller, review) in callers.iter_mut().zip(&reviews) {
        ledger.check(review, &caller.receive().unwrap());
    }

    ledger.assert_nothing_lost();
    assert_stayed_under_the_charts_memory_limit(&weir);
}

#[test]
fn connections_past_the_limit_are_closed_at_once_whatever_the_soft_limit_on_descriptors() {
    let _turn = many_descriptors();
    sheds_past(&weir_after_ulimit("-S -n 1024"), MAX_CONNECTIONS);
}

#[test]
fn under_a_low_hard_limit_on_descriptors_half_are_kept_for_probes_and_the_api_server() {
    let weir = weir_after_ulimit("-n 200");
    sheds_past(&weir, 100);
    assert!(
        weir.stderr().contains("limit on open files"),
        "{}",
        weir.stderr()
    );
}

fn sheds_past(weir: &Weir, limit: usize) {
    let (ledger, server) = (Ledger::new(weir), Server::of(weir));
    let mut callers = established(&ledger, limit);

    for _ in 0..150 {
        let error = server.connect().err().expect("a connection past the limit");
        assert_ne!(error.kind(), ErrorKind::WouldBlock, "it was left to wait");
    }
    assert_eq!(rejected(weir, "connections"), 150);
    assert_healthy(weir);
    ledger.ask_on(&mut callers[limit - 1], &Review::status_write(1));

    callers.clear();
    eventually("weir takes connections again", || server.connect().is_ok());
    ledger.ask(&Review::status_write(1));
    ledger.assert_nothing_lost();
    assert_stayed_under_the_charts_memory_limit(weir);
}

#[test]
fn stalled_handshakes_are_closed_and_hold_up_no_review() {
    let weir = weir().start();
    let ledger = Ledger::new(&weir);
    let mut hello = Vec::new();
    Server::of(&weir).client().write_tls(&mut hello).unwrap();
    let stall = |sent: usize| {
        let mut socket = caller::open(weir.address()).unwrap();
        socket.write_all(&hello[..sent]).unwrap();
        socket
    };
    let stalled: Vec<TcpStream> = [0, hello.len() / 2, hello.len()]
        .repeat(30)
        .into_iter()
        .map(stall)
        .collect();

    ledger.ask(&Review::status_write(0));
    ledger.ask(&Review::status_write(1));
    assert_healthy(&weir);

    stalled.iter().for_each(assert_closed_by_weir);
    eventually("each is counted", || {
        rejected(&weir, "slow") == stalled.len()
    });
    ledger.assert_nothing_lost();
}

#[test]
fn clients_that_never_finish_a_first_request_are_closed_and_one_that_has_asked_is_kept() {
    let weir = weir().start();
    let ledger = Ledger::new(&weir);
    let mut regular = established(&ledger, 1).remove(0);
    let idle = |sent: &[u8]| {
        let mut caller = ledger.connect();
        caller.send(sent).unwrap();
        caller
    };
    let idlers: Vec<_> = [&b""[..], b"POST /validate HTTP/1.1\r\nHost: loc"]
        .repeat(30)
        .into_iter()
        .map(idle)
        .collect();

    ledger.ask(&Review::status_write(1));
    idlers.into_iter().for_each(assert_closed_by_weir);
    ledger.ask_on(&mut regular, &Review::status_write(1));
    ledger.assert_nothing_lost();
}

#[test]
fn bodies_that_stall_get_a_408_and_hold_up_no_review() {
    let weir = weir().start();
    let ledger = Ledger::new(&weir);
    // Together they announce several times the memory that weir has for bodies.
    let announced = [MIB, 8 * MIB].map(|bytes| Review::status_write(0).of_size(bytes).within(15));
    let stall = |review: &Review| {
        let mut caller = ledger.connect();
        caller
            .send(&[&review.head(), &review.body.as_bytes()[..100]].concat())
            .unwrap();
        caller
    };
    let stalled: Vec<_> = announced.iter().cycle().take(100).map(stall).collect();

    for bytes in [5_000, 450_000, 2 * MIB] {
        ledger.ask(&Review::status_write(1).of_size(bytes));
    }
    assert_healthy(&weir);

    for mut caller in stalled {
        assert_eq!(caller.receive().unwrap().code, 408);
    }
    assert_eq!(rejected(&weir, "slow"), 100);
    ledger.assert_nothing_lost();
}

#[test]
fn a_review_that_comes_a_few_bytes_at_a_time_gets_its_verdict() {
    let weir = weir().start();
    let ledger = Ledger::new(&weir);
    let (mut caller, review) = (ledger.connect(), Review::status_write(1).of_size(40_000));
    for piece in review.request().chunks(7) {
        caller.send(piece).unwrap();
    }
    ledger.check(&review, &caller.receive().unwrap());
    ledger.assert_nothing_lost();
}

#[test]
fn a_client_that_reads_its_answers_late_gets_them_in_order_and_holds_up_no_other() {
    let weir = weir().start();
    let ledger = Ledger::new(&weir);
    let reviews: Vec<_> = (0..20).map(Review::status_write).collect();
    let mut deaf = ledger.connect();
    deaf.send(&reviews.iter().flat_map(Review::request).collect::<Vec<_>>())
        .unwrap();

    ledger.ask(&Review::status_write(1));

    for review in &reviews {
        ledger.check(review, &deaf.receive().unwrap());
    }
    ledger.assert_nothing_lost();
}

#[test]
fn idle_clients_of_the_ops_port_do_not_crowd_out_a_probe() {
    let _turn = many_descriptors();
    let weir = weir().start();
    let address = weir.ops().url().trim_start_matches("http://");
    let probe = || {
        let (mut socket, mut status) = (caller::open(address).unwrap(), [0; 12]);
        socket
            .write_all(b"GET /healthz HTTP/1.1\r\nHost: weir\r\n\r\n")
            .unwrap();
        socket.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 200");
        socket
    };
    let kept_open: Vec<_> = (0..300).map(|_| probe()).collect();
    assert_closed_by_weir(&kept_open[0]);
}
