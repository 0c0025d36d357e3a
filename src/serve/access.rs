//! Who gets an answer. A list tells much of the history behind it.

use std::net::IpAddr;
use std::path::Path;

use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, HOST};
use subtle::ConstantTimeEq;

use super::error::{Code, Refusal};
use crate::Result;
use crate::formats::Error as FileError;

pub struct Access {
    is_loopback: bool,
    token: Option<Vec<u8>>,
}

impl Access {
    pub fn new(is_loopback: bool, token_file: Option<&Path>) -> Result<Self> {
        Ok(Self { is_loopback, token: token_file.map(read_token).transpose()? })
    }

    /// A web site can point its own name at 127.0.0.1, and then read this port from a browser.
    pub(super) fn check_host(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let mut hosts = headers.get_all(HOST).into_iter();
        if !self.is_loopback || hosts.all(|host| host.to_str().is_ok_and(is_this_machine)) {
            return Ok(());
        }
        let message = "on loopback, the Host header must be localhost or a loopback address";
        Err(Refusal::new(Code::ForeignHost, message))
    }

    pub(super) fn admits(&self, headers: &HeaderMap) -> bool {
        let Some(token) = &self.token else { return true };
        let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        given.and_then(|value| value.split_once(' ')).is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case("bearer") && given.trim().as_bytes().ct_eq(token).into()
        })
    }
}

fn read_token(path: &Path) -> Result<Vec<u8>> {
    let name = path.display();
    let bytes = std::fs::read(path).map_err(|error| FileError::io(&name, "read it", &error))?;
    let problem = match bytes.trim_ascii() {
        [] => "the token file is empty",
        token if token.iter().all(u8::is_ascii_graphic) => return Ok(token.to_vec()),
        _ => "a token is one line of ASCII, with no spaces",
    };
    Err(FileError::data(name, problem).hint("openssl rand -hex 32 prints a good one").into())
}

/// Any port will do, since a tunnel changes it.
fn is_this_machine(host: &str) -> bool {
    let is_port = |port: &str| port.bytes().all(|byte| byte.is_ascii_digit());
    let name = host.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(host, |both| both.0);
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    name.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| address.to_canonical().is_loopback())
}
