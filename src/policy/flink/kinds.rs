//! The Flink operator's kinds.

use super::{DEPLOYMENTS, GROUP, SESSION_JOBS, SNAPSHOTS};
use crate::policy::core::{Kind, PodLabels};

pub const DEPLOYMENT: &Kind = &Kind {
    group: GROUP,
    name: "FlinkDeployment",
    plural: DEPLOYMENTS,
    short_name: "flinkdep",
    pods: Some(PodLabels {
        selector: "type in (flink-native-kubernetes,flink-standalone-kubernetes),component in (jobmanager,taskmanager),app",
        owner: "app",
    }),
};

pub const SESSION_JOB: &Kind = &Kind {
    group: GROUP,
    name: "FlinkSessionJob",
    plural: SESSION_JOBS,
    short_name: "sessionjob",
    pods: None,
};

pub const SNAPSHOT: &Kind = &Kind {
    group: GROUP,
    name: "FlinkStateSnapshot",
    plural: SNAPSHOTS,
    short_name: "flinksnp",
    pods: None,
};

pub const BLUE_GREEN: &Kind = &Kind {
    group: GROUP,
    name: "FlinkBlueGreenDeployment",
    plural: "flinkbluegreendeployments",
    short_name: "flinkbgdep",
    pods: None,
};
