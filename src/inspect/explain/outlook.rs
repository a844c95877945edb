//! What a restart or a delete would do to a Flink job's state.

use crate::policy::core::json::Node;
use crate::policy::engine::config::Config;
use crate::policy::findings::Finding;
use crate::policy::findings::kind::WorkloadKind;
use crate::policy::flink::state::edit::{Prediction, Workload};

pub struct Outlook {
    pub restart: Prediction,
    /// A whole sentence.
    pub delete: String,
    pub is_protected: bool,
}

impl Outlook {
    /// `None` for a kind that has no Flink job of its own. `blockers` is a session cluster's `blocked-delete`.
    pub fn of(
        kind: WorkloadKind,
        object: Node<'_>,
        cluster: Option<Node<'_>>,
        blockers: Option<&Finding>,
        config: &Config,
    ) -> Option<Self> {
        if !matches!(
            kind,
            WorkloadKind::FlinkDeployment | WorkloadKind::FlinkSessionJob
        ) {
            return None;
        }
        let namespace = object.at("metadata.namespace").as_string()?;
        let workload = Workload::read(
            object,
            cluster,
            config.flink_operator.defaults_in(&namespace),
        );
        let delete = match (workload.unreadable().map_or(Ok(&workload), Err), blockers) {
            _ if object.at("metadata.deletionTimestamp").is_set() => {
                "It is being deleted already.".into()
            }
            (_, Some(blockers)) => blockers.to_string(),
            (Err(field), _) => format!("weir cannot tell, since it cannot read its {field}."),
            (Ok(workload), _) if workload.is_session_cluster() => {
                "It goes with whatever runs on it. weir found no job that would hold the delete up."
                    .into()
            }
            (Ok(workload), _) => format!("It {}.", workload.delete()),
        };
        Some(Self {
            restart: workload.restart(),
            delete,
            is_protected: config
                .state_loss
                .protects(&namespace, workload.protects_state),
        })
    }
}
