//! weir beside the Flink operator's own webhook, on the same updates of a FlinkDeployment.
//!
//! That webhook listens on every address, so both servers and their client run in a network namespace of their own.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use weir_lab::{
    Answer, FakeServer, PATIENCE, Process, Tool, command, free_port, run as run_to_end, scratch_dir,
};

use crate::caller::{self, Server};
use crate::load::{self, Load};
use crate::memory_use::MemoryUse;
use crate::report::{self, interleaved, kilobytes, median, percentile, target};
use crate::reviews::CAPTURED;

pub const FLAG: &str = "--beside-java";
const JARS: &str = "WEIR_BENCH_JAVA_JARS";
const MAIN_CLASS: &str = "org.apache.flink.kubernetes.operator.admission.FlinkOperatorWebhook";
const PASSWORD: &str = "benchmark";
/// For the JIT compiler.
const WARM_UP: Duration = Duration::from_secs(30);
const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(1);

struct Webhook<'a> {
    server: Server,
    process: &'a Process,
    /// Where it judges an update.
    path: &'static str,
}

pub fn run() {
    let Some(jars) = std::env::var_os(JARS).map(PathBuf::from) else {
        return println!(
            "\n### Beside the Java webhook\n\n**Not measured**: `{JARS}` names no folder of its jars."
        );
    };
    let folder = scratch_dir("reviews");
    for (size, reviews) in CAPTURED.iter().enumerate() {
        fs::write(folder.path().join(size.to_string()), &reviews.update.body)
            .expect("save a review");
    }
    let mut isolated = command("unshare");
    isolated.args([
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@""#,
        "sh",
    ]);
    print!(
        "{}",
        run_to_end(
            isolated
                .arg(crate::own_path())
                .arg(FLAG)
                .args([folder.path(), &jars])
        )
        .ok()
    );
}

/// Runs inside the network namespace, on the reviews in `folder`.
pub fn compare(folder: &Path, jars: &Path) {
    let release = release(jars);
    let reviews =
        [0, 1, 2].map(|size| fs::read(folder.join(size.to_string())).expect("a saved review"));
    let weir = crate::weir().start();
    // It asks for one CRD as it starts, and for nothing while it judges a FlinkDeployment.
    let api_server = FakeServer::always(Answer::Status(404, String::new()));
    let (java, java_server) = start_java(folder, jars, &api_server);
    let webhooks = [
        Webhook {
            server: Server::of(&weir),
            process: weir.process(),
            path: "/mutate",
        },
        Webhook {
            server: java_server,
            process: &java,
            path: "/validate",
        },
    ];
    let starts = interleaved(3, &webhooks, |webhook| webhook.time_a_start(&reviews[0]))
        .map(|times| median(&times));
    webhooks[1].load(&reviews[0], WARM_UP / 2);
    webhooks[1].load(&reviews[1], WARM_UP / 2);

    report::table(
        "Beside the Java webhook",
        &format!("Measure | Size | weir | Java, release {release} | Ratio | Target"),
    );
    let row = |measure: &str, size: &str, [weir, java]: [f64; 2], decimals: usize, target: &str| {
        println!(
            "| {measure} | {size} | {weir:.decimals$} | {java:.decimals$} | {:.3}× | {target} |",
            weir / java
        );
    };
    for review in &reviews {
        let size = kilobytes(review.len());
        let loads = interleaved(ROUNDS, &webhooks, |webhook| webhook.load(review, ROUND));
        let median_of = |figure: fn(&Load) -> f64| {
            loads
                .each_ref()
                .map(|rounds| median(&rounds.iter().map(figure).collect::<Vec<_>>()))
        };
        let rates = median_of(|load| load.per_second);
        row(
            "reviews per second",
            &size,
            rates,
            0,
            &target("≥ 5×", rates[0] >= 5.0 * rates[1]),
        );
        row(
            "p99, ms",
            &size,
            median_of(|load| percentile(&load.latencies, 99)),
            2,
            "",
        );
        row(
            "CPU for one review, µs",
            &size,
            median_of(|load| load.cpu_micros),
            0,
            "",
        );
    }
    let peaks = webhooks
        .each_ref()
        .map(|webhook| MemoryUse::of(webhook.process.pid()).peak_mib);
    row(
        "peak resident memory, MiB",
        "",
        peaks,
        0,
        &target("≤ 1/10", peaks[0] <= peaks[1] / 10.0),
    );
    row("start to first answer, ms", "", starts, 0, "");
}

impl Webhook<'_> {
    fn load(&self, review: &[u8], duration: Duration) -> Load {
        let request = caller::post(self.path, review);
        let response = self
            .server
            .connect()
            .and_then(|mut caller| caller.ask(&request));
        let answer = response.expect("an answer").answer();
        assert_eq!(answer["allowed"], true, "{answer}");
        load::apply(&self.server, self.process.pid(), &request, duration)
    }

    fn time_a_start(&self, review: &[u8]) -> f64 {
        let request = caller::post(self.path, review);
        self.process.kill();
        let start = Instant::now();
        self.process.restart();
        while self
            .server
            .connect()
            .and_then(|mut caller| caller.ask(&request))
            .is_err()
        {
            let may_still_start =
                self.process.exit_status().is_none() && start.elapsed() < PATIENCE;
            assert!(may_still_start, "{}", self.process.log_tail());
            std::thread::sleep(Duration::from_millis(1));
        }
        start.elapsed().as_secs_f64() * 1e3
    }
}

/// With the JVM's defaults, as the operator's chart starts it.
fn start_java(folder: &Path, jars: &Path, api_server: &FakeServer) -> (Process, Server) {
    let (keystore, port) = (folder.join("keys/keystore.p12"), free_port());
    fs::create_dir(folder.join("keys")).expect("a folder for the keystore");
    let keytool = |arguments: &[&str]| {
        let mut keytool = Tool::Keytool.command();
        keytool
            .args(arguments)
            .args(["-storepass", PASSWORD, "-keystore"]);
        run_to_end(keytool.arg(&keystore)).ok()
    };
    keytool(&[
        "-genkeypair",
        "-keyalg",
        "EC",
        "-dname",
        "CN=localhost",
        "-ext",
        "san=dns:localhost",
    ]);
    let certificate = keytool(&["-exportcert", "-rfc"]);
    fs::write(folder.join("flink-conf.yaml"), "").expect("write an empty configuration");
    let mut java = Tool::Java.command();
    java.arg("-cp").arg(jars.join("*")).arg(MAIN_CLASS);
    java.env("FLINK_CONF_DIR", folder)
        .env("KUBERNETES_MASTER", api_server.url())
        .env("WEBHOOK_SERVER_PORT", port.to_string())
        .env("WEBHOOK_KEYSTORE_FILE", keystore)
        .env("WEBHOOK_KEYSTORE_TYPE", "pkcs12")
        .env("WEBHOOK_KEYSTORE_PASSWORD", PASSWORD);
    (
        Process::start("the Java webhook", java),
        Server::new(&format!("127.0.0.1:{port}"), certificate.as_bytes()),
    )
}

fn release(jars: &Path) -> String {
    let names = fs::read_dir(jars).into_iter().flatten().flatten();
    let release = names.into_iter().find_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let rest = name
            .strip_prefix("flink-kubernetes-webhook-")?
            .strip_suffix(".jar")?;
        Some(rest.trim_end_matches("-shaded").to_owned())
    });
    release.unwrap_or_else(|| {
        panic!(
            "{} holds no flink-kubernetes-webhook-VERSION.jar",
            jars.display()
        )
    })
}
