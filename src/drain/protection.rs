//! Finds a protected job before a drain touches anything.

use kube::api::DeleteParams;

use super::plan::Plan;
use super::target::Drain;
use crate::policy::core::annotations::PROTECT_STATE;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text::first_few;
use crate::policy::flink::model::values;
use crate::render::say;

impl Drain {
    /// Says which jobs are protected, and how to go on, if any is.
    pub(super) async fn stops_at_protected_job(&self, plan: &Plan) -> bool {
        let protects = |annotation| {
            self.config
                .state_loss
                .protects(&self.cluster.namespace, annotation)
        };
        let mut protected = Vec::new();
        for job in &plan.session_jobs {
            if protects(job.protects_state)
                || (job.protects_state.is_none() && self.is_refused(&job.name).await)
            {
                protected.push(format!("flinksessionjob/{}", job.name));
            }
        }
        // The cluster's annotation speaks for the jobs that have no resource. A savepoint keeps their state.
        let is_managed = |id| {
            plan.session_jobs
                .iter()
                .any(|job| job.job_id.as_ref() == Some(id))
        };
        let cancels_unmanaged =
            !self.options.takes_savepoints && plan.jobs.iter().any(|job| !is_managed(&job.id));
        let annotation = self.cluster.annotation(PROTECT_STATE);
        if cancels_unmanaged && protects(annotation.and_then(|value| values::boolean(value.trim())))
        {
            protected.push(format!("flinkdeployment/{}", self.cluster.name));
        }
        if protected.is_empty() {
            return false;
        }
        say(&format!(
            "Stopped, because the state of {} is protected.",
            first_few(&protected)
        ));
        say(
            "To go on, lift the protection, and run this again. With --savepoint the state is kept.",
        );
        say(&self.kubectl(&format!(
            "annotate --overwrite {} {PROTECT_STATE}=false",
            protected.join(" ")
        )));
        true
    }

    /// A dry run asks the weir in the cluster, whose `stateLoss.protectNamespaces` this command may not have been given.
    async fn is_refused(&self, name: &str) -> bool {
        let dry_run = self.delete(name, &DeleteParams::default().dry_run()).await;
        dry_run
            .is_err_and(|error| format!("{error:#}").contains(&format!("{}: ", RuleId::StateLoss)))
    }
}
