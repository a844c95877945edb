//! A job as its JobManager lists it.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub id: String,
    pub name: String,
    pub state: String,
}

impl Job {
    /// `SUSPENDED` is not terminal: the operator waits for such a job too.
    pub fn is_terminal(&self) -> bool {
        matches!(self.state.as_str(), "FINISHED" | "CANCELED" | "FAILED")
    }
}
