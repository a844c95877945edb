//! One delete of a session cluster: what would become of it, and how to say that.

use jiff::Timestamp;

use crate::policy::core::app::Tool;
use crate::policy::core::decision::{Decision, SparedBy};
use crate::policy::core::diagnostic::Fix;
use crate::policy::core::review::Review;
use crate::policy::core::rule::{Objection, Ruling};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::{deploy_tools, remedies};
use crate::policy::flink::model::values;
use crate::policy::flink::session::deletion::{self, Blockers, Switches};
use crate::policy::flink::session::running::{JobQuery, RunningJobs};
use crate::policy::flink::{FlinkDeployment, RecordedSpec, SessionJob, Version};

const RULE: RuleId = RuleId::BlockedDelete;

pub struct ClusterDelete<'a> {
    pub review: &'a Review<'a>,
    pub cluster: &'a FlinkDeployment,
    pub switches: Switches,
    pub operator_version: Version,
    /// Its sender may never try again, so a refusal needs more than a blocker.
    pub never_retries: bool,
}

impl ClusterDelete<'_> {
    pub fn hangs_as_never_deployed(&self) -> bool {
        self.cluster.last_reconciled == RecordedSpec::Absent
            && self.operator_version >= deletion::WAITS_FOR_UNMANAGED_JOBS
    }

    pub fn job_query(&self) -> JobQuery {
        JobQuery {
            is_proof: match self.cluster.helm_release {
                _ if self.never_retries => |_| false,
                Some(_) => |job| job.deleted_at.is_none() && job.helm_release.is_none(),
                None => |job| job.deleted_at.is_none(),
            },
            ..JobQuery::all(
                self.cluster,
                self.switches.unmanaged_jobs && !self.hangs_as_never_deployed(),
            )
        }
    }

    /// Whether every blocker is on its way out, or is a session job of the cluster's own release.
    pub fn helm_deletes_all(
        &self,
        blockers: &Blockers<'_>,
        has_lingered: impl Fn(Timestamp) -> bool,
    ) -> bool {
        let goes = |job: &&SessionJob| match job.deleted_at {
            Some(deleted) => !has_lingered(deleted),
            None => job.helm_release == self.cluster.helm_release,
        };
        self.cluster.helm_release.is_some()
            && blockers.session_jobs.iter().all(goes)
            && !blockers.unmanaged_jobs.iter().any(|job| job.runs_on())
    }

    /// Why it would hang all the same, to delete the cluster first and its session jobs next.
    pub fn why_jobs_cannot_follow(&self, blockers: &Blockers<'_>) -> Option<String> {
        let jobs = || blockers.session_jobs.iter();

        if self.hangs_as_never_deployed() {
            return Some("the operator hangs on a cluster that never deployed".to_owned());
        }
        let is_foreground = deploy_tools::is_foreground_delete(self.review);
        if (is_foreground || !self.cluster.ready)
            && jobs().any(|job| !job.has_nothing_to_cancel())
            && deletion::waits_for_job_manager(&self.cluster.spec, self.operator_version)
        {
            let cause = match is_foreground {
                true => "a foreground delete removes the JobManager at once",
                false => "the cluster is not READY",
            };
            return Some(format!(
                "{cause}, and the operator cannot cancel them without it"
            ));
        }
        let runs_on = |job: &&&SessionJob| {
            let switch = job
                .spec
                .flink_configuration
                .get(deletion::BLOCK_ON_SESSION_JOBS);
            switch.and_then(values::boolean) == Some(false) && !job.has_nothing_to_cancel()
        };
        let job = jobs().find(runs_on)?;
        (self.switches.unmanaged_jobs && self.operator_version >= deletion::HAS_SESSION_JOB_SWITCH)
            .then(|| {
                format!(
                    "{} turns block-on-session-jobs off, so its job would never be cancelled",
                    job.name
                )
            })
    }

    /// For a cluster on which no job is known to stay.
    pub fn admit(&self, running: &RunningJobs, blockers: &Blockers<'_>) -> Decision {
        if let Some(why) = running
            .list_failure
            .as_ref()
            .filter(|_| self.switches.session_jobs)
        {
            return self.may_hang(&format!("weir could not list its FlinkSessionJobs: {why}"));
        }
        if self.hangs_as_never_deployed() {
            let what = format!(
                "session cluster {} never deployed, and the operator can hang on such a delete",
                self.name()
            );
            return Decision::warn(RULE, what).fix("If it does, check that no Deployment of that name is left, and remove the finalizer by hand");
        }
        match running.job_manager.failure() {
            Some(why) => self.may_hang(&format!(
                "weir could not ask its JobManager for unmanaged jobs: {why}"
            )),
            None if blockers.is_empty() => Decision::allow(RULE, "nothing holds the finalizer"),
            None => self.may_hang(&format!(
                "it has to wait for {}, which may be about to go",
                blockers.describe()
            )),
        }
    }

    pub fn admit_within_release(&self, running: &RunningJobs, blockers: &Blockers<'_>) -> Decision {
        let unknown = running.failure();
        self.may_hang(&format!(
            "it has to wait for {} of its own Helm release, which Helm deletes next if the release drops them too{}",
            blockers.describe(),
            unknown.map(|why| format!(". There may be other jobs: {why}")).unwrap_or_default()
        ))
    }

    /// `obstacle` says why it does not help that the sender may delete the jobs next.
    pub fn refuse(
        &self,
        running: &RunningJobs,
        blockers: &Blockers<'_>,
        obstacle: Option<String>,
        spared_by: Option<SparedBy>,
    ) -> Ruling {
        let knows_all = running.list_failure.is_none();
        let mut what = self.harm(blockers, knows_all);
        if let Some(obstacle) = obstacle {
            what += &format!(". {obstacle}");
        }
        let drain = deletion::drain_command(self.cluster);
        let is_in_git = self
            .cluster
            .app
            .as_ref()
            .is_some_and(|app| app.tool != Tool::Helm);
        let mut fixes = Vec::new();
        if is_in_git {
            let first = "Keep it in Git until its jobs are gone. For the edits that save them, and the order in which to remove them";
            fixes.push(Fix::run(first, drain));
        } else {
            fixes.push(Fix::run(
                "To stop its jobs with savepoints, and clear what blocks it",
                drain,
            ));
            let delete = blockers.delete_command(self.cluster).filter(|_| knows_all);
            fixes.extend(delete.map(|delete| {
                Fix::run(
                    "Or, if their state may go, delete the session jobs with kubectl",
                    delete,
                )
            }));
        }
        let regardless = remedies::override_first(
            self.review,
            self.review.old_object,
            "To delete it regardless",
            RULE,
        );
        Ruling::Objection(Objection {
            refusal: Decision {
                spared_by,
                ..Decision::refuse(RULE, what).fixes(fixes)
            },
            way_past: remedies::delete_again(self.review)
                .into_iter()
                .chain([regardless])
                .collect(),
            event: Some("DeleteRefused"),
        })
    }

    fn harm(&self, blockers: &Blockers<'_>, knows_all: bool) -> String {
        let at_least = if knows_all { "" } else { "at least " };
        let hang = |jobs: &Blockers<'_>| format!("hang on {at_least}{}", jobs.describe());
        if !deploy_tools::is_foreground_delete(self.review) || blockers.unmanaged_jobs.is_empty() {
            return format!(
                "deleting session cluster {} would {}",
                self.name(),
                hang(blockers)
            );
        }
        let killed = Blockers {
            unmanaged_jobs: blockers.unmanaged_jobs.clone(),
            ..Blockers::default()
        };
        let held = Blockers {
            session_jobs: blockers.session_jobs.clone(),
            ..Blockers::default()
        };
        format!(
            "a foreground delete of session cluster {} removes its JobManager at once, and would kill {}, with no savepoint{}",
            self.name(),
            killed.describe(),
            if held.is_empty() {
                String::new()
            } else {
                format!(", and then {}", hang(&held))
            }
        )
    }

    fn may_hang(&self, why: &str) -> Decision {
        let what = format!(
            "the delete of session cluster {} is admitted, but {why}",
            self.name()
        );
        Decision::warn(RULE, what).fix(Fix::run(
            "If it hangs",
            deletion::drain_command(self.cluster),
        ))
    }

    fn name(&self) -> String {
        format!("{}/{}", self.cluster.namespace, self.cluster.name)
    }
}
