//! The Argo CD Application, Flux object or Helm release that an object belongs to, by the marks that it leaves.

use derive_more::Display;
use itertools::Itertools;

use super::{json::Node, managers::Manager, text};

#[derive(Clone, Copy, Debug, PartialEq, Display)]
pub enum Tool {
    #[display("application")]
    ArgoCd,
    #[display("kustomization")]
    FluxKustomization,
    #[display("helmrelease")]
    FluxHelmRelease,
    #[display("helm")]
    Helm,
}

/// It displays as in audit records: `kustomization/flux-system/apps`.
#[derive(Clone, Debug, PartialEq, Display)]
#[display("{tool}/{}", text::shown(name, 320))]
pub struct App {
    pub tool: Tool,
    /// `NAME` or `NAMESPACE/NAME`.
    name: String,
}

impl App {
    /// Takes a whole object.
    pub fn of(object: Node) -> Option<Self> {
        let [labels, annotations] =
            ["metadata.labels", "metadata.annotations"].map(|path| object.at(path));
        let named = |(tool, marks, name, namespace): (_, Node, _, _)| {
            let name = marks.get(name).as_str()?;
            Some(Self {
                tool,
                name: marks
                    .get(namespace)
                    .as_str()
                    .into_iter()
                    .chain([name])
                    .join("/"),
            })
        };
        let marks = [
            (
                Tool::FluxHelmRelease,
                labels,
                "helm.toolkit.fluxcd.io/name",
                "helm.toolkit.fluxcd.io/namespace",
            ),
            (
                Tool::FluxKustomization,
                labels,
                "kustomize.toolkit.fluxcd.io/name",
                "kustomize.toolkit.fluxcd.io/namespace",
            ),
            (
                Tool::Helm,
                annotations,
                "meta.helm.sh/release-name",
                "meta.helm.sh/release-namespace",
            ),
        ];
        let argo_cd = argo_cd_application(object).map(|name| Self {
            tool: Tool::ArgoCd,
            name,
        });
        argo_cd.or_else(|| marks.into_iter().find_map(named))
    }

    /// The app, if its tool puts the object back as it is in Git.
    pub fn in_git(object: Node) -> Option<Self> {
        Self::of(object).filter(|app| app.tool != Tool::Helm)
    }

    pub fn tool_name(&self) -> &'static str {
        match self.tool {
            Tool::ArgoCd => "Argo CD",
            Tool::FluxKustomization | Tool::FluxHelmRelease => "Flux",
            Tool::Helm => "Helm",
        }
    }
}

/// The tracking id is `APP:GROUP/KIND:NAMESPACE/NAME`. Argo CD disowns a copy, which still names its original.
fn argo_cd_application(object: Node) -> Option<String> {
    if let Some(id) = object.annotation("argocd.argoproj.io/tracking-id").as_str() {
        let name = object.at("metadata.name").as_str()?;
        let (app, tracked) = id.split_once(':')?;
        return (tracked.rsplit('/').next()? == name).then(|| app.to_owned());
    }
    // Before release 3 it tracks by a label, and by default by one that other tools set too.
    let label = |key| object.label(key).as_string();
    label("argocd.argoproj.io/instance").or_else(|| {
        let app = label("app.kubernetes.io/instance")?;
        Manager::all(object)
            .any(|manager| manager.name().starts_with("argocd-"))
            .then_some(app)
    })
}
