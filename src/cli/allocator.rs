//! The allocator.

use std::time::Duration;

/// Reuses freed memory and backs it with huge pages, which the stages' large buffers need.
pub use mimalloc::MiMalloc as Allocator;

/// Keeps what the allocator has in hand from taking the process far past its budget. Giving freed
/// memory back at once would cost half as much time again, so that is done only while it is needed.
pub fn stay_within(budget: usize) {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
    std::thread::spawn(move || {
        loop {
            let is_over = resident_bytes().is_none_or(|bytes| bytes > budget);
            mimalloc::option_set(
                mimalloc::sys::mi_option_purge_delay,
                if is_over { 0 } else { 1000 },
            );
            if is_over {
                mimalloc::collect(true);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    });
}

fn resident_bytes() -> Option<usize> {
    let pages: usize =
        std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * rustix::param::page_size())
}
