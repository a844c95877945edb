//! Reviews at and past the limits of size and memory.

use std::sync::Barrier;

use weir_lab::{PATIENCE, Weir, cpu_turn, eventually};

use super::caller::head;
use super::ledger::Ledger;
use super::review::{MIB, Review};
use super::{assert_healthy, assert_stayed_under_the_charts_memory_limit, at_once, rejected, weir};

const MAX_REVIEW_BYTES: usize = 8 * MIB;
const MAX_VALUES: usize = 600_000;

/// As on a large node, where the allocator keeps memory for each thread.
fn weir_on_many_cores() -> Weir {
    let weir = weir().env("TOKIO_WORKER_THREADS", "64");
    weir.env("MALLOC_ARENA_MAX", "512").start()
}

#[test]
fn many_8_mib_reviews_at_once_are_answered_or_shed_within_the_charts_memory() {
    const CALLERS: usize = 40;
    let _turn = cpu_turn();
    let weir = weir_on_many_cores();
    let ledger = Ledger::new(&weir);
    // All hold back their last byte until each has either sent the rest or been shed.
    let all_sent = Barrier::new(CALLERS + 1);
    let may_finish = Barrier::new(CALLERS + 1);
    let send = |number| {
        let review = Review::status_write(number).of_size(MAX_REVIEW_BYTES);
        let (mut caller, (most, last)) = (
            ledger.connect(),
            review.body.as_bytes().split_at(MAX_REVIEW_BYTES - 1),
        );
        caller
            .send(&review.head())
            .and_then(|()| caller.send(most))
            .ok();
        all_sent.wait();
        may_finish.wait();
        let response = caller
            .ask(last)
            .ok()
            .filter(|response| response.code != 503);
        response.map(|response| ledger.check(&review, &response))
    };

    let (outcomes, meanwhile) = std::thread::scope(|scope| {
        let callers = scope.spawn(|| at_once(CALLERS, send));
        all_sent.wait();
        let meanwhile = scope.spawn(|| {
            assert_healthy(&weir);
            ledger.ask(&Review::status_write(1).of_size(450_000));
        });
        let meanwhile = meanwhile.join();
        may_finish.wait();
        (callers.join().unwrap(), meanwhile)
    });

    meanwhile.unwrap();
    let answered = outcomes.iter().flatten().count();
    assert!((4..CALLERS).contains(&answered), "{answered} were answered");
    assert_eq!(rejected(&weir, "overloaded"), CALLERS - answered);
    ledger.ask(&Review::status_write(1).of_size(MAX_REVIEW_BYTES));
    ledger.assert_nothing_lost();
    assert_stayed_under_the_charts_memory_limit(&weir);
}

#[test]
fn a_stream_of_8_mib_reviews_leaves_no_memory_behind_on_each_thread() {
    let _turn = cpu_turn();
    let weir = weir_on_many_cores();
    let ledger = Ledger::new(&weir);
    at_once(4, |_| {
        for number in 0..12 {
            ledger.ask(&Review::status_write(number).of_size(MAX_REVIEW_BYTES));
        }
    });
    ledger.assert_nothing_lost();
    assert_stayed_under_the_charts_memory_limit(&weir);
}

#[test]
fn a_review_past_8_mib_gets_a_413_before_its_body_is_sent() {
    let weir = weir().start();
    let ledger = Ledger::new(&weir);
    let response = ledger
        .connect()
        .ask(&head("/validate", MAX_REVIEW_BYTES + 1))
        .unwrap();
    assert_eq!(response.code, 413);
    assert_eq!(
        response.answer()["status"]["message"],
        "the review is larger than 8 MiB"
    );
    ledger.ask(&Review::status_write(1));
    ledger.assert_nothing_lost();
}

#[test]
fn an_endless_body_of_no_announced_length_is_cut_off() {
    let weir = weir().start();
    let ledger = Ledger::new(&weir);
    let mut caller = ledger.connect();
    caller.send(b"POST /validate?timeout=30s HTTP/1.1\r\nHost: weir\r\nTransfer-Encoding: chunked\r\n\r\n").unwrap();
    let chunk = format!("{MIB:x}\r\n{}\r\n", " ".repeat(MIB));
    let taken = (0..100)
        .take_while(|_| caller.send(chunk.as_bytes()).is_ok())
        .count();
    assert!(taken < 100, "weir took 100 MiB");
    eventually("it is counted", || rejected(&weir, "too-large") == 1);
    ledger.ask(&Review::status_write(1));
    ledger.assert_nothing_lost();
}

/// A stale write whose statuses differ in two long lists, which the rule has to take apart.
fn with_values(count: usize) -> Review {
    let [sent, stored] = ["0,", "1,"].map(|item| format!("[{}0]", item.repeat(count / 2)));
    Review::status_write(1).with_extra([&sent, &stored])
}

#[test]
fn a_review_of_millions_of_tiny_values_gets_a_413() {
    let _turn = cpu_turn();
    let weir = weir().start();
    let ledger = Ledger::new(&weir);
    let response = ledger
        .connect()
        .ask(&with_values(4_000_000).request())
        .unwrap();
    assert_stayed_under_the_charts_memory_limit(&weir);
    assert_eq!(response.code, 413);
    assert_eq!(
        response.answer()["status"]["message"],
        "the review holds more than 600000 JSON values"
    );
    ledger.ask(&Review::status_write(1));
    ledger.assert_nothing_lost();
}

#[test]
fn reviews_with_as_many_values_as_allowed_are_answered_or_shed_within_the_charts_memory() {
    let _turn = cpu_turn();
    let weir = weir_on_many_cores();
    let ledger = Ledger::new(&weir);
    at_once(6, |_| {
        let review = with_values(MAX_VALUES - 1000).within(10);
        let response = ledger.connect().ask(&review.request()).unwrap();
        if response.code != 503 {
            ledger.check(&review, &response);
        }
    });
    ledger.assert_nothing_lost();
    assert_stayed_under_the_charts_memory_limit(&weir);
}

#[test]
fn millions_of_values_inside_a_string_are_judged_within_the_charts_memory() {
    let _turn = cpu_turn();
    let weir = weir().start();
    let ledger = Ledger::new(&weir);
    let embedded = |item: &str, count| format!(r#""{{\"a\":[{}0]}}""#, item.repeat(count));
    let many_strings = |item| format!("[{}]", vec![embedded(item, 40_000); 45].join(","));

    for [sent, stored] in [
        ["0,", "1,"].map(|item| embedded(item, 1_900_000)),
        ["0,"; 2].map(many_strings),
    ] {
        ledger.ask(
            &Review::operators_stale_write("warned")
                .with_extra([&sent, &stored])
                .within(PATIENCE.as_secs()),
        );
    }

    ledger.assert_nothing_lost();
    assert_stayed_under_the_charts_memory_limit(&weir);
}
