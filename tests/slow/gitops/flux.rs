//! Flux's Kustomization, played by kubectl: the same field manager, labels, dry run and kind of account.

use serde_json::{Value, json};
use weir_lab::{Api, Output, run};

use super::team::{PLANE, PROTECT, Team, WEIR, merged, protected, refused_by, says, starved};

const MANAGER: &str = "kustomize-controller";
const APP: &str = "kustomization/flux-system/apps";
/// Flux acts as its own account, or as one of the tenant's.
const ACCOUNTS: [&str; 2] = [
    "system:serviceaccount:flux-system:kustomize-controller",
    "system:serviceaccount:tenant:deployer",
];

struct Kustomization {
    team: Team,
    account: &'static str,
}

fn labelled(manifest: &Value) -> Value {
    let labels = json!({
        "kustomize.toolkit.fluxcd.io/name": "apps",
        "kustomize.toolkit.fluxcd.io/namespace": "flux-system",
    });
    merged(manifest, json!({"metadata": {"labels": labels}}))
}

impl Kustomization {
    fn new(account: &'static str) -> Self {
        let team = Team::new("flux");
        team.api.make_admin(account);
        Self { team, account }
    }

    /// A refused dry run ends it, so the real write is never sent.
    fn apply(&self, manifest: &Value) -> Output {
        let kubectl = |dry_run| {
            let (account, manager) = (self.account, MANAGER);
            let line = format!(
                "apply --server-side --force-conflicts --field-manager={manager} --as={account} --dry-run={dry_run} -f -"
            );
            let manifest = labelled(manifest).to_string();
            PLANE.kubectl_with_input(&Vec::from_iter(line.split(' ')), &manifest)
        };
        let dry_run = kubectl("server");
        if dry_run.code != 0 {
            return dry_run;
        }
        kubectl("none")
    }

    fn deploy(&self, manifest: &Value) -> Value {
        self.apply(manifest).ok();
        self.team.run(manifest);
        self.team.stored(manifest)
    }

    /// For a status code, which kubectl does not print.
    fn api(&self) -> Api {
        self.team.api.as_member(self.account, &[]).manager(MANAGER)
    }
}

fn stateless(job: &Value) -> Value {
    let spec = json!({"image": "orders:v2", "job": {"upgradeMode": "stateless"}});
    merged(job, json!({"spec": spec}))
}

#[test]
fn no_refused_dry_run_makes_a_forcing_flux_delete_the_job() {
    let flux = Kustomization::new(ACCOUNTS[0]);
    let job = protected(&flux.team.application("orders"));
    let [cluster, session_job] = flux.team.session();
    for manifest in [&job, &cluster, &session_job] {
        flux.deploy(manifest);
    }
    let spec = |manifest, spec| merged(manifest, json!({"spec": spec}));

    for (edit, rule) in [
        (starved(&job), "invalid-spec"),
        (stateless(&job), "state-loss"),
        // Fields that may not change, for which "immutable" is the usual word.
        (spec(&job, json!({"mode": "standalone"})), "invalid-spec"),
        (
            spec(&cluster, json!({"job": job["spec"]["job"]})),
            "invalid-spec",
        ),
        (
            spec(&session_job, json!({"deploymentName": "other"})),
            "invalid-spec",
        ),
    ] {
        let reply = flux.api().dry_run().apply(&labelled(&edit));

        refused_by(reply.message(), rule);
        assert_eq!(reply.code, 403, "{reply}");
        assert_eq!(reply.body["reason"], "Forbidden");
        let all = reply.body.to_string().to_lowercase();
        assert!(!all.contains("immutable"), "{reply}");
    }
}

#[test]
fn explain_shows_the_refused_dry_runs_of_a_blocked_flux_as_one() {
    let flux = Kustomization::new(ACCOUNTS[0]);
    let (job, namespace) = (flux.team.application("orders"), &flux.team.namespace);
    flux.deploy(&job);

    for _retry in 0..3 {
        refused_by(&flux.apply(&starved(&job)).stderr, "invalid-spec");
    }

    let record = flux.team.refusal("invalid-spec");
    assert_eq!(
        (&record["dryRun"], &record["app"]),
        (&json!(true), &json!(APP))
    );
    assert!(flux.team.weir.terminate().success());
    let mut explain = PLANE.command(WEIR);
    explain.args(["explain", "flinkdeployment/orders", "-n", namespace]);
    explain.args(["--weir-namespace", namespace]);
    let page = run(&mut explain).to_string();
    says(&page, "(3 times)");
    assert_eq!(page.matches("invalid-spec").count(), 1, "{page}");
}

#[test]
fn a_session_cluster_is_not_pruned_from_under_a_job_that_may_not_be() {
    for account in ACCOUNTS {
        let flux = Kustomization::new(account);
        let [cluster, job] = flux.team.session();
        let before = [flux.deploy(&cluster), flux.deploy(&protected(&job))];
        let prune = flux.api().query("propagationPolicy=Background");

        // Flux goes on to the next object after a refusal.
        let [of_job, of_cluster] = [&job, &cluster].map(|it| prune.delete(it));

        refused_by(of_job.message(), "state-loss");
        refused_by(of_cluster.message(), "blocked-delete");
        for message in [of_job.message(), of_cluster.message()] {
            says(message, "Git");
        }
        before.iter().for_each(|it| flux.team.assert_untouched(it));
    }
}

#[test]
fn a_refused_edit_is_cured_in_git() {
    let flux = Kustomization::new(ACCOUNTS[1]);
    let job = protected(&flux.team.application("orders"));
    flux.deploy(&job);

    let refusal = flux.apply(&stateless(&job)).stderr;

    refused_by(&refusal, "state-loss");
    says(&refusal, "Git");
    assert!(!refusal.contains("kubectl annotate"), "{refusal}");
    let lifted = merged(
        &job,
        json!({"metadata": {"annotations": {PROTECT: "false"}}}),
    );
    flux.apply(&lifted).ok();
    flux.apply(&stateless(&lifted)).ok();
}

#[test]
fn kubectl_annotate_is_told_that_flux_will_remove_weirs_annotation() {
    let flux = Kustomization::new(ACCOUNTS[0]);
    flux.deploy(&flux.team.application("orders"));
    let annotate = |annotation: &str| {
        let (job, namespace) = ("flinkdeployment/orders", &flux.team.namespace);
        let output = PLANE.kubectl(&["annotate", job, "-n", namespace, annotation]);
        assert_eq!(output.code, 0, "{output}");
        output.stderr
    };

    for annotation in [&format!("{PROTECT}=true"), "weir.dev/override=invalid-spec"] {
        let warning = annotate(annotation);
        for part in ["Warning: ", "Flux", "Git"] {
            says(&warning, part);
        }
    }
    assert_eq!(annotate("team=data"), "");
}
