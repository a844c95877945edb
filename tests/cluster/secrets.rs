//! Plants credentials wherever a user or another program can put one, and looks for them in all that weir writes.

use serde_json::{Value, json};
use weir_lab::{eventually, fixtures};

use crate::guarded_team::{GuardedTeam, NAMESPACE};
use crate::pods;

/// Each planted credential starts so. It is short and plain, so that only its place can give it away.
const MARK: &str = "hunter";
const UNMARKED: &str = "0b9f6c1e-52d7-4c1a-9a55-7d3e8f21c604";

/// A job with state, and with a credential in every place that a check or a difference could quote.
fn application(name: &str, secret: &str) -> Value {
    let mut manifest = fixtures::application(NAMESPACE, name);
    let variables = json!([
        {"name": "DB_URL", "value": format!("jdbc:postgresql://db/orders?password={secret}")},
        {"name": "_JAVA_OPTIONS", "value": format!("-Xss{secret}")},
    ]);
    let spec = json!({
        "flinkConfiguration": {
            "execution.checkpointing.interval": "1 min",
            "s3.secret-key": secret,
            "s3.secret-ky": secret,
            "sink": {"dsn": secret},
            "security.ssl.rest.enabled": secret,
            "state.checkpoints.dir": format!("s3://key:{secret}@flink/checkpoints"),
            "state.savepoints.dir": format!("file:///savepoints?sig={secret}"),
            "env.java.opts.all": format!("-Ddb.password={secret} -Xmx8g"),
            "kubernetes.jobmanager.entrypoint.args": format!("-Djobmanager.scheduler=adaptive -Dtoken={secret}"),
        },
        "ingress": {"template": "flink.example.org", "annotations": {"auth": secret}},
        "logConfiguration": {"log4j-console.properties": format!("appender.http.url=https://logs/{secret}")},
        "job": {
            "jarURI": format!("http://ci:{secret}@jars.example/job.jar"),
            "args": ["--password", secret],
            "initialSavepointPath": format!("wasbs://savepoints/1?sig={secret}"),
        },
        "podTemplate": {"spec": {"containers": [{"name": "flink-main-container", "env": variables}]}},
    });
    json_patch::merge(&mut manifest["spec"], &spec);
    manifest
}

fn invalid(secret: &str) -> Value {
    let mut manifest = application("invalid", secret);
    let spec = json!({
        "imagePullPolicy": format!("user:{secret}@registry"),
        "ingress": {"template": format!("admin:{secret}@[host")},
        "taskManager": {"resource": {"memory": secret, "ephemeralStorage": secret}},
        "flinkConfiguration": {"rest.port": secret, "kubernetes.env.secretKeyRef": secret, "job.autoscaler.enabled": secret},
        "job": {"jarURI": format!("{secret}:x y")},
    });
    json_patch::merge(&mut manifest["spec"], &spec);
    manifest
}

/// A failed job and a pod that cannot start, whose messages quote the spec.
fn store_broken_workloads(team: &GuardedTeam) {
    let failed = fixtures::deploy(&team.api, &application("failed", "hunter3"));
    let cause = json!({"type": "java.sql.SQLException", "message": "Login hunter3 refused by postgresql://app:hunter4@db"});
    let status = json!({
        "error": json!({"type": "ReconciliationException", "throwableList": [cause]}).to_string(),
        "jobStatus": {"state": "FAILED", "jobName": "INSERT INTO t WITH ('password'='hunter5')", "upgradeSavepointPath": "s3://k:hunter5@b/1"},
    });
    team.api
        .status()
        .merge_patch(&failed, &json!({"status": status}))
        .ok();
    // Nothing marks this one as a credential, so only a caller who can read the status may see it.
    let opaque = fixtures::deploy(&team.api, &fixtures::application(NAMESPACE, "opaque"));
    let error =
        json!({"type": "java.io.IOException", "message": format!("Login failed with {UNMARKED}")});
    let status = json!({"error": error.to_string(), "jobStatus": {"state": "FAILED"}});
    team.api
        .status()
        .merge_patch(&opaque, &json!({"status": status}))
        .ok();

    let stuck = fixtures::deploy(&team.api, &application("stuck", "hunter3"));
    let waiting = json!({"reason": "ErrImagePull", "message": "cannot get https://registry.example/v2/orders?token=hunter6"});
    pods::start(
        &team.api,
        &stuck,
        "7d9f8",
        pods::main_status(0, json!({"waiting": waiting}), json!({})),
    );
    eventually("all have their Events", || {
        [&failed, &opaque, &stuck]
            .iter()
            .all(|it| !team.api.events(it, "NotRunning").is_empty())
    });
}

#[test]
fn no_planted_credential_reaches_any_output() {
    let defaults = "s3.secret-key: hunter7\nenv.java.opts.taskmanager: -Xmnhunter7";
    let job = json!({"jid": "a".repeat(32), "name": "insert-into jdbc:mysql://db?password=hunter8", "state": "RUNNING"});
    let team = GuardedTeam::start(defaults, json!([job]));
    let mut cluster = fixtures::session_cluster(NAMESPACE, "analytics");
    cluster["spec"]["flinkConfiguration"]["execution.checkpointing.interval"] = "1 min".into();
    fixtures::deploy(&team.api, &cluster);
    let mut session_job = fixtures::session_job(NAMESPACE, "clicks", "analytics");
    session_job["spec"]["job"]["jarURI"] = "hunter9:hunter9@10.0.0.1/job.jar".into();
    store_broken_workloads(&team);
    fixtures::deploy(&team.api, &application("orders", "hunter1"));
    team.save("old/orders.yaml", &application("orders", "hunter1"));
    team.save("new/orders.yaml", &application("orders", "hunter2"));
    team.save("new/invalid.yaml", &invalid("hunter2"));
    team.save("new/clicks.yaml", &session_job);
    team.save(
        "new/operator.yaml",
        &fixtures::operator_config("default", "1.15.0", defaults),
    );

    let mut outputs = Vec::new();
    let mut run = |command: &str, shows| {
        outputs.push((command.to_owned(), team.shell(command).stdout, shows))
    };
    run(
        "kubectl replace -f new/orders.yaml --dry-run=server",
        "restarts with empty state",
    );
    run("kubectl create -f new/invalid.yaml", "(invalid-spec)");
    run("kubectl create -f new/clicks.yaml", "(invalid-spec)");
    run(
        "kubectl replace -f new/orders.yaml",
        "restarts with empty state",
    );
    run(
        "kubectl patch flinkdeployment/analytics --type=merge -p '{\"spec\":{\"restartNonce\":1}}'",
        "insert-into",
    );
    run(
        "kubectl delete flinkdeployment/analytics --wait=false",
        "blocked-delete",
    );
    run(
        "kubectl delete flinkdeployment/failed --dry-run=server --wait=false",
        "state-loss",
    );
    let history = team.history_with("would hang on");
    for format in ["text", "json", "sarif", "github"] {
        run(
            &format!("weir check --old old --new new -o {format}"),
            "rest.port",
        );
    }
    for format in ["text", "json"] {
        run(&format!("weir scan -o {format}"), "SQLException");
        run(
            &format!("weir explain flinkdeployment/failed -o {format}"),
            "SQLException",
        );
        run(
            &format!("weir explain flinkdeployment/stuck -o {format}"),
            "pull its image",
        );
        run(
            &format!("weir explain flinkdeployment/orders -o {format}"),
            "warned",
        );
        run(
            &format!("weir explain flinkdeployment/analytics -o {format}"),
            "insert-into",
        );
        run(&format!("weir audit -o {format}"), "state-loss");
    }
    run("weir audit --detail", "s3.secret-key");
    run(
        "weir drain flinkdeployment/analytics --dry-run",
        "insert-into",
    );
    run("kubectl get events -o yaml", "SQLException");
    let log = json!(team.weir.audit_records()).to_string();
    outputs.extend([
        ("the history".to_owned(), history, "s3.secret-key"),
        ("the audit log".to_owned(), log, "s3.secret-key"),
        ("the metrics".to_owned(), team.weir.metrics(), "not-running"),
        ("the diagnostics".to_owned(), team.weir.stderr(), "leads"),
    ]);

    for (source, output, shows) in outputs {
        assert_eq!(
            output.contains(UNMARKED),
            source.starts_with("weir scan"),
            "{source}:\n{output}"
        );
        assert!(
            output.contains(shows),
            "{source} lacks {shows:?}:\n{output}"
        );
        assert!(
            !output.contains(MARK),
            "{source} shows a credential:\n{output}"
        );
    }
}
