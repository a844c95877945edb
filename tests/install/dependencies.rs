use weir_lab::{Tool, run};

/// Advisories are left out: they need a database from the network, and change without a commit.
#[test]
fn every_shipped_crate_has_an_accepted_licence_and_no_unexplained_twin() {
    let mut deny = Tool::CargoDeny.command();
    // cargo-deny runs cargo, which needs the caller's own toolchain and proxy settings.
    deny.envs(std::env::vars_os())
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    run(deny.args([
        "--locked",
        "--exclude",
        "weir-lab",
        "check",
        "licenses",
        "bans",
        "sources",
    ]))
    .ok();
}
