//! `terminating-cluster`: a new session job would hold the finalizer of a cluster that is being deleted.

use super::{Decision, RuleId, SparedBy};
use crate::policy::operators::flink::{FlinkDeployment, deletion};

const RULE: RuleId = RuleId::TerminatingCluster;

/// `cluster` is `None` if no FlinkDeployment has that name, and an error if weir could not look.
pub fn judge(
    name: &str,
    cluster: Result<Option<&FlinkDeployment>, &str>,
    spared_by: Option<SparedBy>,
) -> Decision {
    match cluster {
        Ok(Some(cluster)) if cluster.deleted_at.is_some() => {
            let what = format!(
                "session cluster {}/{name} is being deleted, and a new job would hold up that delete. Name another \
                 cluster, or wait until this one is gone and create it again.",
                cluster.namespace
            );
            let way_past = format!(
                "If its delete is stuck, release it with:\n  {}",
                deletion::drain_command(cluster)
            );
            Decision::object(RULE, &what, &way_past, spared_by)
        }
        Ok(Some(_)) => Decision::allow(RULE, "its cluster is not being deleted"),
        Ok(None) => Decision::allow(RULE, "its cluster does not exist yet"),
        Err(why) => Decision::warn(
            RULE,
            &format!("cannot tell whether session cluster {name} is being deleted: {why}"),
        ),
    }
}
