//! One delete of a session cluster: what would become of it, and how to say that.

use std::sync::Arc;

use super::{Blockers, Leniency, Request, Ruling, Switches};
use crate::policy::core::{
    Decision, Diagnostic, Facts, NamespaceIsTerminating, Refusal, SparedBy, allow, decide,
    deploy_tools, error, note, remedies, warning,
};
use crate::policy::flink::{
    FlinkDeployment, Operator, RecordedSpec, SessionJob, Version,
    model::values,
    session::deletion::{self, drain_command},
    state::{edit::Workload, protection::Protection},
};

pub struct ClusterDelete<'a> {
    pub settings: &'a Leniency,
    pub operator: &'a Operator,
    pub request: &'a Request<'a>,
    pub facts: &'a Facts,
    pub cluster: &'a Arc<FlinkDeployment>,
    pub switches: Switches,
}

pub struct Hang {
    /// Why it does not help that the sender may delete the jobs next.
    obstacle: Option<String>,
    pub spared_by: Option<SparedBy>,
}

impl ClusterDelete<'_> {
    pub fn decide_without_jobs(&self) -> Option<Diagnostic> {
        let cluster = self.cluster;
        let (allow, warn) = (|why| Some(note(why)), |what: &str| Some(warning(what)));
        if deploy_tools::is_kubernetes_controller(self.request.review) {
            allow("Kubernetes itself is deleting it")
        } else if cluster.deleted_at.is_some() {
            allow("it is being deleted already")
        } else if !cluster.has_finalizer {
            allow("it lacks the operator's finalizer")
        } else if cluster.canary {
            allow("it is a canary")
        } else if cluster.last_reconciled == RecordedSpec::Unreadable {
            warn("cannot tell whether this delete will hang: lastReconciledSpec cannot be read")
        } else if let Some(switch) = self.switches.unreadable {
            warn(&format!(
                "this delete may hang: {switch} is neither true nor false"
            ))
        } else if !self.switches.session_jobs && !self.hangs_as_never_deployed() {
            allow("block-on-session-jobs is off, so the operator waits for no job")
        } else {
            None
        }
    }

    pub fn hangs_as_never_deployed(&self) -> bool {
        self.cluster.last_reconciled == RecordedSpec::Absent
            && self.operator_version() >= deletion::WAITS_FOR_UNMANAGED_JOBS
    }

    /// `None` if all of `blockers` may go.
    pub fn hang(&self, blockers: &Blockers) -> Option<Hang> {
        if !blockers.any_stays(|deleted| self.has_lingered(deleted)) {
            return None;
        }
        let (settings, review, release) = (
            self.settings,
            self.request.review,
            &self.cluster.helm_release,
        );
        let mut obstacle = blockers
            .session_jobs
            .iter()
            .find_map(|job| self.why_it_must_stay(job));
        let never_retries =
            settings.warn_only_accounts.matches(review.user) || deploy_tools::is_flux(review);
        let spared_by = (never_retries && obstacle.is_none()).then_some(SparedBy::Account);
        let goes = |job: &&SessionJob| {
            job.deleted_at
                .map_or(job.helm_release == *release, |at| !self.has_lingered(at))
        };
        // Helm reaches a cluster before its jobs, so theirs is no proof of a hang.
        if obstacle.is_none()
            && release.is_some()
            && blockers.session_jobs.iter().all(goes)
            && !blockers.unmanaged_jobs.iter().any(|job| job.runs_on())
        {
            let why = match settings.refuse_within_release {
                true => "blockedDelete.refuseWithinRelease is set".into(),
                false => self.why_jobs_cannot_follow(&blockers.session_jobs)?,
            };
            obstacle = Some(format!("They are of its own Helm release, but {why}"));
        }
        Some(Hang {
            obstacle,
            spared_by,
        })
    }

    /// Set for a job that the tool behind this delete cannot be counted on to delete next.
    fn why_it_must_stay(&self, job: &SessionJob) -> Option<String> {
        if job.deleted_at.is_some() {
            return None;
        }
        if let Some(mark) = job.kept_by {
            return Some(format!("{} has {mark}, so it stays", job.name));
        }
        let defaults = self.operator.defaults_in(&job.namespace);
        let workload = Workload::new(job.clone().into(), Some(self.cluster.clone()), defaults);
        (self.request.enforces(crate::policy::flink::state::RULE_ID)
            && self
                .request
                .config
                .section::<Protection>()
                .refuses_delete(&workload))
        .then(|| format!("{} is protected, so its own delete is refused", job.name))
    }

    /// Why it would hang all the same, to delete the cluster first and its session jobs next.
    fn why_jobs_cannot_follow(&self, jobs: &[&SessionJob]) -> Option<String> {
        if self.hangs_as_never_deployed() {
            return Some("the operator hangs on a cluster that never deployed".into());
        }
        let mut running = jobs
            .iter()
            .filter(|job| !job.has_nothing_to_cancel())
            .peekable();
        running.peek()?;
        let (is_foreground, version) = (self.is_foreground(), self.operator_version());
        if (is_foreground || !self.cluster.ready)
            && deletion::waits_for_job_manager(&self.cluster.spec, version)
        {
            let cause = match is_foreground {
                true => "a foreground delete removes the JobManager at once",
                false => "the cluster is not READY",
            };
            return Some(format!(
                "{cause}, and the operator cannot cancel them without it"
            ));
        }
        let SessionJob { name, .. } = running.find(|job| {
            let switch = job
                .spec
                .flink_configuration
                .get(deletion::BLOCK_ON_SESSION_JOBS);
            switch.and_then(values::boolean) == Some(false)
        })?;
        (self.switches.unmanaged_jobs && version >= deletion::HAS_SESSION_JOB_SWITCH).then(|| {
            format!("{name} turns block-on-session-jobs off, so its job would never be cancelled")
        })
    }

    /// `unlisted` and `unasked` say why there may be more session jobs, and more unmanaged ones.
    pub fn admit(
        &self,
        blockers: &Blockers,
        unlisted: Option<&str>,
        unasked: Option<&str>,
    ) -> Diagnostic {
        let (name, jobs) = (self.name(), blockers.describe());
        let why = if blockers.any_stays(|deleted| self.has_lingered(deleted)) {
            let others = unlisted
                .or(unasked)
                .map(|why| format!(". There may be other jobs: {why}"));
            let others = others.unwrap_or_default();
            format!(
                "it has to wait for {jobs} of its own Helm release, which Helm deletes next if the release drops them too{others}"
            )
        } else if let Some(why) = unlisted.filter(|_| self.switches.session_jobs) {
            format!("weir could not list its FlinkSessionJobs: {why}")
        } else if self.hangs_as_never_deployed() {
            let what = format!("{name} never deployed, and the operator can hang on such a delete");
            return warning(what).fix("If it does, check that no Deployment of that name is left, and remove the finalizer by hand");
        } else if let Some(why) = unasked {
            format!("weir could not ask its JobManager for unmanaged jobs: {why}")
        } else if blockers.is_empty() {
            return note("nothing holds the finalizer");
        } else {
            format!("it has to wait for {jobs}, which may be about to go")
        };
        warning(format!("the delete of {name} is admitted, but {why}"))
            .run("If it hangs", drain_command(self.cluster))
    }

    pub fn refuse(&self, blockers: &Blockers, knows_all: bool, hang: Hang) -> Ruling {
        let (review, cluster) = (self.request.review, self.cluster);
        if self
            .facts
            .proves(NamespaceIsTerminating(cluster.namespace.clone()))?
        {
            return allow("its namespace is being deleted");
        }
        let mut what = self.harm(
            blockers,
            if knows_all {
                "hang on"
            } else {
                "hang on at least"
            },
        );
        what.extend(hang.obstacle.map(|obstacle| format!(". {obstacle}")));
        let is_in_git = cluster.git.is_some();
        let purpose = match is_in_git {
            true => {
                "Keep it in Git until its jobs are gone. For the edits that save them, and the order in which to remove them"
            }
            false => "To stop its jobs with savepoints, and clear what blocks it",
        };
        let mut refusal = error(what).run(purpose, drain_command(cluster));
        if let Some(delete) = blockers
            .delete_command(cluster)
            .filter(|_| knows_all && !is_in_git)
        {
            refusal = refusal.run(
                "Or, if their state may go, delete the session jobs with kubectl",
                delete,
            );
        }
        let mut way_past = Vec::from_iter(remedies::delete_again(review));
        way_past.push(remedies::override_first(
            self.request,
            review.old_object,
            "To delete it regardless",
            super::ID,
        ));
        decide(Decision {
            spared_by: hang.spared_by,
            refusal: Refusal {
                way_past,
                event: Some("DeleteRefused"),
                ..Refusal::default()
            },
            ..refusal.into()
        })
    }

    fn harm(&self, blockers: &Blockers, hang_on: &str) -> String {
        let name = self.name();
        match blockers.describe_each() {
            [held, Some(killed)] if self.is_foreground() => {
                let then =
                    held.map_or(String::new(), |held| format!(", and then {hang_on} {held}"));
                format!(
                    "a foreground delete of {name} removes its JobManager at once, and would kill {killed}, with no savepoint{then}"
                )
            }
            _ => format!("deleting {name} would {hang_on} {}", blockers.describe()),
        }
    }

    fn has_lingered(&self, deleted_at: jiff::Timestamp) -> bool {
        let grace = self.settings.terminating_job_grace_seconds;
        self.facts.now.duration_since(deleted_at).as_secs() >= grace.into()
    }

    fn is_foreground(&self) -> bool {
        deploy_tools::is_foreground_delete(self.request.review)
    }

    fn operator_version(&self) -> Version {
        self.operator.version_in(&self.cluster.namespace)
    }

    fn name(&self) -> String {
        format!(
            "session cluster {}/{}",
            self.cluster.namespace, self.cluster.name
        )
    }
}
