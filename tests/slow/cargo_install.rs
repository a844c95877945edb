//! `cargo install --locked`, in the dev profile: the profile changes neither the sources nor the lock file.

use std::path::Path;
use std::process::Command;

use weir_lab::{command, run, scratch_dir};

/// Keeps the person's proxy settings. Both tests share one target directory, which lasts between runs.
fn cargo(action: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args([action, "--locked", "--target-dir"])
        .arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("cargo-install"));
    cargo
}

fn installs_a_working_weir(source: &[&str]) {
    let root = scratch_dir("installed");
    run(cargo("install")
        .current_dir(root.path())
        .args(["--debug", "--root", "."])
        .args(source))
    .ok();
    let weir = |arguments: &[&str]| {
        run(command(root.path().join("bin/weir"))
            .current_dir(root.path())
            .args(arguments))
        .ok()
    };
    assert_eq!(
        weir(&["--version"]).trim(),
        concat!("weir ", env!("CARGO_PKG_VERSION"))
    );
    let registration = weir(&["registration", "--service", "weir-system/weir"]);
    assert!(
        registration.contains("stale-status.weir.dev"),
        "{registration}"
    );
    let server = weir_lab::Weir::at(root.path().join("bin/weir")).start();
    assert!(server.terminate().success());
}

#[test]
#[ignore = "compiles weir and its dependencies again"]
fn the_last_commit_installs_from_a_git_url() {
    let clone = scratch_dir("clone");
    run(command("git")
        .args(["clone", "--quiet", "--bare"])
        .arg(env!("CARGO_MANIFEST_DIR"))
        .arg(clone.path()))
    .ok();
    installs_a_working_weir(&[
        "--git",
        &format!("file://{}", clone.path().display()),
        "weir",
    ]);
}

#[test]
#[ignore = "compiles weir and its dependencies again"]
fn the_packaged_crate_installs() {
    run(cargo("package")
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(["--package=weir", "--no-verify", "--allow-dirty"]))
    .ok();
    let name = concat!("weir-", env!("CARGO_PKG_VERSION"));
    let archive = format!(
        "{}/cargo-install/package/{name}.crate",
        env!("CARGO_TARGET_TMPDIR")
    );
    let unpacked = scratch_dir("crate");
    run(command("tar")
        .current_dir(unpacked.path())
        .args(["-xzf", &archive]))
    .ok();
    installs_a_working_weir(&["--path", unpacked.path().join(name).to_str().unwrap()]);
}
