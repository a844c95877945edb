//! The kinds that `weir scan` and `weir explain` examine.

use crate::policy::flink;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::VariantArray)]
pub enum WorkloadKind {
    FlinkDeployment,
    FlinkSessionJob,
    FlinkStateSnapshot,
    FlinkBlueGreenDeployment,
    ApacheApplication,
    ApacheCluster,
    KubeflowApplication,
    KubeflowSchedule,
}

pub const APACHE_SPARK: &str = "spark.apache.org";
pub const KUBEFLOW_SPARK: &str = "sparkoperator.k8s.io";

impl WorkloadKind {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn group(self) -> &'static str {
        match self {
            Self::ApacheApplication | Self::ApacheCluster => APACHE_SPARK,
            Self::KubeflowApplication | Self::KubeflowSchedule => KUBEFLOW_SPARK,
            _ => flink::GROUP,
        }
    }

    /// Its `kind`, and the short name that its CRD gives it.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::FlinkDeployment => ("FlinkDeployment", "flinkdep"),
            Self::FlinkSessionJob => ("FlinkSessionJob", "sessionjob"),
            Self::FlinkStateSnapshot => ("FlinkStateSnapshot", "flinksnp"),
            Self::FlinkBlueGreenDeployment => ("FlinkBlueGreenDeployment", "flinkbgdep"),
            Self::ApacheApplication | Self::KubeflowApplication => ("SparkApplication", "sparkapp"),
            Self::ApacheCluster => ("SparkCluster", "sparkcluster"),
            Self::KubeflowSchedule => ("ScheduledSparkApplication", "scheduledsparkapp"),
        }
    }

    pub fn name(self) -> &'static str {
        self.names().0
    }

    pub fn plural(self) -> String {
        format!("{}s", self.name().to_lowercase())
    }

    /// Whether kubectl would take `word` for this kind: singular, plural or short, with or without its group.
    pub fn is_called(self, word: &str) -> bool {
        let word = word.to_lowercase();
        let (name, group) = word.split_once('.').unwrap_or((&word, self.group()));
        let names = [
            &*self.name().to_lowercase(),
            &*self.plural(),
            self.names().1,
        ]
        .map(str::to_owned);
        group.ends_with(self.group()) && names.iter().any(|known| known == name)
    }

    /// The selector of its pods, and the label that holds its name.
    pub fn pod_labels(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::FlinkDeployment => Some((super::pod::SELECTOR, "app")),
            Self::ApacheApplication => Some(("spark-role", "spark.operator/spark-app-name")),
            Self::ApacheCluster => Some(("spark-role", "spark.operator/spark-cluster-name")),
            Self::KubeflowApplication => Some(("spark-role", "sparkoperator.k8s.io/app-name")),
            _ => None,
        }
    }
}
