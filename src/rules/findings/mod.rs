//! What the reconciler and `weir scan` report.
