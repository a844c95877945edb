//! The kinds of Kubeflow's Spark operator.

use super::*;

pub const GROUP: &str = "sparkoperator.k8s.io";

pub const APPLICATION: &Kind = &Kind {
    group: GROUP,
    name: "SparkApplication",
    plural: "sparkapplications",
    short_name: "sparkapp",
    pods: Some(PodLabels {
        selector: "spark-role",
        owner: "sparkoperator.k8s.io/app-name",
    }),
};

pub const SCHEDULE: &Kind = &Kind {
    group: GROUP,
    name: "ScheduledSparkApplication",
    plural: "scheduledsparkapplications",
    short_name: "scheduledsparkapp",
    pods: None,
};
