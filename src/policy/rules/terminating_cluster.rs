//! `terminating-cluster`: a new session job would hold the finalizer of a cluster that is being deleted.

use super::RuleId;
use crate::policy::decision::Decision;
use crate::policy::facts::{Facts, Lookup, Need};
use crate::policy::json::Document;
use crate::policy::operators::flink::{self, FlinkDeployment, Kind, deletion};
use crate::policy::rule::{Declaration, FailsClosed, Request, Rule, Ruling};
use crate::policy::text;
use crate::policy::webhook::{Phase, Subject, Webhook};

const RULE: RuleId = RuleId::TerminatingCluster;

pub struct TerminatingCluster;

impl Rule for TerminatingCluster {
    fn declaration(&self) -> &'static Declaration {
        &Declaration {
            id: RULE,
            webhooks: &[&Webhook {
                name: "terminating-cluster",
                phase: Phase::Validating,
                operations: &["CREATE"],
                subject: Subject::Flink {
                    resources: &[flink::SESSION_JOBS],
                    filter: None,
                },
            }],
            fails_closed: FailsClosed::Never,
        }
    }

    fn judge(&self, request: &Request<'_>, facts: &Facts) -> Result<Ruling, Need> {
        let allow = |why| Ok(Decision::allow(RULE, why).into());
        let name = request
            .review
            .object
            .at("spec.deploymentName")
            .as_str()
            .unwrap_or_default();
        if !text::is_dns_name(&name) {
            return allow("it names no cluster that could exist");
        }
        let cannot_tell = |why: &str| {
            let what =
                format!("cannot tell whether session cluster {name} is being deleted: {why}");
            Ok(Decision::warn(RULE, &what).into())
        };
        let cluster = match facts.object(Kind::FlinkDeployment, &name)? {
            Lookup::Found(json) => match Document::parse_str(json) {
                Ok(cluster) => FlinkDeployment::read(cluster.root()),
                Err(error) => return cannot_tell(&format!("it cannot be read: {error}")),
            },
            Lookup::Missing => return allow("its cluster does not exist yet"),
            Lookup::Unknown(why) => return cannot_tell(why),
        };
        if cluster.deleted_at.is_none() {
            return allow("its cluster is not being deleted");
        }
        let what = format!(
            "session cluster {}/{name} is being deleted, and a new job would hold up that delete. Name another \
             cluster, or wait until this one is gone and create it again.",
            cluster.namespace
        );
        let way_past = format!(
            "If its delete is stuck, release it with:\n  {}",
            deletion::drain_command(&cluster)
        );
        Ok(Ruling::objection(Decision::refuse(RULE, &what), way_past))
    }
}
