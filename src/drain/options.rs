//! What the user asked for, and what weir's configuration adds.

use std::time::Duration;

use crate::policy::core::{Kind, ShellCommand};
use crate::policy::flink::{Operator, Resource};

pub struct Options {
    pub namespace: String,
    pub kind: &'static Kind,
    pub name: String,
    pub asks: bool,
    pub dry_run: bool,
    pub saving: Saving,
    /// In place of the jobs' own savepoint directories.
    pub savepoint_dir: Option<String>,
    pub timeout: Duration,
    /// What a suggested kubectl command needs to reach the same API server.
    pub kubectl_flags: Vec<String>,
    pub operator: Operator,
    /// Whether the namespace's jobs are protected, or why weir cannot tell.
    pub protects_namespace: Result<bool, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saving {
    UnlessStateless,
    Always,
    Never,
}

impl Options {
    /// `None` if weir cannot tell.
    pub fn protects(&self, resource: &Resource) -> Option<bool> {
        resource
            .protects_state
            .or(self.protects_namespace.clone().ok())
    }

    pub fn kubectl(&self, arguments: &str) -> ShellCommand {
        let command = ShellCommand::new("kubectl")
            .then(arguments)
            .in_namespace(&self.namespace);
        self.kubectl_flags.iter().fold(command, ShellCommand::arg)
    }
}
