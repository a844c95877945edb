//! Whether the operators run, and are as weir's configuration describes them.

use kube::api::ListParams;

use crate::cluster::objects;
use crate::inspect::{Subject, Survey};
use crate::policy::core::warning;
use crate::policy::flink::{GROUP, Version};
use crate::policy::spark::{apache, kubeflow};

/// The names of the operators' charts and images, and their API groups. A chart's label can be overridden, and an
/// image renamed.
const OPERATORS: [(&str, &str); 3] = [
    ("flink-kubernetes-operator", GROUP),
    ("spark-kubernetes-operator", apache::kinds::GROUP),
    ("spark-operator", kubeflow::kinds::GROUP),
];

pub struct Operator {
    group: &'static str,
    is_ready: bool,
    subject: Subject,
    account: String,
    version: Option<Version>,
}

pub async fn list(client: &kube::Client) -> anyhow::Result<Vec<Operator>> {
    let versions = [objects::resource("apps", "v1", "deployments")];
    // Each Flink cluster has a Deployment too.
    let selection = ListParams::default()
        .labels("type notin (flink-native-kubernetes,flink-standalone-kubernetes)");
    objects::list_first_served(client, &versions, None, selection, recognise).await
}

/// If the group's operator does not run, how weir can tell.
pub fn absence(listed: &[Operator], group: &str) -> Option<String> {
    let mut own = listed.iter().filter(|it| it.group == group).peekable();
    let Some(&first) = own.peek() else {
        return Some("no Deployment has its chart's label or its image".into());
    };
    own.all(|it| !it.is_ready)
        .then(|| format!("{} has no ready replica", first.subject))
}

pub fn check(survey: &Survey) {
    let why = match survey.operators.as_deref() {
        _ if !survey.knows_config => "weir's configuration is unknown; give --config".into(),
        Err(why) => format!("{why:#}"),
        Ok([]) => "no Deployment has the label or the image of a Flink or Spark operator".into(),
        Ok(operators) => return operators.iter().for_each(|it| it.check(survey)),
    };
    survey
        .report
        .skip("the operators' accounts and versions", why, None);
}

impl Operator {
    fn check(&self, survey: &Survey) {
        let (subject, account) = (&self.subject, &self.account);
        let warn = |rule, what, fix: &str| {
            survey
                .report
                .add(subject, warning(what).under(rule).fix(fix))
        };
        if !survey.config.is_operator(account) {
            let what = format!(
                "weir takes {account} for a person, so it would refuse a stale status from this operator, and wedge it"
            );
            warn(
                "operator-account",
                what,
                "Add that account to staleStatus.operatorAccounts in weir's configuration",
            );
        }
        let (assumed, labelled) = survey.config.flink_operator.version_of(&subject.namespace);
        match self.version {
            _ if self.group != GROUP => {}
            None => survey.report.skip(
                format!("the version of {subject}"),
                "neither its image tag nor its labels name one",
                None,
            ),
            // Later releases treat deletes alike.
            Some(version) if version.min(Version(1, 15)) == assumed.min(Version(1, 15)) => {}
            Some(version) => {
                let what = format!(
                    "This operator is {version}, but weir judges deletes as {assumed} would treat them"
                );
                let fix = match labelled {
                    Some(name) => {
                        format!("Correct the label app.kubernetes.io/version of ConfigMap {name}")
                    }
                    None => {
                        format!("Set flinkOperator.version: \"{version}\" in weir's configuration")
                    }
                };
                warn("operator-version", what, &fix);
            }
        }
    }
}

fn recognise(json: &str) -> Option<Operator> {
    let deployment = objects::read(json);
    let (deployment, pod) = (deployment.node(), deployment.at("spec.template.spec"));
    let label = |key: &str| {
        deployment
            .label(&format!("app.kubernetes.io/{key}"))
            .as_str()
    };
    let image = pod
        .get("containers")
        .first()
        .text("image")
        .split('@')
        .next()?
        .rsplit('/')
        .next()?;
    let (image, tag) = image.split_once(':').unwrap_or((image, ""));
    let (_, group) = OPERATORS
        .into_iter()
        .find(|(name, _)| label("name") == Some(name) || image == *name)?;
    let (namespace, account) = (
        deployment.text("metadata.namespace"),
        pod.get("serviceAccountName").as_str().unwrap_or("default"),
    );
    // The Kubeflow chart's second Deployment writes no status.
    (label("component") != Some("webhook")).then_some(Operator {
        subject: Subject::new("Deployment", namespace, deployment.text("metadata.name")),
        account: format!("system:serviceaccount:{namespace}:{account}"),
        group,
        is_ready: deployment.at("status.readyReplicas").as_i64() > Some(0),
        // A release's own chart tags its image with a commit, and a private build's tag can be any number.
        version: Version::parse(tag)
            .filter(|version| version.0 == 1)
            .or_else(|| Version::parse(label("version")?)),
    })
}
