//! The application's file and its dependencies, which `spark-submit` looks for from the operator's pod.

use super::*;

const DEPENDENCIES: &[&str] = &["jars", "files", "submit.pyFiles", "archives"];

fn entries<'a>(draft: &Draft<'a>, keys: &[&str]) -> Vec<Place<'a>> {
    let mut entries = Vec::new();
    for list in keys.iter().filter_map(|key| draft.get(key)) {
        let entry = |it: &str| {
            Place {
                value: it.trim().into(),
                path: list.path.clone(),
                ..list
            }
            .given()
        };
        entries.extend(list.value.split(',').filter_map(entry));
    }
    entries
}

fn scheme<'a>(file: &'a Place<'_>) -> &'a str {
    let scheme = file.value.split_once(':').map(|(scheme, _)| scheme);
    scheme.filter(|it| !it.contains('/')).unwrap_or("file")
}

pub fn local(draft: &Draft) {
    let (main, fix) = (
        draft.at("mainApplicationFile"),
        "start it with local:/// for a file in the image",
    );
    if main.node == "" {
        draft.refuse([main.clone()], "it is empty", fix);
    }
    for it in main
        .clone()
        .given()
        .into_iter()
        .chain(entries(draft, DEPENDENCIES))
    {
        if scheme(&it) == "file" && it.value != "spark-internal" {
            let is_glob = it.path != main.path && it.value.contains(['*', '?', '[', '{']);
            let is_certain = !is_glob && !draft.has("kubernetes.file.upload.path");
            draft.fault(
                is_certain,
                [it],
                "a plain path or file: is looked for in the operator's pod",
                fix,
            );
        } else if it.value.starts_with("local://") && !it.value.starts_with("local:///") {
            draft.warn(
                [it],
                "after local:// the first folder is taken for a host",
                fix,
            );
        }
    }
}

pub fn remote(draft: &Draft) {
    for it in entries(draft, DEPENDENCIES) {
        if "s3a s3 s3n gs abfs abfss wasb wasbs oss"
            .split(' ')
            .any(|store| store == scheme(&it))
        {
            let what = format!(
                "the operator lists it, and its stock image has no connector for {}",
                scheme(&it)
            );
            draft.warn([it], &what, "put the file in the application's image");
        }
    }
}

pub fn packages(draft: &Draft) {
    for it in entries(draft, &["jars.packages"]) {
        let parts = it
            .value
            .trim_end_matches([':', '/'])
            .split([':', '/'])
            .collect_vec();
        if parts.len() != 3 || parts.iter().any(|part| part.trim().is_empty()) {
            draft.refuse(
                [it],
                "an entry is no Maven coordinate",
                "write group:artifact:version",
            );
        } else if !draft.has("jars.ivy") && !draft.has("jars.ivySettings") {
            draft.warn(
                [it],
                "the operator fetches them to its home, which is read-only from chart 2.1",
                "set spark.jars.ivy to /tmp/ivy",
            );
        }
    }
}
