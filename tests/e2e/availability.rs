//! Writes go on while weir's pods come and go.

use serde_json::json;
use weir_lab::text;

use crate::cluster::{assert_warned, wait_for};
use crate::release::{CHART, Release, is_serving};
use crate::writer::no_write_fails;

#[test]
fn no_write_fails_through_a_rollout_a_killed_pod_or_a_bad_configuration() {
    let release = Release::prepare("availability");
    // With `Ignore`, writes would pass with no weir at all.
    let policy = json!({"failurePolicy": {"default": "Fail", "invalid-spec": "Fail"}});
    let values = json!({"config": {"registration": policy}});
    release.install(CHART, "WEIR_E2E_IMAGE", &values);

    let weir_answers_through = |what: &str, disturbance: &dyn Fn()| {
        for batch in no_write_fails(&release.guarded, what, disturbance) {
            assert_warned(&batch, "invalid-spec", "-Xmx");
        }
    };
    let kill_a_serving_pod = || {
        let pod = release.pods().into_iter().find(is_serving).unwrap();
        let name = text(&pod, "/metadata/name");
        let delete = format!("delete pod/{name} --force --grace-period=0");
        release.home.kubectl(&delete).ok();
    };

    weir_answers_through("a rollout", &|| {
        release.home.kubectl("rollout restart deployment").ok();
        release.settle();
    });
    weir_answers_through("a killed pod", &|| {
        kill_a_serving_pod();
        release.settle();
    });
    weir_answers_through("a bad configuration", &|| {
        let bad = format!("{CHART} --reuse-values --set config.reconciler.noSuchSetting=1");
        release.helm("upgrade", &bad).ok();
        wait_for("the new pod to die, and to say why", || {
            let says_why = |pod: &serde_json::Value| {
                let death = &pod["status"]["containerStatuses"][0]["lastState"]["terminated"];
                death["message"].to_string().contains("noSuchSetting")
            };
            release.pods().iter().any(says_why).then_some(())
        });
        kill_a_serving_pod();
        wait_for("a replacement with the old configuration", || {
            let serving = release.pods().into_iter().filter(is_serving);
            (serving.count() == 2).then_some(())
        });
        release.helm("rollback", "").ok();
        release.settle();
    });
    release.uninstall();
}
