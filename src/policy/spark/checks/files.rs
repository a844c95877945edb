//! The application's file and its dependencies, which `spark-submit` looks for from the operator's pod.

use crate::policy::core::diagnostic::Severity::{Error, Warning};
use crate::policy::spark::draft::{Draft, Setting};

/// Each entry of these lists.
fn entries(draft: &Draft<'_>, keys: &[&str]) -> Vec<Setting> {
    let mut entries = Vec::new();
    for list in keys.iter().filter_map(|key| draft.get(key)) {
        let values = list
            .value
            .split(',')
            .map(str::trim)
            .filter(|it| !it.is_empty());
        entries.extend(values.map(|value| Setting {
            field: list.field.clone(),
            value: value.into(),
        }));
    }
    entries
}

const DEPENDENCIES: &[&str] = &["jars", "files", "submit.pyFiles", "archives"];

fn scheme(file: &Setting) -> &str {
    let scheme = file.value.split_once(':').map(|(scheme, _)| scheme);
    scheme.filter(|it| !it.contains('/')).unwrap_or("file")
}

pub fn local(draft: &mut Draft<'_>) {
    let (main, fix) = (
        "mainApplicationFile",
        "start it with local:/// for a file in the image",
    );
    if draft.at(main).0 == "" {
        draft.report(Error, &draft.path(main), "it is empty", fix);
    }
    let uploads = draft.get("kubernetes.file.upload.path").is_some();
    for it in draft
        .field(main)
        .into_iter()
        .chain(entries(draft, DEPENDENCIES))
    {
        if scheme(&it) == "file" && it.value != "spark-internal" {
            let may_pass = uploads || (it.field != main && it.value.contains(['*', '?', '[', '{']));
            let severity = if may_pass { Warning } else { Error };
            draft.fault(
                severity,
                &it,
                "a plain path or file: is looked for in the operator's pod",
                fix,
            );
        } else if it
            .value
            .strip_prefix("local://")
            .is_some_and(|path| !path.starts_with('/'))
        {
            draft.fault(
                Warning,
                &it,
                "after local:// the first folder is taken for a host",
                fix,
            );
        }
    }
}

pub fn remote(draft: &mut Draft<'_>) {
    for it in entries(draft, DEPENDENCIES) {
        if "s3a s3 s3n gs abfs abfss wasb wasbs oss"
            .split(' ')
            .any(|store| store == scheme(&it))
        {
            let what = format!(
                "the operator lists it, and its stock image has no connector for {}",
                scheme(&it)
            );
            draft.fault(
                Warning,
                &it,
                &what,
                "put the file in the application's image",
            );
        }
    }
}

pub fn packages(draft: &mut Draft<'_>) {
    let has_cache = draft
        .get("jars.ivy")
        .or(draft.get("jars.ivySettings"))
        .is_some();
    for it in entries(draft, &["jars.packages"]) {
        let parts = Vec::from_iter(it.value.trim_end_matches([':', '/']).split([':', '/']));
        if parts.len() != 3 || parts.iter().any(|part| part.trim().is_empty()) {
            draft.fault(
                Error,
                &it,
                "an entry is no Maven coordinate",
                "write group:artifact:version",
            );
        } else if !has_cache {
            draft.fault(
                Warning,
                &it,
                "the operator fetches them to its home, which is read-only from chart 2.1",
                "set spark.jars.ivy to /tmp/ivy",
            );
        }
    }
}
