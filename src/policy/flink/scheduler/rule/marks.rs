//! The annotations that say whether a deployment runs the adaptive scheduler.

use crate::policy::core::annotations;
use crate::policy::flink::{
    FlinkDeployment, Operator,
    scheduler::{self, ADAPTIVE, Source},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marks {
    pub adaptive: Option<bool>,
    pub reason: String,
    /// The job is adaptive, but the operator restarts it to rescale because it cannot see that (FLINK-39370).
    pub operator_misses_it: bool,
}

impl Marks {
    pub fn annotations(&self) -> [(&'static str, &str); 2] {
        [
            (
                annotations::ADAPTIVE_SCHEDULER,
                scheduler::truth(self.adaptive),
            ),
            (annotations::ADAPTIVE_SCHEDULER_REASON, &self.reason),
        ]
    }
}

/// The JobManager's answer wins over the spec, until the spec's evidence or image repository changes.
pub fn marks(deployment: &FlinkDeployment, operator: &Operator) -> Marks {
    let setup = deployment.setup(&deployment.spec, operator);
    let basis = setup.basis();
    let (evidence, source) = (basis.evidence, basis.evidence.source.description());
    let observed = deployment
        .observed
        .as_ref()
        .and_then(|observed| observed.scheduler_under(basis));
    let (adaptive, mut reason) = match (observed, evidence.adaptive) {
        (Some(name), _) => (
            Some(name == ADAPTIVE),
            format!("The running JobManager uses the {name} scheduler."),
        ),
        (None, Some(true)) => (Some(true), format!("Selected by {source}.")),
        (None, Some(false)) if evidence.source == Source::Nothing => {
            (Some(false), "Nothing in the spec selects it.".to_owned())
        }
        (None, Some(false)) => (
            Some(false),
            format!("Another scheduler is selected by {source}."),
        ),
        (None, None) => (
            None,
            format!("It may be selected by {source}; the running JobManager will tell."),
        ),
    };
    let operator_misses_it =
        adaptive == Some(true) && !setup.spec.is_standalone() && !setup.operator_sees_adaptive();
    let mut obstacles = setup.obstacles_to_scaling();
    if operator_misses_it {
        obstacles.insert(
            0,
            format!(
                "the operator does not see it without {}: {ADAPTIVE} in the spec",
                scheduler::KEY
            ),
        );
    }
    if !obstacles.is_empty() {
        reason += &format!(" No scaling in place: {}.", obstacles.join("; "));
    }
    Marks {
        adaptive,
        reason,
        operator_misses_it,
    }
}
