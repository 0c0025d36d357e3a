//! `itemcf serve`: a model's queries over HTTP. `docs/http.md` is the manual.

mod access;
mod connections;
mod error;
mod health;
mod items;
mod lists;
mod metrics;
mod openapi;
mod page;
mod reload;
mod request;
mod routes;
mod titles;
mod watch;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use access::Access;
use arc_swap::ArcSwap;
use error::Refusal;
use metrics::Metrics;
pub use reload::Files;
use reload::Snapshot;
use tokio::sync::Semaphore;

use crate::Result;
use crate::formats::Error as FileError;

/// A checked `itemcf serve` command.
pub struct Options {
    pub listen: SocketAddr,
    pub access: Access,
    pub files: Files,
    pub limits: Limits,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// For each thing that a client can be slow at.
    pub timeout: Duration,
    pub connections: usize,
    pub threads: usize,
}

/// What all requests share.
struct Service {
    current: Arc<ArcSwap<Snapshot>>,
    access: Access,
    metrics: Arc<Metrics>,
    limits: Limits,
    heavy_turns: Arc<Semaphore>,
}

impl Service {
    /// Runs long work beside the runtime's workers, so that light requests do not wait for it.
    async fn aside<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Snapshot) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        // Work waits here and not in the pool's queue, so that it goes when its client does.
        let turn = Arc::clone(&self.heavy_turns).acquire_owned().await;
        let snapshot = self.current.load_full();
        self.metrics.heavy_tasks.inc();
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(&snapshot)
        });
        task.await.unwrap_or_else(|_| Err(Refusal::internal()))
    }
}

/// Serves until SIGTERM or Ctrl-C.
pub fn run(Options { listen, access, files, limits }: Options) -> Result<()> {
    let failed = |error| FileError::io(listen, "listen on it", &error);
    let metrics = Arc::new(Metrics::new());
    let current = reload::start(files, Arc::clone(&metrics))?;
    let heavy_turns = Arc::new(Semaphore::new(limits.threads));
    let service = Arc::new(Service { current, access, metrics, limits, heavy_turns });

    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(limits.threads).enable_all().build().map_err(failed)?;
    let served = runtime.block_on(connections::serve(listen, service));
    // Whatever still runs has nobody to answer.
    runtime.shutdown_background();
    Ok(served.map_err(failed)?)
}
