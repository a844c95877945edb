//! The generated files in `manifests/`.

use std::fs;

use anyhow::{Context, ensure};
use serde_json::json;
use weir_lab::{Tool, run};

use crate::{filters, schema, webhooks};

const HEADER: &str = "# Generated; do not edit. To update: cargo xtask manifests\n";
const SCHEMA: &str = "manifests/chart/values.schema.json";

pub fn generate(check: bool) -> anyhow::Result<()> {
    let update = |path: &str, text: String| {
        if fs::read_to_string(path).is_ok_and(|stored| stored.lines().eq(text.lines())) {
            return Ok(());
        }
        ensure!(!check, "{path} is out of date. Run: cargo xtask manifests");
        println!("writing {path}");
        fs::write(path, text).with_context(|| format!("cannot write {path}"))
    };
    update(SCHEMA, schema::updated(&fs::read_to_string(SCHEMA)?)?)?;
    update("manifests/chart/files/webhooks.yaml", chart_data()?)?;
    // Last, because Helm reads the other two.
    update("manifests/weir.yaml", plain_manifests()?)
}

/// The chart holds no CEL of its own: it puts names into what weir printed for placeholders.
fn chart_data() -> anyhow::Result<String> {
    let (built_in, mut for_each_resource) = webhooks::entries()?;
    let field_filters = filters::extract(&mut for_each_resource)?;
    let data = json!({
        "builtIn": built_in,
        "forEachResource": for_each_resource,
        "fieldFilters": field_filters,
    });
    Ok(format!("{HEADER}{}", serde_saphyr::to_string(&data)?))
}

pub fn render(flags: &[&str]) -> anyhow::Result<String> {
    let template = ["template", "weir", "manifests/chart", "-n", "weir-system"];
    let rendered = run(Tool::Helm4.command().args(template).args(flags));
    ensure!(rendered.code == 0, "helm template failed: {rendered}");
    Ok(rendered.stdout)
}

fn plain_manifests() -> anyhow::Result<String> {
    let rendered = render(&[])?;
    let lines = rendered.split_inclusive('\n');
    // Releases of Helm differ in their blank lines.
    let kept = lines.filter(|line| *line != "\n" && !line.starts_with("# Source:"));
    Ok([HEADER].into_iter().chain(kept).collect())
}
