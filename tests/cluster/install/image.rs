//! What can be checked of the Dockerfile with no container engine.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;
use weir_lab::{ControlPlane, Http, Process, command, free_port, object, run, scratch_dir, text};

use super::{project, read};

/// The arguments of each instruction with this keyword.
fn instructions(keyword: &str) -> Vec<String> {
    let joined = read("Dockerfile").replace("\\\n", "");
    let lines = joined
        .lines()
        .filter_map(|line| line.strip_prefix(keyword)?.strip_prefix(' '));
    lines.map(str::to_owned).collect()
}

#[test]
fn the_build_is_locked_and_uses_the_crates_rust_version() {
    let builder = format!("rust:{}-bookworm AS build", env!("CARGO_PKG_RUST_VERSION"));
    assert_eq!(instructions("FROM"), [&builder, "scratch"]);
    assert_eq!(
        instructions("RUN")[0],
        "cargo build --release --locked --bin weir"
    );
}

#[test]
fn the_build_context_holds_all_that_cargo_reads() {
    let context = scratch_dir("context");
    for kept in read(".dockerignore")
        .lines()
        .filter_map(|line| line.strip_prefix('!'))
    {
        if project(kept).exists() {
            symlink(project(kept), context.path().join(kept)).unwrap();
        }
    }
    let metadata = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    run(command(env!("CARGO"))
        .current_dir(context.path())
        .args(metadata))
    .ok();
    for needed in ["Cargo.lock", "LICENSE", "src/main.rs"] {
        assert!(context.path().join(needed).exists(), "{needed}");
    }
}

/// Runs the Dockerfile's own step on `binary`, and then weir as a pod would, in nothing but the result.
fn serves_from_an_empty_root(binary: &Path) {
    let source = scratch_dir("image");
    fs::create_dir_all(source.path().join("target/release")).unwrap();
    symlink(binary, source.path().join("target/release/weir")).unwrap();
    symlink(project("LICENSE"), source.path().join("LICENSE")).unwrap();
    run(command("sh")
        .current_dir(source.path())
        .args(["-c", &instructions("RUN")[1]]))
    .ok();
    assert_eq!(instructions("COPY")[1..], ["--from=build /src/rootfs/ /"]);
    let root = source.path().join("rootfs");

    // What a container runtime and the kubelet add.
    let plane = ControlPlane::shared();
    let (api, namespace) = (plane.admin(), plane.namespace("image"));
    api.make_admin(&format!("system:serviceaccount:{namespace}:weir"));
    let account = root.join("var/run/secrets/kubernetes.io/serviceaccount");
    fs::create_dir_all(&account).unwrap();
    fs::write(account.join("token"), api.token(&namespace, "weir")).unwrap();
    fs::write(account.join("ca.crt"), plane.ca()).unwrap();
    fs::write(account.join("namespace"), &namespace).unwrap();
    fs::write(root.join("etc/hosts"), "127.0.0.1 localhost\n").unwrap();

    let user = instructions("USER").remove(0);
    let (user, group) = user.split_once(':').unwrap();
    assert_ne!(user.parse::<u32>().unwrap(), 0);
    let entrypoint: Vec<String> = serde_json::from_str(&instructions("ENTRYPOINT")[0]).unwrap();
    let (port, ops_port) = (free_port(), free_port());
    let mut weir = command("unshare");
    weir.args(["--map-user", user, "--map-group", group, "--root"])
        .arg(&root)
        .args(entrypoint);
    weir.args(["serve", "--no-reconciler", "--tls-host=localhost"])
        .args([
            format!("--listen=127.0.0.1:{port}"),
            format!("--ops-listen=127.0.0.1:{ops_port}"),
            format!("--tls-secret={namespace}/tls"),
            format!("--tls-registration={namespace}"),
        ]);
    // A name, so that the resolver is put to use.
    weir.env("KUBERNETES_SERVICE_HOST", "localhost");
    weir.env(
        "KUBERNETES_SERVICE_PORT",
        plane.url().rsplit(':').next().unwrap(),
    );
    let process = Process::start("weir", weir);
    let ops = Http::new(&format!("http://127.0.0.1:{ops_port}"));
    process.wait_until("it is ready", || ops.answers("/readyz"));

    let secret = api.get(&object("v1", "Secret", &namespace, "tls")).ok();
    let https = Http::trusting(
        &format!("https://localhost:{port}"),
        &super::release::decoded(&secret, "ca.crt"),
    );
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "from-an-empty-root", "operation": "CREATE", "userInfo": {"username": "ci"}, "object": secret["metadata"],
        "kind": {"group": "", "version": "v1", "kind": "Secret"},
        "resource": {"group": "", "version": "v1", "resource": "secrets"},
    }});
    let reply = https
        .send(
            "POST",
            "/validate",
            "application/json",
            review.to_string().as_bytes(),
        )
        .ok();
    assert_eq!(text(&reply, "/response/uid"), "from-an-empty-root");
}

#[test]
fn the_test_binary_serves_from_an_empty_root() {
    serves_from_an_empty_root(Path::new(super::WEIR));
}

#[test]
#[ignore = "needs a release build: at target/release/weir, or named by WEIR_RELEASE_BINARY"]
fn the_release_binary_serves_from_an_empty_root() {
    let binary = std::env::var("WEIR_RELEASE_BINARY").unwrap_or("target/release/weir".into());
    serves_from_an_empty_root(&project(&binary));
}
