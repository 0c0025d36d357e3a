//! `/healthz`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::Service;

#[derive(Serialize, ToSchema)]
struct Health<'s> {
    /// `ok`, or `stale` while a file is refused and the one before it is served.
    status: &'static str,
    /// Left out if a token is needed and not given.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    model: Option<Served<'s>>,
    /// Left out likewise, or if there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    faults: Vec<Fault>,
}

#[derive(Serialize, ToSchema)]
struct Served<'s> {
    /// The last checksum of its file, in hexadecimal.
    checksum: &'s str,
    /// Since its file was written.
    age_seconds: u64,
    /// Those it was trained on.
    users: u64,
    items: u64,
    /// Whether it can answer for a user.
    histories: bool,
}

/// A file that was refused.
#[derive(Clone, Serialize, ToSchema)]
pub struct Fault {
    /// The option that names it.
    pub file: &'static str,
    pub problem: String,
}

/// Whether the service answers, and from which model
#[utoipa::path(get, path = "/healthz", operation_id = "health",
    responses((status = 200, description = "Also when stale, since requests are answered.", body = Health)),
)]
pub async fn health(State(service): State<Arc<Service>>, headers: HeaderMap) -> Response {
    let current = service.current.load();
    let status = if current.faults.is_empty() { "ok" } else { "stale" };
    // A probe has no token, and needs no count of someone's customers.
    if !service.access.admits(&headers) {
        return Json(Health { status, model: None, faults: Vec::new() }).into_response();
    }
    let model = Served {
        checksum: &current.checksum,
        age_seconds: current.written.elapsed().unwrap_or_default().as_secs(),
        users: current.model.info().users,
        items: current.model.info().items,
        histories: current.model.has_histories(),
    };
    Json(Health { status, model: Some(model), faults: current.faults.clone() }).into_response()
}
