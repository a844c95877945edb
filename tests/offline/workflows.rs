fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn the_lines_that_a_release_rewrites_are_there() {
    let release = read(".github/workflows/release.yaml");
    for (file, line) in [
        ("manifests/chart/values.yaml", "  repository: weir"),
        ("manifests/kustomization.yaml", "newName: weir"),
    ] {
        assert!(
            release
                .lines()
                .any(|step| step.contains(&format!("{line}$|")) && step.ends_with(file))
        );
        assert!(read(file).contains(&format!("{line}\n")), "{file}");
    }
}
