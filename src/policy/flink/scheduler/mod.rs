//! Which scheduler a JobManager runs, and which one the operator believes it runs.

pub mod evidence;
pub mod observation;
pub mod pod_hint;
pub mod rule;

pub use evidence::{Evidence, Source, truth};
pub use observation::{Basis, Observation};

use super::{
    FlinkDeployment, Operator, Spec, Version,
    model::{
        entrypoint_args::{self, Property},
        keys::{IN_PLACE_SCALING, SCHEDULER_MODE},
    },
};
use evidence::JVM_PROPERTY;

pub const KEY: &str = super::model::keys::SCHEDULER;
pub const ADAPTIVE: &str = "Adaptive";

/// One of a deployment's specs, together with the defaults that the operator lays under it.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub spec: &'a Spec,
    deployment: &'a FlinkDeployment,
    operator: &'a Operator,
}

impl FlinkDeployment {
    pub fn setup<'a>(&'a self, spec: &'a Spec, operator: &'a Operator) -> Setup<'a> {
        Setup {
            spec,
            deployment: self,
            operator,
        }
    }
}

impl Observation {
    /// The answer of this deployment's JobManager. `None` during an upgrade, when it may still run the previous spec.
    pub fn new(scheduler: &str, deployment: &FlinkDeployment, operator: &Operator) -> Option<Self> {
        let basis = deployment.setup(deployment.deployed(), operator).basis();
        Self::parse(&format!("{scheduler};{basis}")).filter(|_| !deployment.is_upgrading())
    }
}

impl<'a> Setup<'a> {
    pub fn basis(self) -> Basis<'a> {
        Basis {
            evidence: self.strongest_evidence(self.spec.scheduler()),
            repository: self.spec.image_repository(),
        }
    }

    /// The basis if the spec had no `jobmanager.scheduler`.
    pub fn basis_without_key(self) -> Basis<'a> {
        Basis {
            evidence: self.strongest_evidence(None),
            repository: self.spec.image_repository(),
        }
    }

    /// In Flink's order of precedence.
    fn strongest_evidence(self, key_in_spec: Option<&str>) -> Evidence {
        let found = |source, adaptive| Evidence { source, adaptive };
        // Only Flink's native mode passes these arguments on.
        let arguments = self
            .setting("kubernetes.jobmanager.entrypoint.args")
            .filter(|_| !self.spec.is_standalone())
            .unwrap_or_default();
        let reactive = match entrypoint_args::property(arguments, SCHEDULER_MODE) {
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
        if let Some(name) = self.default_scheduler() {
            return found(Source::OperatorDefaults, is_adaptive(name));
        }
        if self.has_jvm_property() {
            return found(Source::JvmProperty, Some(true));
        }
        let custom_entrypoint = self
            .setting("kubernetes.entry.path")
            .is_some_and(|path| path != "/docker-entrypoint.sh");
        match self
            .spec
            .pod_hint()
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
                .or_else(|| self.default_scheduler())
                .and_then(is_adaptive)
                == Some(true)
    }

    /// What, apart from the scheduler, makes the operator restart the job to rescale it.
    pub fn obstacles_to_scaling(self) -> Vec<String> {
        if self.spec.is_standalone() {
            let obstacle = "standalone mode scales in place only with scheduler-mode: reactive";
            return Vec::from_iter((!self.is_reactive()).then(|| obstacle.to_owned()));
        }
        let too_old = self
            .spec
            .flink_version
            .filter(|version| *version < Version(1, 18));
        let disabled = self
            .deployment
            .config(self.spec, self.operator)
            .boolean(&[IN_PLACE_SCALING])
            == Some(false);
        let obstacles = [
            too_old.map(|version| format!("Flink {version} is older than 1.18")),
            disabled.then(|| format!("{IN_PLACE_SCALING} is false")),
        ];
        obstacles.into_iter().flatten().collect()
    }

    fn default_scheduler(self) -> Option<&'a str> {
        self.operator
            .defaults_in(&self.deployment.namespace)
            .get(KEY, self.spec.flink_version)
    }

    fn is_reactive(self) -> bool {
        self.setting(SCHEDULER_MODE).is_some_and(is_reactive)
    }

    fn has_jvm_property(self) -> bool {
        let for_all = self
            .setting("env.java.opts.all")
            .or_else(|| self.setting("env.java.opts"));
        let options = for_all
            .into_iter()
            .chain(self.setting("env.java.opts.jobmanager"));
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
        self.deployment.config(self.spec, self.operator).get(key)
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
