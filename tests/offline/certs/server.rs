//! `weir serve` with nothing but the certificate flags under test.

use std::process::Command;

use weir_lab::{Http, Process, command, free_port};

use super::pki;

pub struct Server {
    pub process: Process,
    pub port: u16,
    pub ops: Http,
}

pub fn serve() -> Command {
    let mut serve = command(super::WEIR);
    serve.args(["serve", "--no-reconciler"]);
    serve
}

impl Server {
    pub fn spawn(mut serve: Command) -> Self {
        let (port, ops_port) = (free_port(), free_port());
        serve.arg(format!("--listen=127.0.0.1:{port}"));
        serve.arg(format!("--ops-listen=127.0.0.1:{ops_port}"));
        Self {
            process: Process::start("weir", serve),
            port,
            ops: Http::new(&format!("http://127.0.0.1:{ops_port}")),
        }
    }

    pub fn ready(self) -> Self {
        self.process
            .wait_until("it is ready", || self.ops.answers("/readyz"));
        self
    }

    /// Whether a caller that trusts `bundle` is shown `certificate`.
    pub fn serves(&self, bundle: &str, certificate: &str) -> bool {
        pki::call(self.port, bundle, None).is_ok_and(|served| served == pki::der(certificate))
    }

    pub fn wait_for_log(&self, text: &str) {
        let what = format!("it logs {text:?}");
        self.process
            .wait_until(&what, || self.process.log().contains(text));
    }

    /// `series` is a name with its labels.
    pub fn metric(&self, series: &str) -> i64 {
        let reply = self.ops.get("/metrics");
        let sample = reply
            .message()
            .lines()
            .find_map(|line| line.strip_prefix(series));
        sample.unwrap().trim().parse().unwrap()
    }

    pub fn expiry(&self, certificate: &str) -> i64 {
        self.metric(&format!(
            r#"weir_certificate_expiry_timestamp_seconds{{certificate="{certificate}"}}"#
        ))
    }
}
