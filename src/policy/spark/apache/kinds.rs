//! The kinds of Apache's Spark operator.

use super::*;

pub const GROUP: &str = "spark.apache.org";

pub const APPLICATION: &Kind = &Kind {
    group: GROUP,
    name: "SparkApplication",
    plural: "sparkapplications",
    short_name: "sparkapp",
    pods: Some(PodLabels {
        selector: "spark-role",
        owner: "spark.operator/spark-app-name",
    }),
};

pub const CLUSTER: &Kind = &Kind {
    group: GROUP,
    name: "SparkCluster",
    plural: "sparkclusters",
    short_name: "sparkcluster",
    pods: Some(PodLabels {
        selector: "spark-role",
        owner: "spark.operator/spark-cluster-name",
    }),
};
