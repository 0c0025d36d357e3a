//! Threads that compress chunks and give them back in order.

use std::io;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use super::{Codec, Packer};

/// One to work on and one in waiting, so that a thread need not wait for the writer.
const CHUNKS_PER_THREAD: usize = 2;

/// The buffers of a chunk, which are used again.
#[derive(Default)]
pub(super) struct Chunk {
    pub plain: Vec<u8>,
    pub packed: Vec<u8>,
    pub is_last: bool,
}

impl Chunk {
    /// Each chunk gets a new packer, so that its bytes cannot depend on the thread's earlier ones.
    pub fn pack(mut self, codec: Codec) -> io::Result<Self> {
        self.packed.clear();
        Packer::new(codec)?.pack(&self.plain, self.is_last, &mut self.packed)?;
        Ok(self)
    }
}

/// Chunks go to the threads by turns. A thread starts with its first chunk, and ends when this is
/// dropped.
pub(super) struct Workers {
    codec: Codec,
    threads: usize,
    started: Vec<(Sender<Chunk>, Receiver<io::Result<Chunk>>)>,
    given: usize,
    taken: usize,
}

impl Workers {
    pub fn new(codec: Codec, threads: usize) -> Self {
        Self { codec, threads, started: Vec::new(), given: 0, taken: 0 }
    }

    pub fn is_full(&self) -> bool {
        (self.given - self.taken) / CHUNKS_PER_THREAD >= self.threads
    }

    pub fn give(&mut self, chunk: Chunk) -> io::Result<()> {
        let (turn, codec) = (self.given % self.threads, self.codec);
        if turn == self.started.len() {
            let ((give, chunks), (done, results)) = (channel::<Chunk>(), channel());
            thread::Builder::new().name("compress".into()).spawn(move || {
                chunks.iter().all(|chunk| done.send(chunk.pack(codec)).is_ok());
            })?;
            self.started.push((give, results));
        }
        self.given += 1;
        self.started[turn].0.send(chunk).map_err(|_| stopped())
    }

    /// Waits for the oldest chunk, if any is out.
    pub fn take(&mut self) -> io::Result<Option<Chunk>> {
        if self.taken == self.given {
            return Ok(None);
        }
        let (_, results) = &self.started[self.taken % self.threads];
        self.taken += 1;
        results.recv().map_err(|_| stopped())?.map(Some)
    }
}

fn stopped() -> io::Error {
    io::Error::other("a compressing thread has stopped")
}
