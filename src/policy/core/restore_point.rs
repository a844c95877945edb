//! A path that a job can be started from again.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{secrets::HIDDEN, text::printable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SnapshotKind {
    Savepoint,
    Checkpoint,
}

/// As it stands in audit records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RestorePoint {
    /// A URL's user and query are hidden.
    pub path: String,
    pub kind: SnapshotKind,
    pub job_id: Option<String>,
    /// When it was taken. A status does not always say.
    pub time: Option<Timestamp>,
    /// False for a checkpoint of a job that ran on, which a later one in the same folder may have replaced.
    pub exact: bool,
    /// The job's own `initialSavepointPath`, which a manifest that creates it again may still have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub initial_path: Option<String>,
}

impl RestorePoint {
    /// What a path alone says. Flink calls whatever it was started from a savepoint, so the folder's name decides.
    pub fn at(path: &str) -> Self {
        let (location, query) = match path.split_once('?') {
            Some((location, _)) => (location, format!("?{HIDDEN}")),
            None => (path, String::new()),
        };
        Self {
            path: printable(&(without_user(location) + &query)).into_owned(),
            kind: match checkpoint_in(location) {
                Some(_) => SnapshotKind::Checkpoint,
                None => SnapshotKind::Savepoint,
            },
            job_id: None,
            time: None,
            exact: true,
            initial_path: None,
        }
    }

    pub fn is_at(&self, path: &str) -> bool {
        let folder = |path: &str| {
            path.trim_end_matches("/_metadata")
                .trim_end_matches('/')
                .to_owned()
        };
        folder(&self.path) == folder(&Self::at(path.trim()).path)
    }
}

/// The folder and the number of a checkpoint.
pub fn checkpoint_in(path: &str) -> Option<(&str, u64)> {
    let path = path
        .trim()
        .trim_end_matches("/_metadata")
        .trim_end_matches('/');
    let (folder, number) = path.rsplit_once("/chk-")?;
    Some((folder, number.parse().ok()?))
}

fn without_user(url: &str) -> String {
    let hidden = || {
        let (scheme, rest) = url.split_once("://")?;
        let (user, host) = rest.rsplit_once('@')?;
        // Azure has the container there. With a slash and no password, the `@` is part of a folder's name.
        let is_azure = scheme.starts_with("abfs") || scheme.starts_with("wasb");
        let is_user = user.contains(':') || !(is_azure || user.contains('/'));
        is_user.then(|| format!("{scheme}://{HIDDEN}@{host}"))
    };
    hidden().unwrap_or_else(|| url.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_loses_its_credentials_and_nothing_else() {
        let point = RestorePoint::at("s3://key:se/cret@bucket/chk-7/?token=x");
        assert_eq!(point.path, format!("s3://{HIDDEN}@bucket/chk-7/?{HIDDEN}"));
        assert_eq!(point.kind, SnapshotKind::Checkpoint);
        for path in ["abfss://state@account/chk-old", "s3://bucket/team@2/saved"] {
            let point = RestorePoint::at(path);
            assert_eq!((&*point.path, point.kind), (path, SnapshotKind::Savepoint));
        }
    }
}
