//! Puts weir on a stage.

use std::path::Path;

use serde_json::Value;
use weir_lab::*;

use super::stage::Stage;

const BINARY: &str = env!("CARGO_BIN_EXE_weir");

/// A weir that the API server calls, and that reaches each cluster's JobManager.
pub struct Guard {
    pub weir: Weir,
    services: FakeServer,
}

impl Guard {
    /// `config` is more of the configuration file. Lines at its start that are indented go into
    /// the section about the Flink operator.
    pub fn start(stage: &Stage, config: &str) -> Self {
        Self::start_as(stage, config, |weir| weir)
    }

    pub fn start_as(stage: &Stage, config: &str, adjust: fn(WeirBuilder) -> WeirBuilder) -> Self {
        let services = rest_services(stage);
        let config = format!(
            "flinkOperator:\n  version: \"1.{}\"\n{config}",
            stage.release.minor()
        );
        let weir = Weir::at(BINARY).cluster(&stage.plane).config(&config);
        let weir = adjust(weir.jobmanager_url(&jobmanager_url(&services))).start();
        weir.register(&stage.plane, &stage.namespace);
        Self { weir, services }
    }

    /// Runs a command line as a person would, with `weir` and `kubectl` on the path, and
    /// answers yes.
    pub fn shell(&self, stage: &Stage, line: &str) -> Output {
        let mut shell = stage.plane.command("sh");
        shell
            .args(["-c", &format!("PATH=\"$0:$PATH\"; {line}")])
            .arg(Path::new(BINARY).parent().unwrap());
        shell.env("WEIR_YES", "true");
        run(shell.env("WEIR_JOBMANAGER_URL", jobmanager_url(&self.services)))
    }

    /// weir's audit records in which `rule` warned or refused.
    pub fn objections(&self, rule: &str) -> Vec<Value> {
        let mut records = self.weir.audit_records();
        records.retain(|record| {
            record["rule"] == rule && matches!(text(record, "/verdict"), "warned" | "refused")
        });
        records
    }
}

fn jobmanager_url(services: &FakeServer) -> String {
    format!("{}/{{name}}", services.url())
}

/// Stands in for kube-proxy: passes `/NAME/PATH` on to the port of the Service `NAME-rest`.
fn rest_services(stage: &Stage) -> FakeServer {
    let (api, namespace) = (stage.api.clone(), stage.namespace.clone());
    FakeServer::start(move |request| {
        let forward = || {
            let (name, path) = request.path[1..].split_once('/')?;
            let service = api.find(&object(
                "v1",
                "Service",
                &namespace,
                &format!("{name}-rest"),
            ))?;
            let rest = Http::new(&format!(
                "http://127.0.0.1:{}/",
                service["spec"]["ports"][0]["port"]
            ));
            rest.try_send(
                &request.method,
                path,
                "application/json",
                request.body.as_bytes(),
            )
            .ok()
        };
        forward().map_or(Answer::Raw(Vec::new()), |reply| {
            Answer::Status(reply.code, reply.body.to_string())
        })
    })
}
