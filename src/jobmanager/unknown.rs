//! Why a JobManager gave no answer that weir can use.

use std::time::Duration;

use http::StatusCode;

use super::route::MAX_REPLY_MIB;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unknown {
    #[error("the JobManager has no address: {0}")]
    NoAddress(String),
    #[error("the JobManager is unreachable: {0}")]
    Unreachable(String),
    /// The API server's words, which name the missing permission.
    #[error("{0}")]
    Forbidden(String),
    #[error("the JobManager did not answer within {:.1} s", .0.as_secs_f64())]
    Timeout(Duration),
    #[error("TLS to the JobManager failed: {0}")]
    Tls(String),
    #[error(
        "the JobManager offers no TLS cipher that weir has; add \
         TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 to its security.ssl.algorithms"
    )]
    NoSharedCipher,
    #[error("the JobManager sent a redirect, which weir does not follow; is it behind TLS?")]
    Redirect,
    #[error("the JobManager's reply is larger than {MAX_REPLY_MIB} MiB")]
    TooLarge,
    #[error("the JobManager answered {0}")]
    Status(StatusCode),
    #[error("the JobManager sent {0}")]
    Nonsense(&'static str),
    #[error("the JobManager runs no job")]
    NoJob,
    #[error("the JobManager does not know the job")]
    NoSuchJob,
}

impl Unknown {
    /// The `outcome` of the probe metric.
    pub(super) fn label(&self) -> &'static str {
        match self {
            Self::NoAddress(_) | Self::Unreachable(_) | Self::Forbidden(_) => "unreachable",
            Self::Timeout(_) => "timeout",
            Self::Tls(_) | Self::NoSharedCipher => "tls",
            Self::Status(StatusCode::SERVICE_UNAVAILABLE) | Self::NoJob | Self::NoSuchJob => {
                "not_ready"
            }
            Self::Redirect | Self::TooLarge | Self::Status(_) | Self::Nonsense(_) => "bad_reply",
        }
    }
}
