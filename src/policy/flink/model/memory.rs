//! Flink's two kinds of process, and the size of their memory.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Process {
    JobManager,
    TaskManager,
}

impl Process {
    pub const BOTH: [Self; 2] = [Self::JobManager, Self::TaskManager];

    /// Its part of a spec.
    pub fn field(self) -> &'static str {
        ["jobManager", "taskManager"][self as usize]
    }

    /// What starts its keys.
    pub fn prefix(self) -> &'static str {
        ["jobmanager.", "taskmanager."][self as usize]
    }

    /// The end of a key that is about its pod.
    pub fn pod_option(self, key: &str) -> Option<&str> {
        key.strip_prefix("kubernetes.")?.strip_prefix(self.prefix())
    }

    /// The key that sets a variable in its container.
    pub fn variable_key(self, name: &str) -> String {
        format!(
            "containerized.{}.env.{name}",
            ["master", "taskmanager"][self as usize]
        )
    }
}

/// Displays in Flink's form.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (self.0 >> 20, self.0 % (1 << 20)) {
            (0, bytes) => write!(formatter, "{bytes} bytes"),
            (mebibytes, 0) => write!(formatter, "{mebibytes}m"),
            (mebibytes, _) => write!(formatter, "about {mebibytes}m"),
        }
    }
}
