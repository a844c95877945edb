//! Checks each answer as it comes, and at the end that the audit log holds exactly those decisions.

use std::sync::Mutex;
use std::time::Instant;

use weir_lab::{Weir, eventually_some, text};

use super::caller::{Caller, Response, Server};
use super::review::Review;

pub struct Ledger<'a> {
    weir: &'a Weir,
    server: Server,
    /// The uid, rule and verdict.
    answered: Mutex<Vec<[String; 3]>>,
}

impl<'a> Ledger<'a> {
    pub fn new(weir: &'a Weir) -> Self {
        Self {
            weir,
            server: Server::of(weir),
            answered: Mutex::default(),
        }
    }

    #[track_caller]
    pub fn connect(&self) -> Caller {
        self.server.connect().expect("weir takes a connection")
    }

    /// Asks on a new connection, and returns the decision's message. It must come before the review's timeout.
    #[track_caller]
    pub fn ask(&self, review: &Review) -> String {
        self.ask_on(&mut self.connect(), review)
    }

    #[track_caller]
    pub fn ask_on(&self, caller: &mut Caller, review: &Review) -> String {
        let (request, start) = (review.request(), Instant::now());
        let response = caller.ask(&request).expect("an answer");
        assert!(
            start.elapsed() < review.timeout,
            "the API server would have given up"
        );
        self.check(review, &response)
    }

    #[track_caller]
    pub fn check(&self, review: &Review, response: &Response) -> String {
        let answer = response.answer();
        let decision = [
            "/uid",
            "/auditAnnotations/rule",
            "/auditAnnotations/verdict",
        ]
        .map(|field| text(&answer, field));
        assert_eq!(
            decision,
            [&review.uid, review.rule, review.verdict],
            "{answer}"
        );
        assert_eq!(response.code, 200);
        assert_eq!(answer["allowed"], review.verdict != "refused");
        self.answered
            .lock()
            .expect("the answers")
            .push(decision.map(String::from));
        text(&answer, "/auditAnnotations/message").to_owned()
    }

    #[track_caller]
    pub fn assert_nothing_lost(self) {
        let mut answered = self.answered.into_inner().expect("the answers");
        assert!(!answered.is_empty(), "no review was answered");
        let records = eventually_some("each answer has its audit record", || {
            Some(self.weir.audit_records()).filter(|records| records.len() >= answered.len())
        });
        let decision =
            |record| ["/uid", "/rule", "/verdict"].map(|field| text(record, field).to_owned());
        let mut recorded: Vec<_> = records.iter().map(decision).collect();
        recorded.sort();
        answered.sort();
        assert_eq!(recorded, answered);
    }
}
