//! Which scheduler a JobManager runs, and which one the operator believes it runs.

use std::fmt;

use super::entrypoint_args::{self, Property};
use super::{FlinkDeployment, Operator, Spec, Version, settings};

pub const KEY: &str = settings::SCHEDULER;
pub const ADAPTIVE: &str = "Adaptive";
/// Its presence selects the adaptive scheduler, whatever its value.
pub(super) const JVM_PROPERTY: &str = "flink.tests.enable-adaptive-scheduler";

/// Where a choice of scheduler comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// The first word is stored in annotations, and must not change.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::ReactiveMode => ("reactive-mode", "scheduler-mode: reactive"),
            Self::EntrypointArgs => (
                "entrypoint-args",
                "-D in kubernetes.jobmanager.entrypoint.args",
            ),
            Self::Spec => ("spec", "jobmanager.scheduler in the spec"),
            Self::OperatorDefaults => (
                "operator-defaults",
                "jobmanager.scheduler in the operator's defaults",
            ),
            Self::JvmProperty => (
                "jvm-property",
                "the JVM property flink.tests.enable-adaptive-scheduler",
            ),
            Self::FlinkProperties => ("flink-properties", "FLINK_PROPERTIES"),
            Self::MountedFile => ("mounted-file", "a mounted or relocated configuration file"),
            Self::JavaVariable => ("java-variable", "a JVM option in the pod's environment"),
            Self::CustomEntrypoint => ("custom-entrypoint", "a custom entry point"),
            Self::Nothing => ("nothing", "nothing in the spec"),
        }
    }

    pub fn id(self) -> &'static str {
        self.words().0
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.words().1)
    }
}

/// The strongest thing that a spec says about its scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Evidence {
    pub source: Source,
    /// `None` when the source may not take effect, or cannot be read.
    pub adaptive: Option<bool>,
}

/// A spec together with the defaults that the operator lays under it.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub spec: &'a Spec,
    pub namespace: &'a str,
    pub operator: &'a Operator,
}

impl Setup<'_> {
    pub fn evidence(self) -> Evidence {
        self.weigh(self.spec.scheduler())
    }

    /// The evidence if the spec had no `jobmanager.scheduler`.
    pub fn evidence_besides_key(self) -> Evidence {
        self.weigh(None)
    }

    /// In Flink's order of precedence.
    fn weigh(self, key_in_spec: Option<&str>) -> Evidence {
        let found = |source, adaptive| Evidence { source, adaptive };
        // Only Flink's native mode passes these arguments on.
        let arguments = self
            .setting(settings::ENTRYPOINT_ARGS)
            .filter(|_| !self.spec.standalone)
            .unwrap_or_default();
        let reactive = match entrypoint_args::property(arguments, settings::SCHEDULER_MODE) {
            Property::Set(mode) => is_reactive(&mode),
            Property::Unclear | Property::Absent => self.is_reactive(),
        };
        if reactive {
            return found(Source::ReactiveMode, Some(true));
        }
        match entrypoint_args::property(arguments, KEY) {
            Property::Set(name) => return found(Source::EntrypointArgs, is_adaptive(&name)),
            Property::Unclear => return found(Source::EntrypointArgs, None),
            Property::Absent => {}
        }
        if let Some(name) = key_in_spec {
            return found(Source::Spec, is_adaptive(name));
        }
        if let Some(name) = self
            .operator
            .default_for(KEY, self.namespace, self.spec.flink_version)
        {
            return found(Source::OperatorDefaults, is_adaptive(name));
        }
        if self.has_jvm_property() {
            return found(Source::JvmProperty, Some(true));
        }
        let custom_entrypoint = self
            .setting(settings::ENTRY_PATH)
            .is_some_and(|path| path != "/docker-entrypoint.sh");
        match self
            .spec
            .pod_hint
            .or(custom_entrypoint.then_some(Source::CustomEntrypoint))
        {
            Some(source) => found(source, None),
            None => found(Source::Nothing, Some(false)),
        }
    }

    /// The operator reads the spec and its own defaults, and nothing else (FLINK-39370).
    pub fn operator_sees_adaptive(self) -> bool {
        self.is_reactive()
            || self
                .spec
                .scheduler()
                .or_else(|| self.setting(KEY))
                .and_then(is_adaptive)
                == Some(true)
    }

    /// What, apart from the scheduler, makes the operator restart the job to rescale it.
    pub fn obstacles_to_scaling(self) -> Vec<String> {
        if self.spec.standalone {
            let obstacle = "standalone mode scales in place only with scheduler-mode: reactive";
            return Vec::from_iter((!self.is_reactive()).then(|| obstacle.to_owned()));
        }
        let too_old = self
            .spec
            .flink_version
            .filter(|version| *version < Version(1, 18));
        let disabled = self
            .setting(settings::IN_PLACE_SCALING)
            .and_then(settings::boolean)
            == Some(false);
        let obstacles = [
            too_old.map(|version| format!("Flink {version} is older than 1.18")),
            disabled.then(|| format!("{} is false", settings::IN_PLACE_SCALING)),
        ];
        obstacles.into_iter().flatten().collect()
    }

    fn is_reactive(self) -> bool {
        self.setting(settings::SCHEDULER_MODE)
            .is_some_and(is_reactive)
    }

    fn has_jvm_property(self) -> bool {
        let for_all = self
            .setting(settings::JAVA_OPTIONS_ALL)
            .or_else(|| self.setting(settings::JAVA_OPTIONS_ALL_OLD));
        let options = for_all
            .into_iter()
            .chain(self.setting(settings::JAVA_OPTIONS_JOBMANAGER));
        options
            .flat_map(str::split_whitespace)
            .filter_map(|option| {
                option
                    .trim_matches(['"', '\''])
                    .strip_prefix("-D")?
                    .strip_prefix(JVM_PROPERTY)
            })
            .any(|value| value.is_empty() || value.starts_with('='))
    }

    fn setting(&self, key: &str) -> Option<&str> {
        self.spec.setting(key, self.namespace, self.operator)
    }
}

fn is_reactive(mode: &str) -> bool {
    mode.eq_ignore_ascii_case("reactive")
}

/// `None` for a name that Flink does not have.
fn is_adaptive(name: &str) -> Option<bool> {
    match name.to_ascii_lowercase().as_str() {
        "adaptive" => Some(true),
        "default" | "ng" | "adaptivebatch" => Some(false),
        _ => None,
    }
}

/// A JobManager's answer, with the evidence in the spec that it ran under, as in `Adaptive;nothing=false`.
/// Once a spec's evidence is different, the answer says nothing about that spec.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Observation {
    scheduler: String,
    basis: String,
}

impl Observation {
    /// `None` during an upgrade, when the JobManager that answered may still run the spec before.
    pub fn new(scheduler: &str, deployment: &FlinkDeployment, operator: &Operator) -> Option<Self> {
        let spec = deployment.deployed_spec().unwrap_or(&deployment.spec);
        let basis = basis(deployment.setup(spec, operator).evidence());
        Self::parse(&format!("{scheduler};{basis}")).filter(|_| !deployment.upgrading)
    }

    pub fn parse(annotation: &str) -> Option<Self> {
        let (scheduler, basis) = annotation.split_once(';')?;
        let is_name = (1..=32).contains(&scheduler.len())
            && scheduler.bytes().all(|byte| byte.is_ascii_alphabetic());
        is_name.then(|| Self {
            scheduler: scheduler.to_owned(),
            basis: basis.to_owned(),
        })
    }

    /// The scheduler's name, if the answer holds for a spec with this evidence.
    pub fn scheduler_under(&self, evidence: Evidence) -> Option<&str> {
        (self.basis == basis(evidence)).then_some(&self.scheduler)
    }
}

fn basis(evidence: Evidence) -> String {
    format!("{}={}", evidence.source.id(), truth(evidence.adaptive))
}

/// `true`, `false` or `unknown`.
pub fn truth(adaptive: Option<bool>) -> &'static str {
    match adaptive {
        Some(true) => "true",
        Some(false) => "false",
        None => "unknown",
    }
}

impl fmt::Display for Observation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{};{}", self.scheduler, self.basis)
    }
}
