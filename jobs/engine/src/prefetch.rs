/// Asks the processor to start loading `value`. Products hop between rows that are far apart in
/// memory, and wait on it without this.
#[inline(always)]
pub(crate) fn prefetch<T>(value: *const T) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: a prefetch cannot fault on any address, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(value.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

/// Prefetches the first cache lines of a slice; the hardware follows a longer one by itself.
#[inline(always)]
pub(crate) fn prefetch_slice<T>(values: &[T], most_lines: usize) {
    let start = values.as_ptr().cast::<u8>();
    let lines = (start.addr() % 64 + size_of_val(values)).div_ceil(64);
    for line in 0..lines.min(most_lines) {
        prefetch(start.wrapping_add(line * 64));
    }
}

/// Visits the values at some places of a table, which is likely not to be in cache. A prefetch
/// does not hold up what follows it as a load does, so many more waits overlap.
#[inline(always)]
pub fn look_up<T: Copy>(table: &[T], places: &[u32], mut visit: impl FnMut(usize, T)) {
    const AHEAD: usize = 48;
    let fetch = |&place: &u32| prefetch(table.as_ptr().wrapping_add(place as usize));
    let (early, later) = places.split_at(places.len().min(AHEAD));
    early.iter().for_each(fetch);
    for (at, (&place, ahead)) in places.iter().zip(later).enumerate() {
        fetch(ahead);
        visit(at, table[place as usize]);
    }
    (later.len()..places.len()).for_each(|at| visit(at, table[places[at] as usize]));
}
