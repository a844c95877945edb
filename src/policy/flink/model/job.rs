//! The jobs that a JobManager knows.

/// A job as its JobManager lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub id: String,
    pub name: String,
    pub state: String,
}

impl Job {
    /// `SUSPENDED` is not terminal: the operator waits for such a job too.
    pub fn is_terminal(&self) -> bool {
        is_terminal(&self.state)
    }

    /// In a state that weir knows, and not already being cancelled.
    pub fn runs_on(&self) -> bool {
        let states = [
            "INITIALIZING",
            "CREATED",
            "RUNNING",
            "FAILING",
            "RESTARTING",
            "SUSPENDED",
            "RECONCILING",
        ];
        states.contains(&self.state.as_str())
    }
}

pub fn is_terminal(state: &str) -> bool {
    matches!(state, "FINISHED" | "CANCELED" | "FAILED")
}
