//! Rows as they leave a reader: a few thousand at a time, column by column.

/// Where a cell's bytes start and end.
pub type Span = [u32; 2];

/// One column of a batch. Cells are unquoted and trimmed, and need not be UTF-8.
#[derive(Clone, Copy, Debug)]
pub struct Cells<'a> {
    /// The bytes that the spans point into.
    pub bytes: &'a [u8],
    /// A span for each row.
    pub spans: &'a [Span],
}

impl<'a> Cells<'a> {
    /// The cell of one row.
    #[inline]
    pub fn get(&self, row: usize) -> &'a [u8] {
        let [start, end] = self.spans[row];
        &self.bytes[start as usize..end as usize]
    }

    /// The cells, in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &'a [u8]> + use<'a> {
        let bytes = self.bytes;
        self.spans.iter().map(move |&[start, end]| &bytes[start as usize..end as usize])
    }
}

/// A line that is not a row of the table, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The line, counted from 0 at the start of the split.
    pub line: u64,
    /// What is wrong.
    pub message: String,
}

/// What a reader fills and reuses.
#[derive(Default)]
pub(super) struct Buffers {
    pub columns: Vec<Vec<Span>>,
    pub lines: Vec<u64>,
    pub commented: Vec<usize>,
    pub faults: Vec<Fault>,
    /// The line that comes next, counted from 0 at the start of the split.
    pub next_line: u64,
}

impl Buffers {
    pub fn new(columns: usize) -> Self {
        Self { columns: vec![Vec::new(); columns], ..Self::default() }
    }

    /// The rows so far, whose spans point into `bytes`.
    pub fn batch<'a>(&'a self, bytes: &'a [u8], expected_rows: usize) -> Batch<'a> {
        let columns = self.columns.iter().map(|spans| (Cells { bytes, spans }, None)).collect();
        Batch {
            columns,
            lines: &self.lines,
            commented: &self.commented,
            faults: &self.faults,
            expected_rows,
        }
    }

    pub fn clear(&mut self) {
        self.columns.iter_mut().for_each(Vec::clear);
        self.lines.clear();
        self.commented.clear();
        self.faults.clear();
    }
}

/// Some consecutive rows of a split.
pub struct Batch<'a> {
    pub(super) columns: Vec<(Cells<'a>, Option<&'a [f64]>)>,
    pub(super) lines: &'a [u64],
    pub(super) commented: &'a [usize],
    pub(super) faults: &'a [Fault],
    pub(super) expected_rows: usize,
}

impl<'a> Batch<'a> {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Whether there are no rows. There may still be faults.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One of the chosen columns, by its place in the choice.
    pub fn column(&self, index: usize) -> Cells<'a> {
        self.columns[index].0
    }

    /// The same column as finite numbers, if it was wanted so and is stored so. Its cells are then
    /// empty. Times are seconds since 1970.
    pub fn numbers(&self, index: usize) -> Option<&'a [f64]> {
        self.columns[index].1
    }

    /// The line on which a row starts, counted from 0 at the start of the split.
    pub fn line(&self, row: usize) -> u64 {
        self.lines[row]
    }

    /// The rows that start with `#`, under [`Comments::Unsure`](super::Comments::Unsure).
    pub fn commented(&self) -> &'a [usize] {
        self.commented
    }

    /// The lines among these rows that are not rows.
    pub fn faults(&self) -> &'a [Fault] {
        self.faults
    }

    /// A guess at the rows in the whole split, a little on the high side.
    pub fn expected_rows(&self) -> usize {
        self.expected_rows
    }
}
