//! The configuration that the operator gives a job: its spec's keys, over its cluster's, over the defaults.

use std::{cell::Cell, time::Duration};

use super::{
    configuration::FlinkConfiguration, operator::Defaults, spec::Spec, values, version::Version,
};

/// An option's names. Flink takes the first that any layer sets.
pub const HIGH_AVAILABILITY: &[&str] = &[
    "high-availability.type",
    "high-availability",
    "recovery.mode",
];
/// Any type but `none` counts, since it may name a class.
pub fn turns_on_high_availability<'a>(value_of: impl Fn(&str) -> Option<&'a str>) -> bool {
    let kind = HIGH_AVAILABILITY.iter().find_map(|key| value_of(key));
    kind.is_some_and(|kind| !kind.eq_ignore_ascii_case("none"))
}

/// A key, by the name under which it was found, and its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub key: &'a str,
    pub value: &'a str,
}

#[derive(Clone, Debug)]
pub struct EffectiveConfig<'a> {
    own: &'a FlinkConfiguration,
    cluster: Option<&'a FlinkConfiguration>,
    flink: Option<Version>,
    defaults: Defaults<'a>,
    asked_defaults: Cell<bool>,
}

impl<'a> EffectiveConfig<'a> {
    /// `cluster` is a session job's cluster, and `None` for a FlinkDeployment.
    pub fn new(spec: &'a Spec, cluster: Option<&'a Spec>, defaults: Defaults<'a>) -> Self {
        Self {
            own: &spec.flink_configuration,
            cluster: cluster.map(|cluster| &cluster.flink_configuration),
            flink: cluster.unwrap_or(spec).flink_version,
            defaults,
            asked_defaults: Cell::new(false),
        }
    }

    pub fn release(&self) -> Version {
        self.defaults.release
    }

    pub fn get(&self, key: &str) -> Option<&'a str> {
        let in_specs = self.own.get(key).or_else(|| self.cluster?.get(key));
        in_specs.or_else(|| self.defaults().get(key, self.flink))
    }

    /// The first of an option's names that is set.
    pub fn option(&self, names: &[&'a str]) -> Option<Entry<'a>> {
        names.iter().find_map(|&key| {
            let value = self.get(key)?;
            Some(Entry { key, value })
        })
    }

    /// `None` if it is not set, or malformed.
    pub fn boolean(&self, names: &[&'a str]) -> Option<bool> {
        values::boolean(self.option(names)?.value)
    }

    /// `None` if it is not set, or malformed.
    pub fn duration(&self, names: &[&'a str]) -> Option<Duration> {
        values::duration(self.option(names)?.value)
    }

    pub fn has_high_availability(&self) -> bool {
        turns_on_high_availability(|key| self.get(key))
    }

    /// As this release of the operator finds it. A blank one is none.
    pub fn checkpoint_directory(&self) -> Option<Entry<'a>> {
        self.directory([
            "execution.checkpointing.dir",
            "state.checkpoints.dir",
            "state.backend.fs.checkpointdir",
        ])
    }

    pub fn savepoint_directory(&self) -> Option<Entry<'a>> {
        self.directory([
            "execution.checkpointing.savepoint-dir",
            "state.savepoints.dir",
            "savepoints.state.backend.fs.dir",
        ])
    }

    pub fn defaults(&self) -> Defaults<'a> {
        self.asked_defaults.set(true);
        self.defaults
    }

    /// Whether an answer since the last call could have been different under other defaults.
    pub fn take_asked_defaults(&self) -> bool {
        self.asked_defaults.take()
    }

    /// Release 1.11 was the first on Flink 1.20, which brought the first name.
    fn directory(&self, names: [&'a str; 3]) -> Option<Entry<'a>> {
        let unknown_names = usize::from(self.release() < Version(1, 11));
        self.option(&names[unknown_names..])
            .filter(|entry| !entry.value.trim().is_empty())
    }
}
