use crate::prefetch::prefetch;

/// A column of byte strings, stored end to end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Texts {
    bytes: Vec<u8>,
    offsets: Vec<usize>,
}

crate::storable_fields!((Texts) { bytes, offsets });

impl Default for Texts {
    fn default() -> Self {
        Self { bytes: Vec::new(), offsets: vec![0] }
    }
}

impl Texts {
    /// An empty column with room for that many strings, of that length together.
    pub fn with_capacity(strings: usize, bytes: usize) -> Self {
        let mut offsets = Vec::with_capacity(strings + 1);
        offsets.push(0);
        Self { bytes: Vec::with_capacity(bytes), offsets }
    }

    /// Removes every string, and keeps the room.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.offsets.truncate(1);
    }

    /// The length of all the strings together.
    pub fn byte_count(&self) -> usize {
        self.bytes.len()
    }

    /// Appends one string.
    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.offsets.push(self.bytes.len());
    }

    /// The string at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.offsets[index]..self.offsets[index + 1]]
    }

    /// Starts to fetch what follows the string at `index`.
    #[inline]
    pub(crate) fn prefetch_after(&self, index: usize) {
        prefetch(self.offsets.as_ptr().wrapping_add(index + 10));
        prefetch(self.get(index).as_ptr().wrapping_add(80));
    }

    /// A column of the strings at these places.
    pub fn pick(&self, places: impl Iterator<Item = u32>) -> Self {
        let (places, mut picked) = (places.collect::<Vec<_>>(), Self::default());
        picked.offsets.reserve(places.len());
        picked.bytes.reserve(places.len() * (self.bytes.len() / self.len().max(1) + 1));
        for places in places.chunks(64) {
            let mut found = [&[][..]; 64];
            for (text, &place) in found.iter_mut().zip(places) {
                *text = self.get(place as usize);
                prefetch(text.as_ptr());
            }
            found[..places.len()].iter().for_each(|text| picked.push(text));
        }
        picked
    }

    /// Whether a column from outside has that many strings, all within its bytes.
    pub fn is_sound(&self, strings: usize) -> bool {
        self.offsets.len() == strings + 1
            && crate::block::are_offsets(&self.offsets, self.bytes.len())
    }

    /// The number of strings.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there are no strings.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The strings, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.offsets.windows(2).map(|bounds| &self.bytes[bounds[0]..bounds[1]])
    }

    /// The number of leading strings that satisfy `is_before`, in a column sorted that way.
    pub fn partition_point(&self, is_before: impl Fn(&[u8]) -> bool) -> usize {
        self.bisect(0, self.len(), is_before)
    }

    /// The same, looking in ever larger steps from a guess, so that a good one touches little memory.
    pub fn partition_point_near(&self, guess: usize, is_before: impl Fn(&[u8]) -> bool) -> usize {
        let (mut low, mut high, mut step) = (guess.min(self.len()), guess.min(self.len()), 1);
        while high < self.len() && is_before(self.get(high)) {
            (low, high, step) = (high + 1, (high + step).min(self.len()), 4 * step);
        }
        while low > 0 && !is_before(self.get(low - 1)) {
            (high, low, step) = (low - 1, low.saturating_sub(step), 4 * step);
        }
        self.bisect(low, high, is_before)
    }

    fn bisect(&self, mut low: usize, mut high: usize, is_before: impl Fn(&[u8]) -> bool) -> usize {
        while low < high {
            let middle = low.midpoint(high);
            if is_before(self.get(middle)) { low = middle + 1 } else { high = middle }
        }
        low
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for Texts {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut column = Self::default();
        texts.into_iter().for_each(|text| column.push(text.as_ref()));
        column
    }
}
