//! A container's log from the API server, for readers that block.

use std::io::{self, ErrorKind, Read};
use std::pin::Pin;
use std::time::Duration;

use futures::{AsyncRead, AsyncReadExt};
use tokio::runtime::Handle;

pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

pub struct LogStream {
    pub stream: Pin<Box<dyn AsyncRead + Send>>,
    pub runtime: Handle,
    pub may_be_quiet: bool,
}

impl Read for LogStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (timeout, on_timeout) = if self.may_be_quiet {
            (Duration::from_millis(200), ErrorKind::WouldBlock)
        } else {
            (ANSWER_TIMEOUT, ErrorKind::TimedOut)
        };
        self.runtime
            .block_on(async { tokio::time::timeout(timeout, self.stream.read(buffer)).await })
            .unwrap_or_else(|_| Err(on_timeout.into()))
    }
}
