//! Two replicas' histories on a real API server.

use std::time::Duration;

use clap::{Args, FromArgMatches};
use kube::config::Kubeconfig;
use weir_lab::ControlPlane;

use super::Store;
use crate::audit::{AuditLog, LogArgs, Record};
use crate::metrics::Registry;
use crate::policy::core::{RestorePoint, SnapshotKind};
use crate::policy::flink::kinds::{DEPLOYMENT, SESSION_JOB};

fn replica(namespace: &str) -> AuditLog {
    let kubeconfig = Kubeconfig::read_from(ControlPlane::shared().kubeconfig()).unwrap();
    let store = Store::new(kubeconfig.try_into().unwrap(), namespace);
    let flags = LogArgs::augment_args(clap::Command::new("weir"));
    let args =
        LogArgs::from_arg_matches(&flags.get_matches_from(["weir", "--audit-log=/dev/null"]));
    AuditLog::open(&args.unwrap(), Some(store), &mut Registry::default()).unwrap()
}

fn point(number: usize) -> RestorePoint {
    RestorePoint {
        path: format!("s3://state/{}/chk-{number}", "long/".repeat(400)),
        kind: SnapshotKind::Checkpoint,
        job_id: None,
        time: None,
        exact: false,
        initial_path: None,
    }
}

fn delete<'a>(point: &'a RestorePoint, message: &'a str) -> Record<'a> {
    Record {
        operation: "DELETE",
        group: DEPLOYMENT.group,
        kind: DEPLOYMENT.name,
        namespace: "prod",
        name: "orders",
        message,
        restore_point: Some(point),
        ..Record::default()
    }
}

#[test]
#[ignore = "needs an API server"]
fn a_restore_point_is_saved_at_once_and_whole_for_the_other_replica_to_find() {
    let namespace = ControlPlane::shared().namespace("points");
    let message = "word ".repeat(2000);
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let replicas = [replica(&namespace), replica(&namespace)];
        for number in 0..6 {
            let (writer, reader) = (&replicas[number % 2], &replicas[1 - number % 2]);
            // Less than the pause between two routine saves.
            let deadline = Duration::from_secs(8);
            assert!(
                writer
                    .write_and_save(&delete(&point(number), &message), deadline)
                    .await
            );

            let found = reader
                .store()
                .unwrap()
                .restore_points(DEPLOYMENT, "prod", "orders")
                .await
                .unwrap();
            assert!(found.iter().all(|(_, record)| record.message == message));
            assert!(
                found
                    .into_iter()
                    .map(|(point, _)| point)
                    .eq((0..=number).rev().map(point))
            );
        }
        let store = replicas[0].store().unwrap();
        for (kind, namespace) in [(SESSION_JOB, "prod"), (DEPLOYMENT, "dev")] {
            assert!(
                store
                    .restore_points(kind, namespace, "orders")
                    .await
                    .unwrap()
                    .is_empty()
            );
        }

        let unsaved = replica("no-such-namespace");
        assert!(
            !unsaved
                .write_and_save(&delete(&point(0), ""), Duration::from_millis(300))
                .await
        );
    });
}
