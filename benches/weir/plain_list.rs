//! The least that any reader of a collection pays: one request, and its bytes.

use std::io::Read;

use weir_lab::ControlPlane;

use crate::caller::Server;

pub struct PlainList {
    server: Server,
    token: String,
}

impl PlainList {
    pub fn new(plane: &ControlPlane) -> Self {
        let (api, namespace) = (plane.admin(), plane.namespace("reader"));
        api.make_admin(&format!("system:serviceaccount:{namespace}:default"));
        let address = plane.url().trim_start_matches("https://");
        Self {
            server: Server::new(address, plane.ca().as_bytes()),
            token: api.token(&namespace, "default"),
        }
    }

    pub fn read(&self, path: &str) {
        let request = format!(
            "GET {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\nConnection: close\r\n\r\n",
            self.token
        );
        let (mut caller, mut reply) = (self.server.connect().expect("connect"), Vec::new());
        caller
            .send(request.as_bytes())
            .and_then(|()| caller.read_to_end(&mut reply))
            .expect("a list");
        assert!(
            reply.starts_with(b"HTTP/1.1 200"),
            "the list of {path} failed"
        );
    }
}
