//! `/metrics`. Labels come from fixed sets, never from a request.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

use super::Service;
use super::error::Refusal;
use super::reload::Snapshot;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels<const N: usize> = [(&'static str, &'static str); N];

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answer {
    route: &'static str,
    status: u16,
}

pub struct Metrics {
    requests: Family<Answer, Histogram>,
    reloads: Family<Labels<2>, Counter>,
    stale: Family<Labels<1>, Gauge>,
    pub heavy_tasks: Counter,
    pub connections: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let (reloads, stale, heavy_tasks, connections) = Default::default();
        let seconds: fn() -> _ = || Histogram::new(exponential_buckets(25e-6, 4.0, 10));
        let requests = Family::new_with_constructor(seconds);
        Self { requests, reloads, stale, heavy_tasks, connections }
    }

    pub fn answered(&self, route: &'static str, status: StatusCode, took: Duration) {
        let answer = Answer { route, status: status.as_u16() };
        self.requests.get_or_create(&answer).observe(took.as_secs_f64());
    }

    /// Starts a file's series at 0, so that an alert sees the first refusal as a rise.
    pub fn follow(&self, file: &'static str) {
        for result in ["taken", "refused"] {
            self.reloads.get_or_create(&[("file", file), ("result", result)]).inc_by(0);
        }
        self.stale.get_or_create(&[("file", file)]).set(0);
    }

    pub fn reloaded(&self, file: &'static str, is_taken: bool) {
        let result = if is_taken { "taken" } else { "refused" };
        self.reloads.get_or_create(&[("file", file), ("result", result)]).inc();
        self.stale.get_or_create(&[("file", file)]).set((!is_taken).into());
    }

    fn registry(&self, current: &Snapshot) -> Registry {
        let mut all = Registry::with_prefix("itemcf");
        all.register("request_seconds", "Time to answer", self.requests.clone());
        all.register("heavy_tasks", "Requests run beside the workers", self.heavy_tasks.clone());
        all.register("connections", "Open connections", self.connections.clone());
        all.register("reloads", "Changed files that were read", self.reloads.clone());
        all.register("stale", "Whether the file at the path is refused", self.stale.clone());
        let checksum = Info::new([("checksum", current.checksum.clone())]);
        all.register("model", "The model that is served", checksum);
        let age = ConstGauge::new(current.written.elapsed().unwrap_or_default().as_secs_f64());
        all.register("model_age_seconds", "Time since its file was written", age);
        all
    }
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", operation_id = "metrics",
    responses((status = 200, description = "OpenMetrics text.", body = String, content_type = "application/openmetrics-text")),
)]
pub async fn metrics(State(service): State<Arc<Service>>) -> Result<Response, Refusal> {
    let (registry, mut body) = (service.metrics.registry(&service.current.load()), String::new());
    text::encode(&mut body, &registry).map_err(|_| Refusal::internal())?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], body).into_response())
}
