//! The tasks that the server cannot do without. One that ends must end the process, which would otherwise look
//! healthy with a part of it gone.

use std::sync::LazyLock;

use tokio::{sync::SetOnce, task::JoinHandle};
use tokio_util::sync::CancellationToken;

static FIRST_TO_END: LazyLock<SetOnce<&'static str>> = LazyLock::new(SetOnce::new);

/// The two steps of a graceful stop.
#[derive(Clone, Default)]
pub struct Lifecycle {
    /// Not ready, still answering, and telling each caller to reconnect.
    pub draining: CancellationToken,
    /// Taking no new connection, and finishing the reviews under way.
    pub closing: CancellationToken,
}

/// Reports the task's end when it is dropped, which a panic does too.
pub struct Vital(pub &'static str);

impl Drop for Vital {
    fn drop(&mut self) {
        let _ = FIRST_TO_END.set(self.0);
    }
}

pub fn spawn<T: Send + 'static>(
    name: &'static str,
    task: impl Future<Output = T> + Send + 'static,
) -> JoinHandle<T> {
    tokio::spawn(async move {
        let _vital = Vital(name);
        task.await
    })
}

/// Waits until a task has ended, and names it.
pub async fn first_to_end() -> &'static str {
    FIRST_TO_END.wait().await
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    async fn a_task_that_panics_is_named() {
        super::spawn("the survivor", std::future::pending::<()>());
        super::spawn("the casualty", async { panic!("on purpose") });

        assert_eq!(super::first_to_end().await, "the casualty");
    }
}
