//! Where a JobManager answers: by its REST Service or the administrator's template, never by its spec.

use std::{
    net::{IpAddr, SocketAddr},
    str::FromStr,
};

use http::Uri;
use k8s_openapi::{
    api::core::v1::{Service, ServiceSpec},
    apimachinery::pkg::util::intstr::IntOrString,
};

use super::{Target, Unknown};
use crate::cluster;

pub const PORT_NAME: &str = "rest";

pub async fn of_service(client: &kube::Client, target: &Target) -> Result<Uri, Unknown> {
    let name = target.service();
    let services = kube::Api::<Service>::namespaced(client.clone(), &target.namespace);
    let url = match services.get_opt(&name).await {
        Ok(Some(service)) => {
            in_service(service.spec.unwrap_or_default(), target).map_err(String::from)
        }
        Ok(None) => Err("does not exist".into()),
        Err(error) => Err(format!("cannot be read: {}", cluster::explain(&error))),
    };
    url.map_err(|problem| Unknown::NoAddress(format!("Service {name} {problem}")))
}

fn in_service(spec: ServiceSpec, target: &Target) -> Result<Uri, &'static str> {
    if spec.type_.as_deref() == Some("ExternalName") {
        return Err("is an ExternalName, which weir does not follow");
    }
    let rest = spec
        .ports
        .into_iter()
        .flatten()
        .find(|port| port.name.as_deref() == Some(PORT_NAME));
    let rest = rest.ok_or("has no port named rest")?;
    let by_name = |port| format!("{}.{}.svc:{port}", target.service(), target.namespace);
    let authority = match (
        spec.cluster_ip.and_then(|ip| ip.parse::<IpAddr>().ok()),
        rest.target_port,
    ) {
        (Some(ip), _) => SocketAddr::new(ip, rest.port as u16).to_string(),
        // The name of a headless Service leads straight to the pod, so no port is translated.
        (None, Some(IntOrString::Int(port))) => by_name(port),
        (None, _) => by_name(rest.port),
    };
    parse(&format!("{}://{authority}", target.scheme()))
}

fn parse(url: &str) -> Result<Uri, &'static str> {
    if url.contains(['{', '}']) {
        return Err("the only placeholders are {name} and {namespace}");
    }
    if url.contains(['?', '#', '@']) {
        return Err("it cannot hold a query, a fragment or credentials");
    }
    let uri = url
        .parse()
        .ok()
        .filter(|uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https")));
    let uri = uri.ok_or("it is no URL that starts with http:// or https://")?;
    let host = uri
        .host()
        .filter(|host| !host.is_empty())
        .ok_or("it names no host")?;
    if uri.port().is_none() && uri.authority().is_some_and(|all| all != host) {
        return Err("its port is not a number up to 65535");
    }
    Ok(uri)
}

#[derive(Clone, Debug)]
pub struct UrlTemplate(String);

impl UrlTemplate {
    pub(super) fn fill(&self, namespace: &str, name: &str) -> Result<Uri, &'static str> {
        parse(
            &self
                .0
                .replace("{namespace}", namespace)
                .replace("{name}", name),
        )
    }
}

impl FromStr for UrlTemplate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let template = Self(text.trim().to_owned());
        // A digit is at home in every part of a URL.
        template.fill("1", "1").map(|_| template)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn target(name: &str) -> Target {
        Target {
            namespace: "team-a".into(),
            name: name.into(),
            tls: false,
        }
    }

    fn authority(spec: Value) -> Result<String, &'static str> {
        in_service(serde_json::from_value(spec).unwrap(), &target("orders"))
            .map(|url| url.authority().unwrap().to_string())
    }

    #[test]
    fn a_service_is_reached_at_its_cluster_ip_and_rest_port() {
        let ports = json!([{"name": "rpc", "port": 1}, {"name": "rest", "port": 8082}]);
        let at = |ip| authority(json!({"clusterIP": ip, "ports": ports})).unwrap();
        assert_eq!(at("10.0.0.7"), "10.0.0.7:8082");
        assert_eq!(at("fd00::7"), "[fd00::7]:8082");
    }

    #[test]
    fn a_headless_service_is_reached_by_name_at_the_port_of_its_pod() {
        let ports = json!([{"name": "rest", "port": 80, "targetPort": 8081}]);
        let found = authority(json!({"clusterIP": "None", "ports": ports}));
        assert_eq!(found.unwrap(), "orders-rest.team-a.svc:8081");
    }

    #[test]
    fn an_external_name_is_not_followed() {
        let ports = json!([{"name": "rest", "port": 8081}]);
        let found = authority(json!({"type": "ExternalName", "ports": ports}));
        assert!(found.unwrap_err().contains("ExternalName"));
    }

    #[test]
    fn a_template_may_put_the_names_in_the_host_or_the_path() {
        let template: UrlTemplate = "HTTPS://{name}.example/{namespace}/".parse().unwrap();
        let url = template.fill("team-a", "orders").unwrap();
        assert_eq!(url.to_string(), "https://orders.example/team-a/");
    }

    #[test]
    fn a_bad_template_is_refused_with_its_fault() {
        for (template, fault) in [
            ("localhost:8081", "http://"),
            ("http://{cluster}:8081", "placeholders"),
            ("http://localhost:80810", "port"),
            ("http://ci:secret@localhost", "credentials"),
            ("http://:8081", "no host"),
        ] {
            let error = template.parse::<UrlTemplate>().unwrap_err();
            assert!(error.contains(fault), "{template}: {error}");
        }
    }

    #[test]
    fn a_name_that_would_change_the_url_has_no_address() {
        for name in ["a/b", "a.example", "..", "", "a:1", "a?b"] {
            assert!(!target(name).has_safe_names(), "{name}");
        }
        assert!(target("orders-2").has_safe_names());
    }
}
