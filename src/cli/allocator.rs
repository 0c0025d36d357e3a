//! The allocator.

/// Reuses freed memory and backs it with huge pages, which the stages' large buffers need.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Trades some speed for a resident size that stays close to what is in use.
pub fn give_memory_back_soon() {
    // In milliseconds: long enough for the next task to reuse what the last one freed.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 10);
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
}
