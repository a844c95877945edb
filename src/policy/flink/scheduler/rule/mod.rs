//! `adaptive-scheduler`: marks whether a deployment runs the adaptive scheduler, and writes that into the
//! spec, where the operator can see it, when doing so restarts nothing (FLINK-39370).

mod filter;
mod marks;
mod patch;
mod plan;
#[cfg(test)]
mod tests;

mod writer;

pub use marks::{Marks, marks};

use crate::policy::core::annotations::{ADAPTIVE_SCHEDULER, ADDED_SCHEDULER};
use crate::policy::core::decision::Decision;
use crate::policy::core::facts::{Facts, Need};
use crate::policy::core::json::Node;
use crate::policy::core::review::Review;
use crate::policy::core::rule::{Declaration, FailsClosed, Request, Rule, Ruling};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::webhook::{Phase, Webhook};
use crate::policy::flink::scheduler::{self, ADAPTIVE, KEY};
use crate::policy::flink::{self, Operator};
use plan::{Grounds, Plan, Write};

const RULE: RuleId = RuleId::AdaptiveScheduler;

pub struct AdaptiveScheduler<'a>(pub &'a Operator);

const WEBHOOK: Webhook = Webhook {
    name: "adaptive-scheduler",
    phase: Phase::Mutating,
    operations: &["CREATE", "UPDATE"],
    subject: flink::known::subject(&[flink::DEPLOYMENTS], filter::filter),
};

impl Rule for AdaptiveScheduler<'_> {
    fn declaration(&self) -> Declaration {
        Declaration {
            id: RULE,
            webhooks: vec![&WEBHOOK],
            fails_closed: FailsClosed::Never,
        }
    }

    fn judge(&self, request: &Request<'_>, _: &Facts) -> Result<Ruling, Need> {
        let review = request.review;
        if review.old_object.at("metadata.deletionTimestamp").is_set() {
            return Ok(Ruling::Abstain);
        }
        if !is_readable(review) {
            return Ok(Decision::allow(RULE, "the object cannot be read").into());
        }
        let flink::model::write::Write { stored, sent: new } =
            flink::model::write::Write::of(request);
        let old = review.old_object.is_object().then_some(&**stored);
        let write = Write {
            new,
            old,
            operator: self.0,
            key_is_weirs: writer::sends_weirs_key(review, new, old),
            key_was_weirs: old
                .iter()
                .any(|old| writer::stored_key_is_weirs(review, old)),
            is_copy: writer::sends_a_copy(review),
            returns_to_stable: old
                .iter()
                .any(|old| writer::sends_the_stable_spec(new, old)),
            managed_by_terraform: writer::terraform_manages(review),
            has_room: patch::has_room_for_key(review),
        };
        let plan = match review.object.get("spec").is_object() {
            true => write.plan(),
            false => Plan::Leave,
        };
        let (marks, patch) = patch::carry_out(plan, &write, review);
        let enforced = explain(plan, &write, review, &marks).with_patch(patch);
        let would = match plan {
            Plan::Pin(grounds) => would_pin(grounds),
            Plan::PutBack => format!("{REMOVAL_RESTARTS}. weir would put it back"),
            // Keeping and removing weir's own key go on in warn mode, since to stop would restart jobs.
            _ => return Ok(enforced.into()),
        };
        let (_, patch) = patch::carry_out(Plan::Leave, &write, review);
        Ok(Ruling::Intervention {
            enforced,
            spared: Box::new(move |by| {
                Decision::warn(RULE, format!("{would}, but {}", by.reason())).with_patch(patch)
            }),
        })
    }
}

fn is_readable(review: &Review<'_>) -> bool {
    let is_map = |node: Node<'_>| node.is_object() || !node.is_set();
    ["metadata.annotations", "spec", "spec.flinkConfiguration"]
        .iter()
        .all(|path| is_map(review.object.at(path)))
        && review.object.get("metadata").is_object()
        && (review.operation != "UPDATE" || review.old_object.is_object())
}

const REMOVAL_RESTARTS: &str =
    "removing jobmanager.scheduler restarts the job, which is adaptive without it too";
const UNDO: &str = "To undo that, write a value of your own, such as jobmanager.scheduler: Default";
const ADD_TO_MANIFEST: &str = "Terraform fails on a key that its manifest lacks. Put jobmanager.scheduler: Adaptive in the manifest";

fn unseen(grounds: Grounds) -> String {
    let why = match grounds {
        Grounds::Spec(source) => format!("{} makes it adaptive", source.description()),
        Grounds::JobManager => "the running JobManager is adaptive".to_owned(),
    };
    format!("{why}, unseen by the operator")
}

fn would_pin(grounds: Grounds) -> String {
    format!(
        "{}. weir would pin {KEY}: {ADAPTIVE} in the spec",
        unseen(grounds)
    )
}

fn explain(plan: Plan, write: &Write<'_>, review: &Review<'_>, marks: &Marks) -> Decision {
    let edits_spec = || review.object.get("spec") != review.old_object.get("spec");
    // `kubectl replace` drops the key together with weir's annotations, and its user meant nothing by that.
    let drops_key_on_purpose =
        write.new.spec.flat_scheduler.is_none() && write.new.annotation(ADDED_SCHEDULER).is_some();
    let warn = |what: String| Decision::warn(RULE, what);
    match plan {
        Plan::Pin(grounds) => warn(format!(
            "{}. {KEY}: {ADAPTIVE} is now pinned in the spec, so that the job can scale in place",
            unseen(grounds)
        ))
        .fix(UNDO),
        Plan::Advise(grounds) if write.managed_by_terraform => warn(format!(
            "{}, but Terraform manages this object",
            would_pin(grounds)
        ))
        .fix(ADD_TO_MANIFEST),
        Plan::Advise(grounds) => warn(format!(
            "{}, but the object has no room for that",
            would_pin(grounds)
        ))
        .fix("Put that key in your manifest, so that the job can scale in place"),
        Plan::PutBack => warn(format!(
            "{REMOVAL_RESTARTS}. weir put {KEY}: {ADAPTIVE} back"
        ))
        .fix(UNDO),
        Plan::Remove(why) => warn(format!(
            "weir took its {KEY}: {ADAPTIVE} out of the spec: {why}"
        )),
        Plan::Keep
            if write.managed_by_terraform && (writer::is_terraform(review) || edits_spec()) =>
        {
            warn(format!(
                "weir keeps its {KEY}: {ADAPTIVE} in the spec, because removing it restarts the job"
            ))
            .fix(ADD_TO_MANIFEST)
        }
        Plan::Keep if drops_key_on_purpose => warn(format!(
            "weir put {KEY}: {ADAPTIVE} back, because removing it restarts the job"
        ))
        .fix(UNDO),
        Plan::Keep | Plan::Leave => {
            let mark = scheduler::truth(marks.adaptive);
            let stored = write.old.and_then(|old| old.annotation(ADAPTIVE_SCHEDULER));
            Decision {
                is_routine: plan == Plan::Leave && stored.unwrap_or("false") == mark,
                ..Decision::allow(
                    RULE,
                    format!("marked {mark}. {}", marks.reason.trim_end_matches('.')),
                )
            }
        }
    }
}
