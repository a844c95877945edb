//! Runs the spec checks of every operator on `tests/fixtures`, and compares whole messages with the snapshots there.
//!
//! A folder's `bases.yaml` names sound objects. Each other file maps a check's id, or `sound`, to a list of cases.
//! A case is a merge patch of a base, in which these keys have a meaning of their own:
//!
//! - `base`: its name. The default is the first.
//! - `old`: makes it an edit. This patch gives the stored object, and the case is then a patch of that.
//! - `with`: all other objects in the cluster, each a base's name or a case.
//! - `config`: weir's configuration.
//!
//! A base may have these keys too. `INSTA_UPDATE=always` writes the snapshots.

use std::{collections::BTreeSet, path::Path};

use serde_json::{Value, json};

use crate::check::{Check, Outcome};
use crate::policy::engine::{config::Config, judge::sample::merged};

fn read(path: &Path) -> Value {
    let documents = crate::manifests::parse(&std::fs::read_to_string(path).unwrap());
    documents.unwrap_or_else(|error| panic!("{path:?}: {error:?}"))[0].to_json()
}

fn take(case: &mut Value, key: &str) -> Value {
    (case.as_object_mut().unwrap().shift_remove(key)).unwrap_or_default()
}

/// The case on its base, and on that one's.
fn whole(bases: &Value, case: &Value) -> Value {
    let mut case = match case {
        Value::String(name) => json!({"base": name}),
        case => case.clone(),
    };
    let base = match take(&mut case, "base") {
        Value::String(name) => bases.get(&name).expect(&name),
        _ => bases.as_object().unwrap().values().next().unwrap(),
    };
    match base.get("base") {
        Some(_) => merged(&whole(bases, base), case),
        None => merged(base, case),
    }
}

fn judge(bases: &Value, case: &Value) -> Outcome {
    let mut patch = case.clone();
    let (base, old) = (take(&mut patch, "base"), take(&mut patch, "old"));
    let is_edit = old.is_object();
    let mut start = if is_edit { old } else { json!({}) };
    start["base"] = base;
    let stored = whole(bases, &start);
    let mut sent = merged(&stored, patch);
    take(&mut sent, "status");
    let modes = json!({"modes": {"default": "off", "invalid-spec": "enforce"}});
    let config = merged(&modes, sent.get("config").cloned().unwrap_or(json!({})));
    let others = sent["with"].as_array().cloned().unwrap_or_default();
    let others = Vec::from_iter(others.iter().map(|other| whole(bases, other)));

    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, object: Option<Value>| {
        let mut objects = Vec::from_iter(object.into_iter().chain(others.clone()));
        for object in &mut objects {
            take(object, "with");
            take(object, "config");
        }
        let path = folder.path().join(name);
        std::fs::write(&path, json!(objects).to_string()).unwrap();
        Vec::from_iter((!objects.is_empty()).then_some(path))
    };
    let check = Check {
        old: file("old.json", is_edit.then_some(stored)),
        new: file("new.json", Some(sent)),
        prune: true,
        ..Check::default()
    };
    let config = Config::parse(&config.to_string()).unwrap();
    let mut report = check.run(config).unwrap();
    let unreadable = report.unreadable.first().map(|it| &it.message);
    assert_eq!(unreadable, None, "{case}");
    report.outcomes.remove(0)
}

#[test]
fn every_check_has_a_fixture_and_says_what_its_snapshot_holds() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let (mut shown, mut wrong, mut snapshots) = (BTreeSet::new(), Vec::new(), Vec::new());
    for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension() != Some("yaml".as_ref()) || path.ends_with("bases.yaml") {
            continue;
        }
        let bases = read(&path.with_file_name("bases.yaml"));
        let mut said = String::new();
        for (id, cases) in read(&path).as_object().unwrap() {
            for case in cases.as_array().unwrap() {
                let outcome = judge(&bases, case);
                let mut lines = format!("{}\n", case.to_string().replace('"', ""));
                for problem in &outcome.problems {
                    let message = problem.message.replace('\n', "\n    ");
                    lines += &format!("  {}: {message}\n", problem.severity);
                }
                let mut ids = outcome.problems.iter().map(|it| it.id);
                let is_right = match id.as_str() {
                    "sound" => outcome.problems.is_empty(),
                    id => ids.any(|raised| raised == Some(id)),
                };
                if !is_right {
                    wrong.push(format!("not {id}: {lines}"));
                }
                if id != "sound" {
                    said += &lines;
                }
                shown.insert((outcome.group, id.clone()));
            }
        }
        snapshots.push((path, said));
    }
    for operator in crate::policy::engine::catalog::OPERATORS {
        let ids = operator.checks().into_iter().map(|check| check.id);
        let lacking =
            ids.filter(|id| !shown.contains(&(operator.status().group.into(), (*id).into())));
        wrong
            .extend(lacking.map(|id| format!("no fixture: {id} of {}\n", operator.status().group)));
    }
    for (path, said) in snapshots.iter().filter(|_| wrong.is_empty()) {
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path(path.parent().unwrap());
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| insta::assert_snapshot!(path.file_stem().unwrap().to_str(), said));
    }
    assert!(wrong.is_empty(), "{}", wrong.concat());
}
