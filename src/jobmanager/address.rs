//! Where a JobManager answers: by its REST Service or the administrator's template, never by its spec.

use std::net::IpAddr;
use std::str::FromStr;

use http::Uri;
use k8s_openapi::api::core::v1::{Service, ServiceSpec};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::{Target, Unknown};
use crate::cluster;

pub const PORT_NAME: &str = "rest";

#[derive(Debug, PartialEq, Eq)]
pub struct Address {
    pub tls: bool,
    /// An IPv6 address has no brackets here.
    pub host: String,
    pub port: u16,
    /// What comes before the API's own paths, with no slash at its end.
    pub prefix: String,
}

impl Target {
    pub(super) fn service(&self) -> String {
        format!("{}-rest", self.name)
    }

    /// The names go into URLs, and a review can hold any text.
    pub(super) fn check_names(&self) -> Result<(), Unknown> {
        let is_label = |name: &str| {
            (1..=63).contains(&name.len())
                && name
                    .bytes()
                    .all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        };
        if is_label(&self.name) && is_label(&self.namespace) {
            return Ok(());
        }
        Err(Unknown::NoAddress(
            "no Service can be named after this deployment".into(),
        ))
    }
}

impl Address {
    pub async fn of_service(client: &kube::Client, target: &Target) -> Result<Self, Unknown> {
        let name = target.service();
        let services = kube::Api::<Service>::namespaced(client.clone(), &target.namespace);
        let problem = match services.get_opt(&name).await {
            Ok(Some(service)) => match Self::read(service.spec.unwrap_or_default(), target) {
                Ok(address) => return Ok(address),
                Err(problem) => problem.to_owned(),
            },
            Ok(None) => "does not exist".to_owned(),
            Err(error) => format!("cannot be read: {}", cluster::explain(&error)),
        };
        Err(Unknown::NoAddress(format!("Service {name} {problem}")))
    }

    fn read(spec: ServiceSpec, target: &Target) -> Result<Self, &'static str> {
        if spec.type_.as_deref() == Some("ExternalName") {
            return Err("is an ExternalName, which weir does not follow");
        }
        let mut ports = spec.ports.into_iter().flatten();
        let rest = ports.find(|port| port.name.as_deref() == Some(PORT_NAME));
        let rest = rest.ok_or("has no port named rest")?;
        let (host, port) = match spec.cluster_ip.and_then(|ip| ip.parse::<IpAddr>().ok()) {
            Some(ip) => (ip.to_string(), rest.port),
            // The name of a headless Service leads straight to the pod, so no port is translated.
            None => (
                format!("{}.{}.svc", target.service(), target.namespace),
                match rest.target_port {
                    Some(IntOrString::Int(port)) => port,
                    _ => rest.port,
                },
            ),
        };
        Ok(Self {
            tls: target.tls,
            host,
            port: port.try_into().map_err(|_| "has a port out of range")?,
            prefix: String::new(),
        })
    }

    fn parse(url: &str) -> Result<Self, &'static str> {
        if url.contains(['{', '}']) {
            return Err("the only placeholders are {name} and {namespace}");
        }
        if url.contains(['?', '#', '@']) {
            return Err("it cannot hold a query, a fragment or credentials");
        }
        let (scheme, _) = url.split_once("://").unwrap_or_default();
        let (tls, default_port) = match scheme.to_ascii_lowercase().as_str() {
            "http" => (false, 80),
            "https" => (true, 443),
            _ => return Err("it must start with http:// or https://"),
        };
        let uri: Uri = url.parse().map_err(|_| "it is not a URL")?;
        let host = uri.host().filter(|host| !host.is_empty());
        let host = host.ok_or("it names no host")?;
        let has_port = uri.authority().is_some_and(|all| all.as_str() != host);
        Ok(Self {
            tls,
            host: host.trim_matches(['[', ']']).to_owned(),
            port: match uri.port_u16() {
                Some(port) => port,
                None if has_port => return Err("its port is not a number up to 65535"),
                None => default_port,
            },
            prefix: uri.path().trim_end_matches('/').to_owned(),
        })
    }

    pub fn authority(&self) -> String {
        if self.host.contains(':') {
            format!("[{}]:{}", self.host, self.port)
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }
}

#[derive(Clone, Debug)]
pub struct UrlTemplate(String);

impl UrlTemplate {
    pub(super) fn address(&self, target: &Target) -> Result<Address, Unknown> {
        self.fill(&target.namespace, &target.name)
            .map_err(|problem| Unknown::NoAddress(format!("--jobmanager-url: {problem}")))
    }

    fn fill(&self, namespace: &str, name: &str) -> Result<Address, &'static str> {
        let url = self.0.replace("{namespace}", namespace);
        Address::parse(&url.replace("{name}", name))
    }
}

impl FromStr for UrlTemplate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let template = Self(text.trim().to_owned());
        // A digit is at home in every part of a URL.
        template.fill("1", "1")?;
        Ok(template)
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
        Address::read(serde_json::from_value(spec).unwrap(), &target("orders"))
            .map(|address| address.authority())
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
        let address = template.address(&target("orders")).unwrap();
        assert_eq!(address.authority(), "orders.example:443");
        assert_eq!((address.tls, address.prefix.as_str()), (true, "/team-a"));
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
            assert!(target(name).check_names().is_err(), "{name}");
        }
        assert!(target("orders-2").check_names().is_ok());
    }
}
