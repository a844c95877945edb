//! The Flink operator, as the rules for any operator see it.

use super::{DEPLOYMENTS, GROUP, SESSION_JOBS, SNAPSHOTS, Write, checks, state::edit::Workload};
use crate::policy::core::{
    Difference, Facts, KnownOperator, Need, Request, Webhook,
    annotations::{PROTECT_STATE, SET_BY_PEOPLE},
    cel,
    invariant::StatusGuard,
    operator::{Edit, Examination, ListedCheck, Specs},
    webhook::{SPEC_IS_WRITTEN, Subject},
};
use crate::policy::guards::invalid_spec::means_the_same;

/// The creation of a Flink resource, and each change of its spec or of the annotations that people give it for weir.
pub const SPEC_WRITES: Webhook = Webhook::validating(
    "specs",
    &["CREATE", "UPDATE"],
    subject(&[DEPLOYMENTS, SESSION_JOBS, SNAPSHOTS], || {
        let keys = cel::list(&SET_BY_PEOPLE);
        format!(
            "{SPEC_IS_WRITTEN} || {keys}.exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])"
        )
    }),
);

pub const SPECS: Specs = Specs {
    defaults: &[
        ("/job", "args", "[]"),
        ("/job", "parallelism", "0"),
        ("/job", "state", r#""running""#),
        ("/job", "upgradeMode", r#""stateless""#),
        ("/jobManager", "replicas", "1"),
        ("", "flinkConfiguration", "{}"),
    ],
    suspension: ("/job", "state", r#""suspended""#),
};

pub const fn subject(resources: &'static [&'static str], filter: fn() -> String) -> Subject {
    Subject::Resources {
        operator: "flink",
        group: GROUP,
        resources,
        filter,
    }
}

pub struct Flink;

impl KnownOperator for Flink {
    fn status(&self) -> &'static StatusGuard {
        &super::status::GUARD
    }

    fn specs(&self) -> &'static Specs {
        &SPECS
    }

    fn checks(&self) -> Vec<ListedCheck> {
        checks::CHECKS.iter().map(|check| check.listed()).collect()
    }

    fn examine(&self, request: &Request, facts: &Facts) -> Result<Examination, Need> {
        checks::examine(request, facts)
    }

    fn predict(&self, request: &Request, facts: &Facts) -> Result<Option<Edit>, Need> {
        if ![DEPLOYMENTS, SESSION_JOBS].contains(&request.review.resource) {
            return Ok(None);
        }
        let Some((write, _)) = Write::whole(request, facts)?.found() else {
            return Ok(None);
        };
        let [stored, sent] = write.specs();
        let is_same =
            stored == sent || (request.by_operator && means_the_same(&SPECS, stored, sent, None));
        let [was, is] = [&write.stored, &write.sent].map(|it| it.protects_state);
        let lifts_protection = was != is && (was == Some(true) || is == Some(false));
        if is_same && !lifts_protection {
            return Ok(None);
        }
        let prediction = match write.effect.get() {
            Some(known) => known.clone(),
            None => {
                let mut job = Workload::of(&write.stored, request.config.section(), facts)?;
                // Only if a rule has asked it already.
                let _ = job.ask_job_manager(facts);
                job.edit(&write.sent.spec).plain()
            }
        };
        let mut edit = Edit::new(prediction, write.specs());
        if lifts_protection {
            edit.prediction.notes.push("Its protection is lifted");
            let [stored, sent] = [was, is].map(|value| value.map(|value| format!("\"{value}\"")));
            edit.differences.insert(
                0,
                Difference {
                    field: format!("metadata.annotations.{PROTECT_STATE}"),
                    stored,
                    sent,
                },
            );
        }
        Ok(Some(edit))
    }
}
