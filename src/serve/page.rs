//! The page at `/`. Its files are fixed, and all data reaches it as JSON.

use std::future::ready;

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::routing::get;

/// Nothing from elsewhere, nothing inline, and no way to turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

pub struct File {
    pub path: &'static str,
    kind: &'static str,
    text: &'static str,
}

pub const FILES: [File; 4] = [
    File { path: "/", kind: "text/html; charset=utf-8", text: include_str!("page/index.html") },
    File { path: "/page.css", kind: "text/css", text: include_str!("page/page.css") },
    File { path: "/page.js", kind: "text/javascript", text: include_str!("page/page.js") },
    File { path: "/icon.svg", kind: "image/svg+xml", text: include_str!("page/icon.svg") },
];

pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.into_iter().fold(Router::new(), |router, File { path, kind, text }| {
        let send = move || ready(([(CONTENT_TYPE, kind), (CONTENT_SECURITY_POLICY, POLICY)], text));
        router.route(path, get(send))
    })
}
