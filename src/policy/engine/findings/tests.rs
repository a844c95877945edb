use serde_json::{Value, from_value, json};

use super::*;
use crate::policy::core::{Facts, Lookup, Node};
use crate::policy::engine::{catalog::PROFILES, config::Config, judge::sample::node};
use crate::policy::flink::{
    Checkpoints, Job, MAIN_CONTAINER,
    findings::vitals::{Failure, FailuresOf},
    model::write::Named,
    session::running::{JobManagerAnswer, JobQuery, RunningJobs},
    state::edit::CheckpointsOf,
};
use crate::policy::guards::{
    findings::{
        EventAction, Selected,
        history::History,
        pod::Pod,
        workload::{Audience, Workload},
    },
    not_running::deaths::DeathLog,
};

const NOW: jiff::Timestamp = jiff::Timestamp::constant(1_800_000_000, 0);

fn read<T>(value: &Value, read: impl FnOnce(Node) -> T) -> T {
    read(node(value))
}

fn changed(mut value: Value, changes: &Value) -> Value {
    json_patch::merge(&mut value, changes);
    value
}

fn cases(yaml: &str) -> Vec<Value> {
    let times = regex_lite::Regex::new(r"\b(ago|millis|epoch) (\d+[hms])").unwrap();
    let text = times.replace_all(yaml, |found: &regex_lite::Captures| {
        let at = NOW - found[2].parse::<jiff::SignedDuration>().unwrap();
        match &found[1] {
            "ago" => format!("'{at}'"),
            "epoch" => at.as_millisecond().to_string(),
            _ => format!("'{}'", at.as_millisecond()),
        }
    });
    serde_saphyr::from_str(&text).unwrap()
}

/// A fixture gives a whole pod, or its role with a status or a main container's status.
fn pods(profile: &Profile, given: &Value) -> Vec<Pod> {
    let pod = |(number, given): (usize, &Value)| {
        let (name, main) = (format!("pod-{number}"), json!({"name": MAIN_CONTAINER}));
        let mut short = json!({
            "metadata": {"name": name, "uid": name, "labels": {"component": given["role"]}},
            "spec": {"containers": [changed(given["probes"].clone(), &main)]},
            "status": given["status"],
        });
        if given["container"].is_object() {
            short["status"] = json!({"containerStatuses": [changed(main, &given["container"])]});
        }
        read(
            if given["role"].is_null() {
                given
            } else {
                &short
            },
            |pod| Pod::read(profile, pod).1,
        )
    };
    given
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(pod)
        .collect()
}

/// Its spec is deployed, and then gets an edit that the operator has not seen.
fn edited(object: Value, edit: &Value, time: &Value) -> Value {
    let recorded = json!({"spec": object["spec"]}).to_string();
    let changes = json!({
        "metadata": {"generation": 2, "managedFields": [{"time": time, "fieldsV1": {"f:spec": {}}}]},
        "spec": edit,
        "status": {"observedGeneration": 1, "reconciliationStatus": {"lastReconciledSpec": recorded, "lastStableSpec": recorded}},
    });
    changed(object, &changes)
}

/// A case's `jobManager` changes a job that has run for a day, and takes a checkpoint every minute.
fn job_manager(given: &Value) -> (Checkpoints, Vec<Failure>) {
    let usual = cases(
        "- job: {jid: 0f3c, state: RUNNING, start-time: epoch 24h, now: epoch 0s}
  config: {interval: 60000, timeout: 600000, min_pause: 0, externalization: {enabled: true, delete_on_cancellation: false}}
  counts: {completed: 9, failed: 0, restored: 0}
  latest: {completed: {id: 9, latest_ack_timestamp: epoch 30s, external_path: 's3://state/0f3c/chk-9'}}
  failures: []",
    );
    let answer = changed(usual[0].clone(), given);
    let checkpoints = Checkpoints {
        job: from_value(answer["job"].clone()).unwrap(),
        config: from_value(answer["config"].clone()).unwrap(),
        statistics: from_value(answer.clone()).unwrap(),
    };
    (checkpoints, from_value(answer["failures"].clone()).unwrap())
}

/// What a command shows, and then what the reconciler would write.
fn said(case: &Value, now: jiff::Timestamp) -> String {
    let kind = case["kind"].as_str().unwrap_or("flinkdep");
    let profile = PROFILES.iter().find(|it| it.kind.is_called(kind)).unwrap();
    let mut object = json!({"metadata": {"namespace": "team-a", "name": "orders", "creationTimestamp": "2026-12-06T08:00:00Z"}});
    if profile.kind.group == "flink.apache.org" {
        object["spec"] = json!({"job": {}});
        object["status"] = json!({
            "jobManagerDeploymentStatus": "READY",
            "jobStatus": {"state": "RUNNING", "jobId": "0f3c"},
            "reconciliationStatus": {"state": "DEPLOYED", "reconciliationTimestamp": 1_797_408_000_000_i64},
        });
    }
    let (mut object, pods) = (changed(object, case), pods(profile, &case["pods"]));
    if let Some(edit) = case.get("edit") {
        object = edited(object, edit, &case["editedAt"]);
    }
    let config = &Config::parse(&case.get("config").unwrap_or(&json!({})).to_string()).unwrap();
    let job = |state: &Value| Job {
        id: "0f3c".into(),
        name: "clicks".into(),
        state: state.as_str().unwrap().into(),
    };
    let jobs = Vec::from_iter(case["jobs"].as_array().into_iter().flatten().map(job));
    let mut facts = Facts::default();
    let (mut log, owner) = (DeathLog::default(), Default::default());
    for pod in self::pods(profile, &case["gone"]) {
        log.record(&owner, &pod, now);
    }
    let mut text = format!("# {}\n", case["case"].as_str().unwrap());
    for audience in [Audience::Caller, Audience::Anyone] {
        read(&object, |object| {
            let (workload, is_command) = (
                &Workload::read(profile, object, audience),
                matches!(audience, Audience::Caller),
            );
            let history = &History::of(log.of(&owner));
            let evidence = Evidence {
                workload,
                object: is_command.then_some(object),
                pods: Some(&pods),
                history,
                facts: &Facts::default(),
                config,
                now,
                found: &[],
            };
            while let Err(need) = examine(Evidence {
                facts: &facts,
                ..evidence
            }) {
                supply(need, &mut facts, &jobs, case);
            }
            let evidence = Evidence {
                facts: &facts,
                ..evidence
            };
            for (finding, assessment) in
                assess(evidence).filter(|(finding, _)| finding.rule != "invalid-spec")
            {
                let assessment = assessment.unwrap();
                for found in &assessment.found {
                    let note = crate::render::words::note(found);
                    if is_command {
                        text += &format!("{} {}: {note}\n", finding.rule, found.severity);
                    } else if matches!(assessment.event, EventAction::Raise(_))
                        && profile.kind.name == "FlinkDeployment"
                    {
                        text += &format!("  Event: {note}\n");
                    }
                }
            }
        });
    }
    text
}

fn supply(need: Need, facts: &mut Facts, jobs: &[Job], case: &Value) {
    let cluster = &case["cluster"];
    if let Some(selected) = need.asks::<Selected>() {
        let listed = serde_json::from_value::<Vec<Value>>(case[selected.plural].clone())
            .ok()
            .map(|all| all.iter().map(Json::of).collect());
        facts.answer(selected, Lookup::Found(listed.unwrap_or_default()));
    } else if let Some(query) = need.asks::<JobQuery>() {
        let job_manager = JobManagerAnswer::Jobs(jobs.to_vec());
        facts.answer(
            query,
            Lookup::Found(RunningJobs {
                job_manager,
                ..RunningJobs::default()
            }),
        );
    } else if let Some((question, given)) = need.asks::<CheckpointsOf>().zip(case.get("jobManager"))
    {
        facts.answer(question, Lookup::Found(job_manager(given).0));
    } else if let Some(question) = need.asks::<FailuresOf>() {
        facts.answer(question, Lookup::Found(job_manager(&case["jobManager"]).1));
    } else if let Some(named) = need.asks::<Named>() {
        facts.answer(
            named,
            if cluster.is_null() {
                Lookup::Missing
            } else {
                Lookup::Found(cluster.clone().into())
            },
        );
    } else {
        facts.give_up_on(need, "no JobManager answers");
    }
}

#[test]
fn flink() {
    let all = cases(include_str!("flink.yaml"))
        .iter()
        .map(|case| said(case, NOW))
        .join("");
    assert!(!all.contains("hunter2"));
    insta::assert_snapshot!(all);
}

#[test]
fn flink_jobs() {
    let all = cases(include_str!("flink_jobs.yaml"))
        .iter()
        .map(|case| said(case, NOW))
        .join("");
    assert!(!all.contains("hunter2"));
    let mut events = all.lines().filter(|line| line.starts_with("  Event"));
    assert!(events.all(|event| !event.contains("tenant")));
    insta::assert_snapshot!(all);
}

#[test]
fn spark() {
    let all = cases(include_str!("spark.yaml"))
        .iter()
        .map(|case| said(case, NOW))
        .join("");
    insta::assert_snapshot!(all);
}

/// The cases are trimmed from kubelet 1.34 with containerd, and operator 1.7.0. Each is judged 20 minutes later.
#[test]
fn real_failures() {
    let all = include_str!("real.jsonl").lines().map(|line| {
        let spec = json!({"flinkConfiguration": {"env.java.opts.jobmanager": "-Xmx2g"}, "jobManager": {"resource": {"memory": "1g"}}});
        let case = changed(serde_json::from_str(line).unwrap(), &json!({"spec": spec}));
        let at = |time: &str| said(&case, format!("2026-12-25T{time}:00Z").parse().unwrap());
        match at("16:54") {
            at_once if at_once.lines().count() > 1 => at_once,
            _ => format!("(not at once) {}", at("17:14")),
        }
    });
    insta::assert_snapshot!(all.collect::<String>());
}

#[test]
fn a_finding_asks_for_the_fact_that_it_lacks_and_an_edit_forgets_the_deaths() {
    let mut cluster = json!({"metadata": {"generation": 1, "finalizers": [crate::policy::flink::FINALIZER]}, "spec": {}});
    let of = |cluster: &Value| {
        read(cluster, |it| {
            Workload::read(
                &crate::policy::flink::findings::DEPLOYMENT,
                it,
                Audience::Caller,
            )
        })
    };
    read(&cluster, |object| {
        let (workload, history, facts, config) = (
            &of(&cluster),
            &History::default(),
            &Facts::default(),
            &Config::default(),
        );
        let evidence = Evidence {
            workload,
            object: Some(object),
            pods: None,
            history,
            facts,
            config,
            now: NOW,
            found: &[],
        };
        assert!(
            examine(evidence)
                .unwrap_err()
                .to_string()
                .contains("FlinkSessionJobs")
        );
        assert!(
            assess(Evidence {
                object: None,
                ..evidence
            })
            .all(|(finding, answer)| finding.event.is_some() && answer.is_ok())
        );
    });

    let dead = cases(
        "- [{role: taskmanager, container: {state: {terminated: {exitCode: 137, finishedAt: ago 1h}}}}]",
    );
    let deaths = pods(&crate::policy::flink::findings::DEPLOYMENT, &dead[0])
        .remove(0)
        .deaths;
    let mut history = History::default();
    for (generation, remembered) in [(1, 1), (1, 1), (2, 0)] {
        cluster["metadata"]["generation"] = generation.into();
        history.observe(&of(&cluster), None, deaths.clone(), NOW);
        assert_eq!(history.deaths.len(), remembered);
    }
}
