//! The steps past a refusal that depend on the tool which manages the object.

use super::{
    annotations::{OVERRIDE, lists},
    app::{App, Tool},
    diagnostic::{Fix, ShellCommand},
    json::Node,
    request::Request,
    review::Review,
};

/// How to give the stored `object` an annotation before the reviewed write is tried again. `purpose` starts the sentence.
pub fn annotate_first(review: &Review, object: Node, purpose: &str, key: &str, value: &str) -> Fix {
    let command = kubectl("kubectl annotate --overwrite", review).then(&format!("{key}={value}"));
    let Some(app) = App::in_git(object) else {
        return Fix::run(format!("{purpose}, first run"), command);
    };
    let in_git = format!(
        "{purpose}, first add only the annotation {key}: \"{value}\" to its manifest in Git, and let {} apply that",
        app.tool_name()
    );
    match review.operation {
        // No tool applies the object any more, so neither does Git reach it, nor is the annotation undone.
        "DELETE" => Fix::run(
            format!("{in_git}. Only if it has left Git for good, or its app is being deleted, run"),
            command,
        ),
        _ => in_git.into(),
    }
}

/// Makes `rule` only warn for the stored `object`, and keeps the rules that are named already.
pub fn override_first(request: &Request, object: Node, purpose: &str, rule: &'static str) -> Fix {
    let mut named = request.config.ids();
    named.retain(|id| *id == rule || lists(object, OVERRIDE, id));
    annotate_first(request, object, purpose, OVERRIDE, &named.join(","))
}

/// Helm 3 ignores a refusal in an upgrade and forgets the object, so for an object of Helm's only kubectl is sure to work.
pub fn delete_again(review: &Review) -> Option<Fix> {
    match App::of(review.old_object).map(|app| app.tool) {
        None => Some("Then delete it again".into()),
        Some(Tool::Helm) => Some(Fix::run(
            "Then delete it with kubectl, since a Helm 3 upgrade does not try again",
            kubectl("kubectl delete", review),
        )),
        Some(Tool::ArgoCd) => Some("Then sync the application again".into()),
        Some(Tool::FluxKustomization | Tool::FluxHelmRelease) => None,
    }
}

/// For a delete in the foreground, which takes the object's pods away before its operator can act.
pub fn delete_in_background(review: &Review) -> Fix {
    // The option does nothing for an application that is being deleted.
    let how = match App::of(review.old_object).map(|app| app.tool) {
        Some(Tool::ArgoCd) => {
            "Give the application the sync option PrunePropagationPolicy=background, or delete it in the background by hand"
        }
        _ => "Delete it in the background, as kubectl does by default",
    };
    Fix::run(how, kubectl("kubectl delete", review))
}

fn kubectl(start: &'static str, review: &Review) -> ShellCommand {
    ShellCommand::new(start)
        .arg(format!(
            "{}.{}/{}",
            review.resource, review.group, review.name
        ))
        .in_namespace(review.namespace)
}
