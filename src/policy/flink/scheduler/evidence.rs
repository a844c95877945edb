//! What in a spec may choose a scheduler.

use derive_more::Display;

/// Its presence selects the adaptive scheduler, whatever its value.
pub const JVM_PROPERTY: &str = "flink.tests.enable-adaptive-scheduler";

/// Where a choice of scheduler comes from. The names are stored in annotations, and must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Source {
    ReactiveMode,
    EntrypointArgs,
    Spec,
    OperatorDefaults,
    JvmProperty,
    FlinkProperties,
    MountedFile,
    JavaVariable,
    CustomEntrypoint,
    Nothing,
}

impl Source {
    pub fn description(self) -> &'static str {
        match self {
            Self::ReactiveMode => "scheduler-mode: reactive",
            Self::EntrypointArgs => "-D in kubernetes.jobmanager.entrypoint.args",
            Self::Spec => "jobmanager.scheduler in the spec",
            Self::OperatorDefaults => "jobmanager.scheduler in the operator's defaults",
            Self::JvmProperty => "the JVM property flink.tests.enable-adaptive-scheduler",
            Self::FlinkProperties => "FLINK_PROPERTIES",
            Self::MountedFile => "a mounted or relocated configuration file",
            Self::JavaVariable => "a JVM option in the pod's environment",
            Self::CustomEntrypoint => "a custom entry point",
            Self::Nothing => "nothing in the spec",
        }
    }
}

/// The strongest thing that a spec says about its scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Display)]
#[display("{source}={}", truth(*adaptive))]
pub struct Evidence {
    pub source: Source,
    /// `None` when the source may not take effect, or cannot be read.
    pub adaptive: Option<bool>,
}

/// `true`, `false` or `unknown`.
pub fn truth(adaptive: Option<bool>) -> &'static str {
    match adaptive {
        Some(true) => "true",
        Some(false) => "false",
        None => "unknown",
    }
}
