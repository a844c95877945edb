//! One fault at a time, under a known operator with stock defaults.

use super::*;

use Verdict::{Allowed, Refused, Warned};

fn newest() -> Operator {
    operator("1.15.0", "")
}

fn memory(process: &str, size: &str) -> Value {
    application(json!({process: {"resource": {"memory": size}}}))
}

#[test]
fn a_fault_in_a_field_is_refused_with_its_fix() {
    let named = |name: &str| merged(&application(json!({})), json!({"metadata": {"name": name}}));
    let job = |job: Value| application(json!({"job": job}));
    for (object, words) in [
        (named("9lives"), "metadata.name: it cannot be"),
        (named(&"a".repeat(46)), "this has 46"),
        (
            application(json!({"flinkVersion": null})),
            "spec.flinkVersion: it is required",
        ),
        (
            application(json!({"flinkVersion": "v1_14", "image": "mine"})),
            "does not run Flink 1.14",
        ),
        (
            application(json!({"serviceAccount": null})),
            "spec.serviceAccount",
        ),
        (
            application(json!({"imagePullPolicy": "always"})),
            "\"always\" is not a pull policy",
        ),
        (
            application(json!({"ingress": {"className": "nginx"}})),
            "spec.ingress.template: an ingress needs it",
        ),
        (
            application(json!({"ingress": {"template": "a.example:{{name}}"}})),
            "does not give a URL",
        ),
        (
            application(json!({"logConfiguration": {"log4j.properties": ""}})),
            "spec.logConfiguration[log4j.properties]",
        ),
        (
            application(json!({"jobManager": {"replicas": 2}})),
            "needs high availability",
        ),
        (
            application(json!({"taskManager": {"replicas": 0}})),
            "spec.taskManager.replicas",
        ),
        (
            application(json!({"taskManager": {"resource": {"ephemeralStorage": "1g"}}})),
            "not a Kubernetes quantity",
        ),
        (job(json!({"parallelism": null})), "spec.job.parallelism"),
        (
            job(json!({"upgradeMode": "last-state"})),
            "[state.checkpoints.dir]: upgradeMode: last-state needs",
        ),
        (
            job(json!({"savepointTriggerNonce": 0})),
            "[state.savepoints.dir]: savepointTriggerNonce needs",
        ),
        (job(json!({"jarURI": null})), "native mode needs it"),
        (
            job(json!({"jarURI": "local:///a b.jar"})),
            "it is not a URI",
        ),
        (
            application(json!({"mode": "standalone", "job": {"jarURI": "/a.jar"}})),
            "needs a scheme",
        ),
    ] {
        assert_only(&create(&newest(), &object), Refused, words);
    }
}

#[test]
fn a_fault_in_a_key_is_refused() {
    let autoscaler =
        |key: &str, value: &str| json!({"job.autoscaler": {"enabled": true, key: value}});
    for (configuration, words) in [
        (
            json!({"kubernetes": {"cluster-id": "x"}}),
            "[kubernetes.cluster-id]: the operator sets",
        ),
        (
            json!({"kubernetes.operator.deployment.rollback.enabled": "TRUE"}),
            "a rollback needs high",
        ),
        (
            json!({"kubernetes.operator.deployment.rollback.enabled": "yes"}),
            "use true or false",
        ),
        (
            json!({"kubernetes.operator": {"cluster.health-check.enabled": true, "jm-deployment-recovery.enabled": false}}),
            "the health check needs it",
        ),
        (
            json!({"kubernetes.operator.periodic.savepoint.interval": "0"}),
            "needs a directory for savepoints",
        ),
        (
            json!({"taskmanager.numberOfTaskSlots": "two"}),
            "use a whole number",
        ),
        (
            json!({"taskmanager.numberOfTaskSlots": 0}),
            "\"0\" is too low",
        ),
        (
            json!({"blob.server.port": "6124-6130"}),
            "[blob.server.port]",
        ),
        (
            json!({"kubernetes.jobmanager.labels": "team=data"}),
            "key1:value1",
        ),
        (
            json!({"kubernetes.rest-service.exposed.type": "Ingress"}),
            "one of ClusterIP, ",
        ),
        (
            json!({"kubernetes.jobmanager.cpu.limit-factor": 0.5}),
            "use 1 or more",
        ),
        (autoscaler("scale-up.max-factor", "-1"), "use 0 or more"),
        (autoscaler("target.utilization", "60"), "from 0 to 1"),
        (autoscaler("utilization.max", "0.69"), "from 0.7 to 1"),
        (autoscaler("utilization.min", "0.8"), "from 0 to 0.7"),
        (
            autoscaler("excluded.periods", "23:00-01:00"),
            "cannot read these periods",
        ),
        (
            autoscaler("excluded.periods", "0 9 * * 1-5"),
            "cannot read these periods",
        ),
    ] {
        assert_only(&create(&newest(), &keys(configuration)), Refused, words);
    }
}

#[test]
fn memory_that_does_not_add_up_is_refused_with_the_size_that_would() {
    let by_keys = |keys: Value| {
        application(
            json!({"taskManager": null, "flinkConfiguration": {"taskmanager.memory": keys}}),
        )
    };
    for (object, words) in [
        (
            memory("taskManager", "512m"),
            "spec.taskManager.resource.memory: 512m leaves no room for the TaskManager's heap; use at least 982m",
        ),
        (memory("taskManager", "1029002585"), "use at least 982m"),
        (memory("jobManager", "576m"), "use at least 577m"),
        (memory("jobManager", "2048"), "2048 bytes leaves no room"),
        (memory("jobManager", "1.5Gi"), "use 1536m"),
        (
            by_keys(json!({})),
            "spec.taskManager.resource.memory: nothing gives",
        ),
        (
            by_keys(json!({"process.size": "2Gi"})),
            "[taskmanager.memory.process.size]: Flink cannot read \"2Gi\"",
        ),
        (
            by_keys(json!({"flink.size": "533m"})),
            "[taskmanager.memory.flink.size]: 533m leaves no room for the TaskManager's heap; use at least 534m",
        ),
        (
            by_keys(json!({"flink.size": "1g", "process.size": "1471m"})),
            "leaves 191m for JVM overhead, which needs 192m; use at least 1472m",
        ),
        (
            by_keys(json!({"flink.size": "1g", "process.size": "2305m"})),
            "may have 1024m at most",
        ),
        (
            keys(json!({"taskmanager.memory.managed.fraction": 1})),
            "is not a fraction",
        ),
        (
            keys(json!({"taskmanager.memory.managed.fraction": 0.95})),
            "change the taskmanager.memory keys",
        ),
        (
            keys(json!({"taskmanager.memory.network.max": "32m"})),
            "is below taskmanager.memory.network.min",
        ),
    ] {
        assert_only(&create(&newest(), &object), Refused, words);
    }
}

#[test]
fn what_fails_later_gets_a_warning() {
    let options = |options: &str| keys(json!({"env.java.opts.jobmanager": options}));
    let small = |patch| merged(&memory("jobManager", "1024m"), json!({"spec": patch}));
    let too_large = "-Xms1200m -Xmx1200m -XX:+AlwaysPreTouch";
    let variable = json!({"name": "FLINK_ENV_JAVA_OPTS_JM", "value": too_large});
    let pod =
        json!({"spec": {"containers": [{"name": "flink-main-container", "env": [variable]}]}});
    let jar = |jar: &str, version: &str| {
        application(json!({"image": "mine", "flinkVersion": version, "job": {"jarURI": jar}}))
    };
    for (object, words) in [
        (
            small(json!({"flinkConfiguration": {"env.java.opts.jobmanager": too_large}})),
            "-Xmx of 1200m does not fit the JobManager's container of 1024m, which will be OOM-killed as it starts",
        ),
        (
            small(json!({"podTemplate": pod})),
            "in FLINK_ENV_JAVA_OPTS_JM, -Xmx of 1200m",
        ),
        (options("-Xmx4g"), "once the heap grows"),
        (options("-Xmx4g -Xmx256m"), "above its -Xmx of 256m"),
        (options("-Xms1900m"), "its -Xms of 1900m is above"),
        (options("-Xmx2Gi"), "cannot read the size after -Xmx"),
        (options("-XX:+UseG1GC -XX:+UseZGC"), "keep one collector"),
        (
            keys(json!({"high-availability.type": "kubernetes"})),
            "[high-availability.storageDir]",
        ),
        (
            keys(json!({"high-availability.type": "kuberentes"})),
            "for a class",
        ),
        (
            keys(json!({"execution.checkpointing.interval": "5 mins"})),
            "such as 500ms",
        ),
        (
            keys(json!({"execution.checkpointing.mode": "exactly-once"})),
            "one of AT_LEAST_ONCE, EXACTLY_ONCE",
        ),
        (
            keys(json!({"state.checkpoint.dir": "s3://b/c"})),
            "did you mean state.checkpoints.dir?",
        ),
        (
            keys(json!({"state.checkpoints.dir": "file:///tmp/c"})),
            "no volume is mounted",
        ),
        (
            keys(json!({"execution.savepoint.path": "s3://b/s"})),
            "initialSavepointPath",
        ),
        (
            keys(json!({"kubernetes.taskmanager.cpu.limit-factor": 0.5})),
            "too low",
        ),
        (
            application(json!({"image": "mirror.example/library/flink:1.18.1-java17"})),
            "the image's tag says 1.18",
        ),
        (
            application(
                json!({"image": "mine", "flinkVersion": "v1_19", "flinkConfiguration": {"execution.checkpointing.dir": "s3://b/c"}}),
            ),
            "use state.checkpoints.dir",
        ),
        (
            application(json!({"taskManager": {"resource": {"cpu": -1}}})),
            "-1 CPUs",
        ),
        (
            application(json!({"job": {"parallelism": "two"}})),
            "spec.job.parallelism: it is not of the type",
        ),
        (jar("s3://b/j.jar", "v1_18"), "cannot fetch a jar"),
        (jar("http://repo.example.com/j.jar", "v1_20"), "plain http"),
        (
            session_job(json!({})),
            "session cluster data/clicks does not exist",
        ),
    ] {
        assert_only(&create(&newest(), &object), Warned, words);
    }
}

#[test]
fn a_sound_spec_gets_no_warning() {
    let mount = json!({"name": "flink-main-container", "volumeMounts": [{"mountPath": "/data/"}]});
    for object in [
        memory("taskManager", "1029002586"),
        memory("jobManager", "577m"),
        memory("taskManager", "2 GiB"),
        keys(
            json!({"my.app.topic": 1, "s3.endpoint": "x", "metrics.reporter.prom.port": "9249-9259"}),
        ),
        keys(
            json!({"env.java.opts.all": "-Xms512m -Xmx512m -XX:+UseG1GC", "env.java.opts.taskmanager": "-XX:-UseG1GC -XX:+UseZGC"}),
        ),
        keys(
            json!({"env.java.opts.jobmanager": "-Xmx3g", "kubernetes.jobmanager.memory.limit-factor": 2}),
        ),
        keys(
            json!({"job.autoscaler.enabled": true, "job.autoscaler.excluded.periods": "9:30-10:50 && * * * ? * MON-FRI;0 0/5 1 L * ?"}),
        ),
        keys(json!({"job.autoscaler.utilization.target": 7})),
        application(json!({"image": "shop/flink-orders:1.2"})),
        application(json!({"job": {"jarURI": null, "args": ["-py", "job.py"]}})),
        application(json!({"job": {"parallelism": null}, "taskManager": {"replicas": 2}})),
        application(
            json!({"podTemplate": {"spec": {"containers": [mount]}}, "flinkConfiguration": {"state.checkpoints.dir": "file:///data/c"}}),
        ),
        merged(
            &application(json!({"flinkVersion": null})),
            json!({"metadata": {"labels": {"flink.apache.org/canary": "True"}}}),
        ),
    ] {
        assert_only(&create(&newest(), &object), Allowed, "");
    }
}

#[test]
fn flink_2_cannot_have_a_key_that_starts_another() {
    for (configuration, verdict, words) in [
        (
            json!({"state.backend": "rocksdb", "state.backend.incremental": true}),
            Refused,
            "use state.backend.type",
        ),
        (
            json!({"kubernetes.container.image": "mine"}),
            Refused,
            "kubernetes.container.image.ref",
        ),
        (
            json!({"state.backend": "rocksdb", "state.backend-of-mine": 1}),
            Allowed,
            "",
        ),
    ] {
        let object = application(
            json!({"image": "mine", "flinkVersion": "v2_0", "flinkConfiguration": configuration}),
        );
        assert_only(&create(&newest(), &object), verdict, words);
    }
}

#[test]
fn a_session_job_is_judged_with_its_cluster() {
    let directories =
        json!({"state.checkpoints.dir": "s3://b/c", "state.savepoints.dir": "s3://b/s"});
    let cluster = [application(
        json!({"job": null, "flinkConfiguration": directories}),
    )];
    let jar = |jar: &str| json!({"job": {"jarURI": jar}});
    for (patch, verdict, words) in [
        (json!({"job": {"upgradeMode": "savepoint"}}), Allowed, ""),
        (
            json!({"job": {"upgradeMode": "savepoint"}, "flinkConfiguration": {"state.savepoints.dir": ""}}),
            Refused,
            "for savepoints",
        ),
        (
            json!({"job": {"parallelism": 0}}),
            Refused,
            "spec.job.parallelism",
        ),
        (json!({"job": null}), Refused, "spec.job: it is required"),
        (
            json!({"deploymentName": null}),
            Refused,
            "spec.deploymentName: it is required",
        ),
        (jar("s3://b/j.jar"), Refused, "does not fetch from s3:"),
        (
            jar("https://my_repo.example.com/j.jar"),
            Refused,
            "no valid host",
        ),
        (
            jar("https://10.1.2.3/j.jar"),
            Refused,
            "private or local address",
        ),
        (
            jar("https://nexus.tools.svc/j.jar"),
            Warned,
            "looks like a Service",
        ),
    ] {
        assert_only(
            &decide(&newest(), &Value::Null, &session_job(patch), &cluster),
            verdict,
            words,
        );
    }
    let decision = decide(
        &newest(),
        &Value::Null,
        &session_job(json!({})),
        &[application(json!({}))],
    );
    assert_only(&decision, Refused, "clicks runs a job of its own");
}

#[test]
fn a_snapshot_needs_one_kind_and_a_job() {
    let of = |name| json!({"kind": "FlinkDeployment", "name": name});
    for (spec, verdict, words) in [
        (
            json!({"savepoint": {}, "jobReference": of("clicks")}),
            Allowed,
            "",
        ),
        (json!({"savepoint": {"alreadyExists": true}}), Allowed, ""),
        (
            json!({"jobReference": of("clicks")}),
            Refused,
            "must be a savepoint or a checkpoint",
        ),
        (
            json!({"savepoint": {}, "checkpoint": {}, "jobReference": of("clicks")}),
            Refused,
            "cannot be both",
        ),
        (json!({"checkpoint": {}}), Refused, "spec.jobReference"),
        (
            json!({"checkpoint": {}, "jobReference": of("gone")}),
            Warned,
            "data/gone does not exist",
        ),
    ] {
        let snapshot = object("FlinkStateSnapshot", "s", spec);
        assert_only(
            &decide(
                &newest(),
                &Value::Null,
                &snapshot,
                &[application(json!({}))],
            ),
            verdict,
            words,
        );
    }
}

#[test]
fn some_changes_are_refused_only_once_the_object_is_deployed() {
    let suspended = json!({
        "image": "mine",
        "job": {"state": "suspended", "upgradeMode": "last-state"},
        "flinkConfiguration": {"state.checkpoints.dir": "s3://b/c"},
    });
    let cluster = merged(
        &application(json!({"job": null})),
        json!({"metadata": {"name": "other"}}),
    );
    for (old, patch, words) in [
        (
            application(json!({})),
            json!({"job": null}),
            "cannot lose its job",
        ),
        (
            application(json!({})),
            json!({"mode": "standalone"}),
            "from native to standalone",
        ),
        (
            application(json!({})),
            json!({"job": {"savepointRedeployNonce": 1}}),
            "spec.job.initialSavepointPath",
        ),
        (
            application(suspended),
            json!({"flinkVersion": "v1_19"}),
            "resume the job on Flink 1.20",
        ),
        (
            session_job(json!({})),
            json!({"deploymentName": "other"}),
            "keep clicks",
        ),
    ] {
        let (new, others) = (
            merged(&old, json!({"spec": patch})),
            std::slice::from_ref(&cluster),
        );
        assert_only(&decide(&newest(), &old, &new, others), Allowed, "");
        let recorded = json!({"lastReconciledSpec": json!({"spec": old["spec"]}).to_string()});
        let deployed = merged(&old, json!({"status": {"reconciliationStatus": recorded}}));
        assert_only(&decide(&newest(), &deployed, &new, others), Refused, words);
    }
}

#[test]
fn some_writes_of_a_broken_spec_are_never_refused() {
    let broken = application(json!({"serviceAccount": null}));
    let terminating = merged(
        &broken,
        json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}),
    );
    for (old, patch, verdict) in [
        (
            &broken,
            json!({"metadata": {"labels": {"a": "b"}}}),
            Allowed,
        ),
        (
            &broken,
            json!({"spec": {"job": {"args": [], "state": "running"}, "jobManager": {"replicas": 1}}}),
            Allowed,
        ),
        (
            &broken,
            json!({"spec": {"job": {"state": "suspended"}}}),
            Warned,
        ),
        (
            &broken,
            json!({"spec": {"job": {"state": "suspended", "parallelism": 3}}}),
            Refused,
        ),
        (
            &broken,
            json!({"spec": {"emrReleaseLabel": "emr-7.0.0"}}),
            Warned,
        ),
        (&terminating, json!({"spec": {"restartNonce": 1}}), Warned),
    ] {
        assert_only(
            &decide(&newest(), old, &merged(old, patch), &[]),
            verdict,
            "spec.serviceAccount",
        );
    }
}

#[test]
fn a_suspended_job_is_refused_only_when_it_is_to_be_deployed() {
    let running = memory("taskManager", "512m");
    let suspended = merged(&running, json!({"spec": {"job": {"state": "suspended"}}}));
    assert_only(&create(&newest(), &suspended), Warned, "982m");
    assert_only(
        &decide(&newest(), &suspended, &running, &[]),
        Refused,
        "982m",
    );
}

#[test]
fn a_refusal_gives_every_error_and_still_warns() {
    let patch = json!({"serviceAccount": null, "imagePullPolicy": "always", "image": "flink:1.19"});
    let decision = create(
        &newest(),
        &merged(&memory("taskManager", "512m"), json!({"spec": patch})),
    );
    insta::assert_snapshot!(decision.message(), @r#"
    invalid-spec: the spec has 3 faults:
    * spec.serviceAccount: it is required; name the account for Flink's pods, which the operator's chart calls flink [service-account]
    * spec.taskManager.resource.memory: 512m leaves no room for the TaskManager's heap; use at least 982m [memory-sum]
    * spec.imagePullPolicy: "always" is not a pull policy; use Always, IfNotPresent or Never, in that letter case [pull-policy]
    "#);
    assert_eq!(decision.diagnostics[3].id, Some("image-version"));
}

#[test]
fn no_message_shows_a_value_that_may_be_a_credential() {
    let secret = "hunter2";
    let configuration = json!({
        "kubernetes.secrets": secret,
        "rest.port": secret,
        "s3.secret-keys": secret,
        "security.ssl.rest.key-passwort": secret,
        "env.java.opts.all": format!("-Dpassword={secret} -Xmx{secret}"),
        "taskmanager.memory.managed.fraction": secret,
    });
    let jar = json!({"jarURI": format!("{secret}://me:{secret}@host/j.jar")});
    let ingress = json!({"template": format!("me:{secret}")});
    for object in [
        application(json!({"flinkConfiguration": configuration, "ingress": ingress})),
        session_job(json!({"job": jar})),
    ] {
        let decision = create(&newest(), &object);
        assert_eq!(decision.verdict, Refused);
        assert!(!format!("{decision:?}").contains(secret), "{decision:?}");
    }
}
