//! What a caller must put after `/validate` or `/mutate` to be answered.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use k8s_openapi::api::admissionregistration::v1::ValidatingWebhook;
use parking_lot::RwLock;
use subtle::ConstantTimeEq;

/// Marks the paths that weir may replace. The chart's admission policy spells out the same form.
const GENERATED: &str = "/generated/";
const SECRET_BYTES: usize = 24;
/// For every replica to learn a new secret, and then for every API server to stop sending the old one.
pub const HANDOVER: Duration = Duration::from_secs(10);

/// Has no `Debug`, so that it cannot slip into a log.
#[derive(Clone, Default)]
pub struct Paths {
    /// The accepted endings, and when each was last seen in use.
    endings: Arc<RwLock<HashMap<String, Instant>>>,
    pub(super) is_optional: bool,
}

impl Paths {
    pub fn accepts(&self, offered: &str) -> bool {
        let matches = |ending: &String| ending.as_bytes().ct_eq(offered.as_bytes()).into();
        (self.is_optional && offered.is_empty()) || self.endings.read().keys().any(matches)
    }

    /// None at the start, and more than one during a rotation.
    pub fn count(&self) -> usize {
        self.endings.read().len()
    }

    pub(super) fn accept(&self, ending: String) {
        self.endings.write().insert(ending, Instant::now());
    }

    pub(super) fn forget_unused(&self) {
        self.endings
            .write()
            .retain(|_, seen| seen.elapsed() < HANDOVER);
    }
}

/// In lower-case hex, since each part of a Service's path must be a DNS name.
pub fn new_secret() -> anyhow::Result<String> {
    let mut bytes = [0; SECRET_BYTES];
    aws_lc_rs::rand::fill(&mut bytes)?;
    Ok(bytes.map(|byte| format!("{byte:02x}")).concat())
}

pub fn is_secret(text: &str) -> bool {
    text.len() == 2 * SECRET_BYTES && text.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'))
}

pub fn ending(secret: &str) -> String {
    format!("{GENERATED}{secret}")
}

/// `None` unless weir has filled in its path.
pub fn secret_of(webhook: &ValidatingWebhook) -> Option<&str> {
    let path = webhook.client_config.service.as_ref()?.path.as_ref()?;
    Some(path.split_once(GENERATED)?.1).filter(|secret| is_secret(secret))
}
