//! weir beside the Flink operator's own webhook, on the same edits of a FlinkDeployment.
//!
//! That webhook listens on every address, so both servers and their client run in a network namespace of their own.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use weir_lab::{
    Answer, FakeServer, Process, Tool, command, eventually, free_port, run as run_to_end,
    scratch_dir,
};

use crate::caller::{self, Server};
use crate::report::{self, interleaved, kilobytes, median};
use crate::{load, reviews, scaled};

pub const FLAG: &str = "--beside-java";
const JARS: &str = "WEIR_BENCH_JAVA_JARS";
const EARLIER: &str = "WEIR_BENCH_EARLIER";
const MAIN_CLASS: &str = "org.apache.flink.kubernetes.operator.admission.FlinkOperatorWebhook";
const PATH: &str = "/validate";
const PASSWORD: &str = "benchmark";
/// For the JIT compiler, which shares the cores with the load. After 30 s the JVM can still take twice its time.
const WARM_UP: Duration = Duration::from_secs(scaled(120) as u64);
const ROUNDS: usize = scaled(7);
const ROUND: Duration = Duration::from_secs(1);

/// What the JVM chooses in a container of 512 MiB: a heap of 128 MiB, and the serial collector.
const SMALL_CONTAINER: [&str; 2] = ["-XX:MaxRAM=512m", "-XX:+UseSerialGC"];
/// The operator's defaults, for both webhooks.
const DEFAULTS: [&str; 4] = [
    "taskmanager.numberOfTaskSlots: 1",
    "parallelism.default: 1",
    "kubernetes.operator.reconcile.interval: 15 s",
    "kubernetes.operator.observer.progress-check.interval: 5 s",
];

struct Webhook<'a> {
    server: Server,
    process: &'a Process,
}

pub fn run() {
    let Some(jars) = std::env::var_os(JARS).map(PathBuf::from) else {
        let why = format!("`{JARS}` names no folder of its jars");
        return report::not_measured("CPU for an edit, beside the Java webhook", &why);
    };
    let folder = scratch_dir("reviews");
    if let Some(earlier) = std::env::var_os(EARLIER) {
        fs::copy(earlier, folder.path().join("earlier")).expect("copy the earlier weir");
    }
    for (size, review) in reviews::capture().iter().enumerate() {
        fs::write(folder.path().join(size.to_string()), review).expect("save a review");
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
                .arg(std::env::current_exe().expect("the benchmark's own path"))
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
        [0, 1].map(|size| fs::read(folder.join(size.to_string())).expect("a saved review"));
    let config = format!("flinkOperator: {{defaults: {{{}}}}}\n", DEFAULTS.join(", "));
    let weir = crate::weir().config(&config).start();
    // It asks for one CRD as it starts, and for nothing while it judges a FlinkDeployment.
    let api_server = FakeServer::always(Answer::Status(404, String::new()));
    let (java, java_server) = start_java(folder, jars, &api_server);
    let webhooks = [(Server::of(&weir), weir.process()), (java_server, &java)]
        .map(|(server, process)| Webhook { server, process });
    eventually("the Java webhook listens", || {
        assert!(java.exit_status().is_none(), "{}", java.log_tail());
        webhooks[1].server.connect().is_ok()
    });
    for review in &reviews {
        webhooks
            .iter()
            .for_each(|webhook| webhook.assert_validates(review));
        webhooks[1].cpu_micros(review, WARM_UP / 2);
    }
    for review in &reviews {
        let size = kilobytes(review.len());
        let what = format!("CPU for an edit, {size} review, beside the Java webhook {release}");
        let rounds = interleaved(ROUNDS, &webhooks, |it| it.cpu_micros(review, ROUND));
        report::ratio(&what, rounds.map(|it| median(&it)), "µs", Some(0.6));
    }
    if folder.join("earlier").exists() {
        let earlier = weir_lab::Weir::at(folder.join("earlier"))
            .config(&config)
            .start();
        let both = [&weir, &earlier].map(|it| Webhook {
            server: Server::of(it),
            process: it.process(),
        });
        for review in &reviews {
            let what = format!(
                "CPU for an edit, {} review, beside the earlier weir",
                kilobytes(review.len())
            );
            let rounds = interleaved(ROUNDS, &both, |it| it.cpu_micros(review, ROUND));
            report::ratio(&what, rounds.map(|it| median(&it)), "µs", Some(1.5));
        }
    }
}

impl Webhook<'_> {
    /// It admits the edit, and refuses the same one with a parallelism of 0.
    fn assert_validates(&self, review: &[u8]) {
        let broken =
            String::from_utf8_lossy(review).replacen(r#""parallelism":1"#, r#""parallelism":0"#, 1);
        for (review, is_sound) in [(review, true), (broken.as_bytes(), false)] {
            let mut caller = self.server.connect().expect("connect");
            let answer = caller
                .ask(&caller::post(PATH, review))
                .expect("an answer")
                .answer();
            let blames_parallelism = answer["status"].to_string().contains("parallelism");
            assert!(
                answer["allowed"] == is_sound && blames_parallelism != is_sound,
                "{answer}"
            );
        }
    }

    fn cpu_micros(&self, review: &[u8], duration: Duration) -> f64 {
        let request = caller::post(PATH, review);
        load::cpu_micros(&self.server, self.process.pid(), &request, duration)
    }
}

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
    fs::write(folder.join("flink-conf.yaml"), DEFAULTS.join("\n")).expect("write the defaults");
    let mut java = Tool::Java.command();
    java.args(SMALL_CONTAINER)
        .arg("-cp")
        .arg(jars.join("*"))
        .arg(MAIN_CLASS);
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
