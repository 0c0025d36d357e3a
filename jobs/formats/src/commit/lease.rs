//! The lock of a remote output. No server notices that a run has died, so the lock expires unless
//! its holder renews it. Its token is the time at which it does, and the run's name.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::store::remote::{Holder, Store};

const TERM_VARIABLE: &str = "ITEMCF_LEASE_SECONDS";

pub(super) struct Lease {
    shared: Arc<Shared>,
    renewer: Option<(Sender<()>, JoinHandle<()>)>,
}

struct Shared {
    store: Arc<dyn Store>,
    lock: String,
    run: String,
    term: Duration,
    /// The latest token. It is locked throughout a renewal, so that two never race.
    token: Mutex<String>,
}

impl Lease {
    /// Gives `None` if another run holds it.
    pub fn take(store: Arc<dyn Store>, lock: String) -> io::Result<Option<Self>> {
        let run = format!("{:016x}", RandomState::new().hash_one((std::process::id(), now())));
        let shared = Arc::new(Shared { store, lock, run, term: term()?, token: Mutex::default() });
        if !shared.advance(|holder| holder.is_none_or(|holder| expiry(holder) < now()))? {
            return Ok(None);
        }
        let ((stop, stopped), renewed) = (mpsc::channel(), Arc::clone(&shared));
        let renewer = thread::Builder::new().name("itemcf-lease".into()).spawn(move || {
            // A renewal that fails is tried again. One that is refused ends the lease.
            while stopped.recv_timeout(renewed.term / 4) == Err(RecvTimeoutError::Timeout)
                && renewed.renew().unwrap_or(true)
            {}
        })?;
        Ok(Some(Self { shared, renewer: Some((stop, renewer)) }))
    }

    /// A name that no other run has.
    pub fn run(&self) -> &str {
        &self.shared.run
    }

    /// Succeeds only if the lease is this run's for a whole term from now.
    pub fn confirm(&self) -> io::Result<()> {
        let lost = || io::Error::new(io::ErrorKind::ResourceBusy, "another run took the lock");
        self.shared.renew()?.then_some(()).ok_or_else(lost)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, renewer)) = self.renewer.take() {
            drop(stop);
            let _ = renewer.join();
        }
        if self.confirm().is_ok() {
            let Shared { store, lock, token, .. } = &*self.shared;
            let _ = store.release(lock, &token.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }
}

impl Shared {
    fn is_ours(&self, holder: Option<&Holder>) -> bool {
        holder.is_some_and(|holder| holder.token.ends_with(&self.run))
    }

    fn renew(&self) -> io::Result<bool> {
        self.advance(|holder| self.is_ours(holder))
    }

    /// Starts a new term, if the present holder allows it.
    fn advance(&self, allows: impl Fn(Option<&Holder>) -> bool) -> io::Result<bool> {
        let mut token = self.token.lock().unwrap_or_else(PoisonError::into_inner);
        let seen = self.store.holder(&self.lock)?;
        if !allows(seen.as_ref()) {
            return Ok(false);
        }
        let next = format!("{}-{}", now() + self.term.as_micros(), self.run);
        // A swap whose answer was lost is sent again, and is then refused because it worked.
        let is_held = self.store.swap_holder(&self.lock, seen.as_ref(), &next)?
            || self.store.holder(&self.lock)?.is_some_and(|holder| holder.token == next);
        *token = next;
        Ok(is_held)
    }
}

fn now() -> u128 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros()
}

fn expiry(holder: &Holder) -> u128 {
    holder.token.split('-').next().and_then(|time| time.parse().ok()).unwrap_or(0)
}

fn term() -> io::Result<Duration> {
    let seconds = std::env::var(TERM_VARIABLE).map_or(Some(60), |text| text.parse().ok());
    let seconds = seconds.filter(|seconds| (1..=86_400).contains(seconds));
    let invalid = || io::Error::other(format!("{TERM_VARIABLE} must be from 1 to 86400"));
    seconds.map(Duration::from_secs).ok_or_else(invalid)
}
