//! Accepting connections, bounding what each may hold on to, and stopping.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;

use super::{Service, routes};
use crate::say::say;

const LONGEST_HEADERS: usize = 128 << 10;
/// How long a client whose request was refused may go on sending it.
const LINGER: Duration = Duration::from_secs(2);

pub async fn serve(address: SocketAddr, service: Arc<Service>) -> io::Result<()> {
    let mut stop = Stop([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]);
    let listener = TcpListener::bind(address).await?;
    let (router, limits) = (routes::router(Arc::clone(&service)), service.limits);
    let (places, open) = (Arc::new(Semaphore::new(limits.connections)), watch::Sender::new(()));
    say(format_args!("listening on http://{}", listener.local_addr()?));

    loop {
        let next = async { (Arc::clone(&places).acquire_owned().await, accept(&listener).await) };
        let (place, stream) = tokio::select! {
            next = next => next,
            () = stop.asked() => break,
        };
        let conversation = converse(stream, router.clone(), open.subscribe(), limits.timeout);
        let count = service.metrics.connections.clone();
        tokio::spawn(async move {
            count.inc();
            conversation.await;
            count.dec();
            drop(place);
        });
    }

    drop(listener);
    say("stopping once the open requests are answered");
    open.send_replace(());
    tokio::select! {
        () = open.closed() => {}
        () = sleep(limits.timeout) => say("gave up on requests that outlasted --timeout"),
        () = stop.asked() => say("gave up on the open requests"),
    }
    Ok(())
}

struct Stop([Signal; 2]);

impl Stop {
    async fn asked(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

async fn accept(listener: &TcpListener) -> TcpStream {
    let mut has_said = false;
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return stream,
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            // Such as too many open files, which passes as others close.
            Err(error) => {
                if !std::mem::replace(&mut has_said, true) {
                    say(format_args!("warning: cannot accept connections for now: {error}"));
                }
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// A connection's errors are its client's, and are not worth a line in the log.
async fn converse(
    mut stream: TcpStream,
    router: Router,
    mut stopping: watch::Receiver<()>,
    patience: Duration,
) {
    let _ = stream.set_nodelay(true);
    let mut writer = TimeoutWriter::new(&mut stream);
    writer.set_timeout(Some(patience));
    // The time for headers starts when the last answer ends, so it bounds idleness too.
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(patience)
        .max_buf_size(LONGEST_HEADERS)
        .serve_connection(TokioIo::new(Box::pin(writer)), TowerToHyperService::new(router));
    let ended = async move {
        let mut connection = pin!(connection);
        tokio::select! {
            biased;
            ended = connection.as_mut() => return ended,
            _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
        }
        connection.await
    };
    if ended.await.is_ok() {
        let _ = timeout(LINGER, drain(&stream)).await;
    }
}

/// Closing with input unread resets the connection, and the client would never see its 413.
async fn drain(stream: &TcpStream) {
    let mut discarded = vec![0; 1 << 14];
    while stream.readable().await.is_ok() {
        match stream.try_read(&mut discarded) {
            Ok(1..) => tokio::task::yield_now().await,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => return,
        }
    }
}
