//! `stale-status`: a write with a current resourceVersion that takes the status back.

use super::fence::Standing;
use super::stale_version::LastWriters;
use super::{Decision, RuleId, SparedBy};
use crate::policy::config::Config;
use crate::policy::decision::override_command;
use crate::policy::difference::Differences;
use crate::policy::operators::{Breach, Guarded, StatusWrite};
use crate::policy::review::Review;
use crate::policy::secrets;

const RULE: RuleId = RuleId::StaleStatus;

/// A write that breaks an invariant. What becomes of it depends on who wrote it.
pub struct Suspect {
    breaches: Vec<Breach>,
    by_operator: bool,
    strict: bool,
}

pub fn examine(
    review: &Review<'_>,
    guarded: Guarded<'_>,
    config: &Config,
) -> Result<Suspect, &'static str> {
    let metadata = review.old_object.get("metadata");
    if metadata.get("deletionTimestamp").is_set() {
        return Err("the object is being deleted");
    }
    if !review.object.is_object() {
        return Err("the review holds no object to read");
    }
    let write = StatusWrite {
        stored: review.old_object.get("status"),
        sent: review.object.get("status"),
        stored_metadata: metadata,
        sent_metadata: review.object.get("metadata"),
        generation: metadata.get("generation").as_i64(),
        by_operator: config.is_operator(&review.user),
    };
    let breaches = guarded.breaches(&write);
    if breaches.is_empty() || write.stored.same_as(write.sent) {
        return Err("the status does not go back");
    }
    Ok(Suspect {
        breaches,
        by_operator: write.by_operator,
        strict: config.stale_status.refuse_operator_in_charge,
    })
}

pub fn filter(guarded: Guarded<'_>) -> String {
    format!(
        "!has(oldObject.metadata.deletionTimestamp) && ({})",
        guarded.filter()
    )
}

impl Suspect {
    pub fn depends_on_standing(&self) -> bool {
        self.by_operator && !self.only_warns()
    }

    fn only_warns(&self) -> bool {
        self.breaches.iter().all(|breach| breach.only_warns)
    }

    pub fn judge(
        &self,
        review: &Review<'_>,
        standing: &Standing,
        spared_by: Option<SparedBy>,
    ) -> Decision {
        let acts: Vec<_> = self
            .breaches
            .iter()
            .map(|breach| format!("{} ({})", breach.what, breach.invariant))
            .collect();
        let what = format!("this write by {} {}.", review.writer(), acts.join(", and "));
        let way_past = format!(
            "If it is intended, allow it first:\n  {}",
            override_command(RULE, review)
        );
        let decision = match (self.by_operator, standing) {
            _ if self.only_warns() => Decision::warn(
                RULE,
                &format!(
                    "{what} A healthy operator rarely does that. If it recurs, restart the operator."
                ),
            ),
            (false, _) => {
                let what = format!(
                    "{what} It looks like an old copy: read the object again, and write on top of its status."
                );
                Decision::object(RULE, &what, &way_past, spared_by)
            }
            (true, Standing::Deposed(why)) => {
                let what = format!(
                    "{what} That operator is no longer in charge: {why}. Delete its pod if it does not stop by itself."
                );
                Decision::object(RULE, &what, &way_past, spared_by)
            }
            (true, Standing::InCharge) => {
                let what = format!(
                    "{what} The operator's cached status is out of date. If it does not recover, restart the operator."
                );
                Decision::object(
                    RULE,
                    &what,
                    &way_past,
                    if self.strict {
                        spared_by
                    } else {
                        Some(SparedBy::Operator)
                    },
                )
            }
        };
        let stored = review.old_object.get("status");
        Decision {
            announces: true,
            last_writer: LastWriters::of(review.old_object).status_manager(),
            differences: Differences::between(stored, review.object.get("status")).kept,
            overwritten_status: (decision.warns && stored.is_set())
                .then(|| secrets::hide(stored.to_value())),
            ..decision
        }
    }
}
