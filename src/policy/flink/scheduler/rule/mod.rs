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

use crate::policy::core::{
    Decision, Facts, FailsClosed, Node, Request, Review, Rule, Ruling, Webhook, allow,
    annotations::{ADAPTIVE_SCHEDULER, ADDED_SCHEDULER},
    decide, note, warning,
};
use crate::policy::flink::{
    self,
    scheduler::{self, ADAPTIVE, KEY},
};
use plan::{Grounds, Plan, Write};

pub const ID: &str = "adaptive-scheduler";

pub const RULE: Rule = Rule {
    id: ID,
    webhooks: &[&Webhook::mutating(
        ID,
        &["CREATE", "UPDATE"],
        flink::known::subject(&[flink::DEPLOYMENTS], filter::filter),
    )],
    fails_closed: FailsClosed::Never,
    judge,
};

fn judge(request: &Request, _: &Facts) -> Ruling {
    let review = request.review;
    if review.is_being_deleted() {
        return Ok(None);
    } else if !is_readable(review) {
        return allow("the object cannot be read");
    }
    let flink::model::write::Write {
        stored, sent: new, ..
    } = flink::model::write::Write::of(request);
    let old = review.old_object.is_object().then_some(&**stored);
    let write = Write {
        new,
        old,
        operator: request.config.section(),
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
    let would = match plan {
        Plan::Pin(grounds) => Some(would_pin(grounds)),
        Plan::PutBack => Some(format!("{REMOVAL_RESTARTS}. weir would put it back")),
        // Keeping and removing weir's own key go on in warn mode, since to stop would restart jobs.
        _ => None,
    };
    let spared = would.zip(request.spared_by(ID));
    let (marks, patch) = patch::carry_out(
        if spared.is_some() { Plan::Leave } else { plan },
        &write,
        review,
    );
    let decision = match spared {
        Some((would, by)) => warning(format!("{would}, but {}", by.reason())).into(),
        None => explain(plan, &write, review, &marks),
    };
    decide(decision.with_patch(patch))
}

fn is_readable(review: &Review) -> bool {
    let is_map = |node: Node| node.is_object() || !node.is_set();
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

fn explain(plan: Plan, write: &Write, review: &Review, marks: &Marks) -> Decision {
    let edits_spec = || review.object.get("spec") != review.old_object.get("spec");
    // `kubectl replace` drops the key together with weir's annotations, and its user meant nothing by that.
    let drops_key_on_purpose =
        write.new.spec.flat_scheduler.is_none() && write.new.annotation(ADDED_SCHEDULER).is_some();
    Decision::from(match plan {
        Plan::Pin(grounds) => warning(format!(
            "{}. {KEY}: {ADAPTIVE} is now pinned in the spec, so that the job can scale in place",
            unseen(grounds)
        ))
        .fix(UNDO),
        Plan::Advise(grounds) if write.managed_by_terraform => warning(format!(
            "{}, but Terraform manages this object",
            would_pin(grounds)
        ))
        .fix(ADD_TO_MANIFEST),
        Plan::Advise(grounds) => warning(format!(
            "{}, but the object has no room for that",
            would_pin(grounds)
        ))
        .fix("Put that key in your manifest, so that the job can scale in place"),
        Plan::PutBack => warning(format!(
            "{REMOVAL_RESTARTS}. weir put {KEY}: {ADAPTIVE} back"
        ))
        .fix(UNDO),
        Plan::Remove(why) => warning(format!(
            "weir took its {KEY}: {ADAPTIVE} out of the spec: {why}"
        )),
        Plan::Keep
            if write.managed_by_terraform && (writer::is_terraform(review) || edits_spec()) =>
        {
            warning(format!(
                "weir keeps its {KEY}: {ADAPTIVE} in the spec, because removing it restarts the job"
            ))
            .fix(ADD_TO_MANIFEST)
        }
        Plan::Keep if drops_key_on_purpose => warning(format!(
            "weir put {KEY}: {ADAPTIVE} back, because removing it restarts the job"
        ))
        .fix(UNDO),
        Plan::Keep | Plan::Leave => {
            let mark = scheduler::truth(marks.adaptive);
            let stored = write.old.and_then(|old| old.annotation(ADAPTIVE_SCHEDULER));
            return Decision {
                is_routine: plan == Plan::Leave && stored.unwrap_or("false") == mark,
                ..note(format!(
                    "marked {mark}. {}",
                    marks.reason.trim_end_matches('.')
                ))
                .into()
            };
        }
    })
}
