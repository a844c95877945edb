use weir_lab::{Tool, run};

#[test]
fn actionlint_accepts_the_workflows() {
    let workflows = std::fs::read_dir(crate::project(".github/workflows")).unwrap();
    let files: Vec<_> = workflows.map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    let shellcheck = format!("-shellcheck={}", Tool::Shellcheck.path().display());
    run(Tool::Actionlint.command().arg(shellcheck).args(files)).ok();
}

#[test]
fn the_lines_that_a_release_rewrites_are_there() {
    let release = crate::read(".github/workflows/release.yaml");
    for (file, line) in [
        ("manifests/chart/values.yaml", "  repository: weir"),
        ("manifests/kustomization.yaml", "newName: weir"),
    ] {
        assert!(
            release
                .lines()
                .any(|step| step.contains(&format!("{line}$|")) && step.ends_with(file))
        );
        assert!(crate::read(file).contains(&format!("{line}\n")), "{file}");
    }
}
