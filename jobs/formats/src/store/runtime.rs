//! Calling asynchronous clients from plain threads. Nothing starts until a remote path is used.

use std::io::{self, Read};
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::runtime::{Builder, Handle, Runtime};

/// This process's runtime. A forked child lacks its parent's threads, and so starts its own.
pub(super) fn start() -> io::Result<Io> {
    static STARTED: Mutex<Option<(u32, &Runtime)>> = Mutex::new(None);
    let mut started = STARTED.lock().unwrap_or_else(PoisonError::into_inner);
    let runtime = match started.filter(|(process, _)| *process == std::process::id()) {
        Some((_, runtime)) => runtime,
        None => {
            let threads = std::thread::available_parallelism().map_or(1, usize::from).min(8);
            let mut builder = Builder::new_multi_thread();
            builder.worker_threads(threads).thread_name("itemcf-io").enable_all();
            &*Box::leak(Box::new(builder.build()?))
        }
    };
    *started = Some((std::process::id(), runtime));
    Ok(Io(runtime))
}

#[derive(Clone, Copy)]
pub(super) struct Io(pub &'static Runtime);

impl Io {
    pub fn wait<T: Send>(self, future: impl Future<Output = T> + Send) -> T {
        if Handle::try_current().is_err() {
            return self.0.block_on(future);
        }
        // A service may open a model from its own runtime, on whose threads tokio will not block.
        std::thread::scope(|scope| scope.spawn(|| self.0.block_on(future)).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    pub fn reader(self, chunks: BoxStream<'static, io::Result<Bytes>>) -> Box<dyn Read + Send> {
        Box::new(Body { io: self, chunks, chunk: Bytes::new() })
    }
}

struct Body {
    io: Io,
    chunks: BoxStream<'static, io::Result<Bytes>>,
    chunk: Bytes,
}

impl Read for Body {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            let Some(chunk) = self.io.wait(self.chunks.next()) else { return Ok(0) };
            self.chunk = chunk?;
        }
        (&self.chunk.split_to(out.len().min(self.chunk.len()))[..]).read(out)
    }
}
