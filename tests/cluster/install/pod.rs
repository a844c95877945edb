//! Stands in for the kubelet: runs a stored Deployment's container as a process.
//!
//! The arguments, variables, volumes and token are the pod's own. Only ports and mount points move,
//! because the pods share one network and one file system here.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;
use weir_lab::{
    Api, ControlPlane, Http, Process, Signal, command, free_port, object, scratch_dir, text,
};

use super::items;

pub struct Pod {
    pub process: Process,
    pub port: u16,
    pub ops: Http,
    pub readiness_path: String,
    liveness_path: String,
    _root: TempDir,
}

impl Pod {
    pub fn spawn(plane: &ControlPlane, deployment: &Value) -> Self {
        let api = plane.admin();
        let namespace = text(deployment, "/metadata/namespace");
        let mut pod = deployment["spec"]["template"].clone();
        pod["apiVersion"] = "v1".into();
        pod["kind"] = "Pod".into();
        pod["metadata"]["namespace"] = namespace.into();
        pod["metadata"]["generateName"] = "weir-".into();
        let stored = api.create(&pod).ok();

        let root = scratch_dir("pod");
        let container = &pod["spec"]["containers"][0];
        let mut moves = Vec::new();
        for mount in items(&container["volumeMounts"]) {
            let folder = root.path().join(text(mount, "/name"));
            let volumes = items(&pod["spec"]["volumes"]);
            let volume = volumes
                .iter()
                .find(|volume| volume["name"] == mount["name"]);
            fs::create_dir(&folder).unwrap();
            for (file, contents) in files_of(&api, &stored, volume.unwrap()) {
                fs::write(folder.join(file), contents).unwrap();
            }
            moves.push((
                text(mount, "/mountPath").to_owned(),
                folder.display().to_string(),
            ));
        }
        let mut move_port = |name: &Value| {
            let declared = items(&container["ports"])
                .iter()
                .find(|port| port["name"] == *name);
            let port = free_port();
            moves.push((
                format!("=[::]:{}", declared.unwrap()["containerPort"]),
                format!("=127.0.0.1:{port}"),
            ));
            port
        };
        let (readiness, liveness) = (
            &container["readinessProbe"]["httpGet"],
            &container["livenessProbe"]["httpGet"],
        );
        assert_eq!(readiness["port"], liveness["port"]);
        let service = api
            .get(&object(
                "v1",
                "Service",
                namespace,
                text(deployment, "/metadata/name"),
            ))
            .ok();
        let (port, ops_port) = (
            move_port(&service["spec"]["ports"][0]["targetPort"]),
            move_port(&readiness["port"]),
        );

        let mut weir = command(super::WEIR);
        for argument in items(&container["args"]) {
            let argument = argument.as_str().unwrap().to_owned();
            weir.arg(
                moves
                    .iter()
                    .fold(argument, |argument, (from, to)| argument.replace(from, to)),
            );
        }
        for variable in items(&container["env"]) {
            let field = text(variable, "/valueFrom/fieldRef/fieldPath").replace('.', "/");
            let value = variable["value"]
                .as_str()
                .unwrap_or(text(&stored, &format!("/{field}")));
            weir.env(text(variable, "/name"), value);
        }
        let token = api.token(namespace, text(&pod, "/spec/serviceAccountName"));
        let path = plane.kubeconfig_for(&token);
        let mut kubeconfig: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        kubeconfig["contexts"][0]["context"]["namespace"] = json!(namespace);
        fs::write(&path, kubeconfig.to_string()).unwrap();
        weir.env("KUBECONFIG", path);
        Self {
            process: Process::start("weir", weir),
            port,
            ops: Http::new(&format!("http://127.0.0.1:{ops_port}")),
            readiness_path: text(readiness, "/path").to_owned(),
            liveness_path: text(liveness, "/path").to_owned(),
            _root: root,
        }
    }

    pub fn wait_until_ready(&self) {
        self.process.wait_until("both probes pass", || {
            self.ops.answers(&self.liveness_path) && self.ops.answers(&self.readiness_path)
        });
    }

    pub fn terminate(&self) {
        self.process.signal(Signal::TERM);
        assert!(self.process.wait().success(), "{}", self.process.log_tail());
    }

    /// How many reviews it has decided.
    pub fn decisions(&self) -> u64 {
        let metrics = self.ops.get("/metrics");
        let samples = metrics
            .message()
            .lines()
            .filter(|line| line.starts_with("weir_decisions_total"));
        samples
            .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
            .reduce(|sum, count| sum + count)
            .unwrap()
    }
}

fn files_of(api: &Api, pod: &Value, volume: &Value) -> Vec<(String, Vec<u8>)> {
    if let Some(files) = volume["downwardAPI"]["items"].as_array() {
        let file = |item: &Value| {
            let key = text(item, "/fieldRef/fieldPath")
                .split('\'')
                .nth(1)
                .unwrap();
            let contents = pod["metadata"]["annotations"][key].as_str().unwrap();
            (text(item, "/path").to_owned(), contents.into())
        };
        return files.iter().map(file).collect();
    }
    let namespace = text(pod, "/metadata/namespace");
    let is_secret = volume["secret"].is_object();
    let source = if is_secret {
        object(
            "v1",
            "Secret",
            namespace,
            text(volume, "/secret/secretName"),
        )
    } else {
        object(
            "v1",
            "ConfigMap",
            namespace,
            text(volume, "/configMap/name"),
        )
    };
    let source = api.get(&source).ok();
    let contents = |value: &str| {
        if is_secret {
            BASE64_STANDARD.decode(value).unwrap()
        } else {
            value.into()
        }
    };
    let data = source["data"].as_object().unwrap().iter();
    data.map(|(file, value)| (file.clone(), contents(value.as_str().unwrap())))
        .collect()
}
