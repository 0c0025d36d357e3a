//! Which path does what, and what every request passes through.

use std::future::ready;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};

use super::error::{Code, Refusal};
use super::{Service, health, items, lists, metrics, openapi, page};

const USER: &str = "/v1/users/{id}/recommendations";
const SIMILAR: &str = "/v1/items/{id}/similar";
const ANYONE: &str = "/v1/recommendations";
const ITEMS: &str = "/v1/items";
const HEALTH: &str = "/healthz";
const METRICS: &str = "/metrics";
const OPENAPI: &str = "/openapi.json";

pub fn router(service: Arc<Service>) -> Router {
    let needs_token = !service.access.admits(&HeaderMap::new());
    let refuse = |code, message: &'static str| move || ready(Refusal::new(code, message));
    Router::new()
        .route(USER, get(lists::for_user))
        .route(SIMILAR, get(lists::similar))
        .route(ANYONE, post(lists::for_anyone))
        .route(ITEMS, get(items::find))
        .route(HEALTH, get(health::health))
        .route(METRICS, get(metrics::metrics))
        .route(OPENAPI, get(move || ready(Json(openapi::describe(needs_token)))))
        .merge(page::router())
        .fallback(refuse(Code::NotFound, "no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(refuse(Code::MethodNotAllowed, "see the Allow header"))
        .layer(from_fn_with_state(Arc::clone(&service), guard))
        .with_state(service)
}

/// Whether a route needs no token. The page must load before it can ask for one.
pub fn is_public(route: &str) -> bool {
    [HEALTH, OPENAPI].contains(&route) || page::FILES.iter().any(|file| file.path == route)
}

async fn guard(State(service): State<Arc<Service>>, request: Request, next: Next) -> Response {
    let start = Instant::now();
    let route = request.extensions().get().map_or("", MatchedPath::as_str);
    let labels = [USER, SIMILAR, ANYONE, ITEMS, HEALTH, METRICS];
    let label = labels.into_iter().find(|&label| label == route).unwrap_or("other");
    let mut response = match service.access.check_host(request.headers()) {
        Err(refusal) => refusal.into_response(),
        Ok(()) if service.access.admits(request.headers()) || is_public(route) => {
            next.run(request).await
        }
        Ok(()) => {
            let message = "send the service's token as \"Authorization: Bearer TOKEN\"";
            Refusal::new(Code::Unauthorized, message).into_response()
        }
    };
    // A shared cache would keep one user's list, and keep it past a reload.
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    service.metrics.answered(label, response.status(), start.elapsed());
    response
}
