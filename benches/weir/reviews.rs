//! The reviews of an edit, byte for byte as a real API server sends them.

use serde_json::json;
use weir_lab::{Registration, text};

use crate::objects::{self, SIZES};
use crate::recorder::Recorder;

/// A new image for a FlinkDeployment of each size, in the validating phase.
pub fn capture() -> [Vec<u8>; 2] {
    let (plane, weir) = (crate::control_plane(), crate::weir().start());
    let recorder = Recorder::start(&weir).expect("start the recorder");
    let mut configurations = weir.webhook_configurations();
    let validating = configurations
        .iter_mut()
        .filter(|it| it["kind"] == "ValidatingWebhookConfiguration")
        .filter_map(|it| it["webhooks"].as_array_mut());
    for webhook in validating.flatten() {
        let url = text(webhook, "/clientConfig/url").replace(weir.address(), &recorder.address);
        webhook["clientConfig"]["url"] = url.into();
    }
    let _registration = Registration::new(&plane, configurations, &[]);
    SIZES.map(|parts| {
        let deployment = objects::deployment(&plane.namespace("team"), "orders", parts);
        let stored = objects::deploy(&plane.admin(), &deployment);
        let edit = json!({"spec": {"image": objects::image(1)}});
        plane
            .admin()
            .manager("helm")
            .merge_patch(&stored, &edit)
            .ok();
        recorder.last.lock().to_vec()
    })
}
