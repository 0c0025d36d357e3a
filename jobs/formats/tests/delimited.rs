//! The delimited reader against the csv crate, at every size of split.

use itemcf_formats::table::{Comments, Table, TableOptions, Wanted};
use itemcf_formats::{Error, ErrorKind, Listing};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Each row's line and fields; a line that is no row has no fields.
type Rows = Vec<(u64, Vec<Vec<u8>>)>;

fn read(
    text: &[u8],
    delimiter: Option<u8>,
    split_bytes: usize,
    in_order: bool,
) -> Result<Rows, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let delimiter = delimiter.map(itemcf_formats::table::Delimiter::Byte);
    let options = TableOptions {
        delimiter,
        encoding: None,
        comments: Comments::Unsure,
        no_header: delimiter.is_some(),
        sheet: None,
        is_known_name: &|name| name == "a",
    };
    let mut rows = Rows::new();
    let Some(table) = Table::open(&Listing::new(&[&file])?.sources()[0], &options)? else {
        return Ok(rows);
    };
    let width = table.head().width;
    for split in table.splits(
        &Vec::from_iter((0..width).map(|column| Wanted { column, as_numbers: false })),
        split_bytes,
        in_order,
    ) {
        let split = split?;
        let position = split.position();
        let line = |line| position.error(line, "").line().unwrap();
        split.read(|batch| {
            let fields =
                |row| (0..width).map(|column| batch.column(column).get(row).to_vec()).collect();
            rows.extend((0..batch.len()).map(|row| (line(batch.line(row)), fields(row))));
            rows.extend(batch.faults().iter().map(|fault| (line(fault.line), Vec::new())));
            Ok::<_, Error>(())
        })?;
    }
    rows.sort();
    Ok(rows)
}

/// As callers do: by ranges, and in order if a row turns out to lie across two.
fn read_ranges(text: &[u8], delimiter: Option<u8>, split_bytes: usize) -> Result<Rows, Error> {
    match read(text, delimiter, split_bytes, false) {
        Err(error) if error.kind() == ErrorKind::RowAcrossSplits => {
            read(text, delimiter, split_bytes, true)
        }
        result => result,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_the_csv_crate_writes_is_read_back(
        awkward in prop::collection::vec(prop::array::uniform3("[a-c1]([a-c,;\" \n]{0,6}[a-c\"])?"), 1..30),
        // More plain rows than the sample holds, so that quoted line breaks come as a surprise.
        plain_rows in prop::sample::select(&[0, 450][..]),
        delimiter in prop::sample::select(&b",;|"[..]),
        is_crlf: bool,
        split_bytes in 1..200usize,
    ) {
        let plain = std::iter::repeat_n(["1", "2", "3"].map(String::from), plain_rows);
        let terminator = if is_crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).terminator(terminator).from_writer(Vec::new());
        let (mut expected, mut line) = (Rows::new(), 1);
        for row in plain.chain(awkward) {
            writer.write_record(&row)?;
            let lines = 1 + row.concat().matches('\n').count() as u64;
            expected.push((line, row.map(String::into_bytes).to_vec()));
            line += lines;
        }
        let text = writer.into_inner()?;
        prop_assert_eq!(&read_ranges(&text, Some(delimiter), split_bytes + plain_rows / 10)?, &expected);
        prop_assert_eq!(&read(&text, Some(delimiter), split_bytes, true)?, &expected);
    }

    #[test]
    fn any_bytes_give_the_same_rows_at_any_split_size(
        noise in "[a1,;\t\"# :\r\n\u{a0}\u{feff}]{0,120}",
        plain_rows in prop::sample::select(&[0, 0, 450][..]),
        split_bytes in 1..40usize,
    ) {
        let text = "1,2,3\n".repeat(plain_rows) + &noise;
        let whole = read(text.as_bytes(), None, 1 << 20, false).map_err(|error| error.kind());
        let split_bytes = split_bytes + plain_rows / 10;
        prop_assert_eq!(&read_ranges(text.as_bytes(), None, split_bytes).map_err(|error| error.kind()), &whole);
        prop_assert_eq!(&read(text.as_bytes(), None, split_bytes, true).map_err(|error| error.kind()), &whole);
    }
}
