//! A resource whose status weir guards.

use super::{
    custom,
    invariant::{Breach, StatusGuard, StatusWrite},
};

#[derive(Clone, Copy)]
pub enum Guarded<'a> {
    BuiltIn(&'static StatusGuard),
    Custom(&'a custom::Resource),
}

impl<'a> Guarded<'a> {
    /// The first part of its webhooks' names.
    pub fn name(self) -> String {
        match self {
            Self::BuiltIn(guard) => guard.name.into(),
            Self::Custom(custom) => format!("{}.{}", custom.resource, custom.group),
        }
    }

    pub fn group_and_resources(self) -> (&'a str, Vec<&'a str>) {
        match self {
            Self::BuiltIn(guard) => (guard.group, guard.resources.into()),
            Self::Custom(custom) => (&custom.group, vec![&custom.resource]),
        }
    }

    pub fn breaches(self, write: &StatusWrite) -> Vec<Breach> {
        match self {
            Self::BuiltIn(guard) => guard.breaches(write),
            Self::Custom(custom) => custom.breaches(write),
        }
    }

    /// CEL that is true for every write that has a breach.
    pub fn filter(self) -> String {
        match self {
            Self::BuiltIn(guard) => guard.filter(),
            Self::Custom(custom) => custom.filter(),
        }
    }
}
