use std::path::PathBuf;

use crate::read::{
    BadRowLimit, ColumnRole, Comments, Condition, DecimalMark, Delimiter, Encoding, EventWeights,
    HalfLife, IdList, ReadOptions,
};
use crate::{Duplicates, Result};
use clap::{Args, ValueEnum};

use crate::cli::job::Job;

pub const LEAVING_OUT: &str = "Leaving rows out";

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadArgs {
    /// Count every row as rated 1, and do not read ratings
    #[arg(long)]
    boolean: bool,
    /// What the columns are, in order: user, item, rating, timestamp, event or skip
    #[arg(long, value_name = "ROLES", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["user_column", "item_column", "rating_column", "time_column"])]
    columns: Option<Vec<ColumnRole>>,
    /// The column of users: a name, or a number from 1
    #[arg(long, value_name = "COLUMN")]
    user_column: Option<String>,
    /// The column of items
    #[arg(long, value_name = "COLUMN")]
    item_column: Option<String>,
    /// The column of ratings or quantities
    #[arg(long, value_name = "COLUMN")]
    rating_column: Option<String>,
    /// The column of timestamps, which decide among repeats of a pair
    #[arg(long, value_name = "COLUMN")]
    time_column: Option<String>,
    /// How timestamps are written, such as '%d/%m/%Y %H:%M'
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
    /// What parts a number's fraction, point or comma. The other then groups thousands
    #[arg(long, value_name = "MARK")]
    decimal_mark: Option<DecimalMark>,
    #[command(flatten)]
    layout: LayoutArgs,
    /// What a repeated pair keeps [default: last; sum for quantities and events]
    #[arg(long, value_name = "RULE")]
    duplicates: Option<DuplicatesName>,
    /// The column that names each row's event
    #[arg(long, value_name = "COLUMN")]
    event_column: Option<String>,
    /// The rating that each event gives, such as view=1,buy=5
    #[arg(long, value_name = "WEIGHTS")]
    event_weights: Option<EventWeights>,
    /// Subtract this from each rating, so that those below it count against
    #[arg(long, value_name = "X", default_value = "0", allow_negative_numbers = true)]
    neutral_rating: f32,
    /// Let rows fade: one this much older than the newest counts for half, as in 12h, 30d or 2w
    #[arg(long, value_name = "TIME")]
    half_life: Option<HalfLife>,

    /// Use only rows that pass a test such as 'Quantity>0'. Can be repeated
    #[arg(long = "where", value_name = "TEST", help_heading = LEAVING_OUT)]
    conditions: Vec<Condition>,
    /// Leave out rows that have no user
    #[arg(long, help_heading = LEAVING_OUT)]
    skip_anonymous: bool,
    /// Leave out the rows of the users in this file
    #[arg(long, value_name = "FILE", help_heading = LEAVING_OUT)]
    ignore_users: Option<PathBuf>,
    /// Leave out the rows of the items in this file
    #[arg(long, value_name = "FILE", help_heading = LEAVING_OUT)]
    ignore_items: Option<PathBuf>,
    /// Skip and count bad rows, instead of stopping at the first
    #[arg(long, help_heading = LEAVING_OUT)]
    skip_bad_rows: bool,
    /// Skip bad rows, but stop if there are more than this: N or P% [default: 10%]
    #[arg(long, value_name = "LIMIT", help_heading = LEAVING_OUT)]
    max_bad_rows: Option<BadRowLimit>,
}

#[derive(Clone, Copy, ValueEnum)]
enum DuplicatesName {
    Last,
    Sum,
    Max,
}

impl ReadArgs {
    pub fn apply(self, mut job: Job) -> Result<Job> {
        let options = &mut job.reading;
        options.boolean = self.boolean;
        options.columns = self.columns;
        options.user_column = self.user_column;
        options.item_column = self.item_column;
        options.rating_column = self.rating_column;
        options.time_column = self.time_column;
        options.time_format = self.time_format;
        options.decimal_mark = self.decimal_mark;
        self.layout.apply(options);
        options.duplicates = self.duplicates.map(|rule| match rule {
            DuplicatesName::Last => Duplicates::Last,
            DuplicatesName::Sum => Duplicates::Sum,
            DuplicatesName::Max => Duplicates::Max,
        });
        options.event_column = self.event_column;
        options.event_weights = self.event_weights;
        options.neutral_rating = self.neutral_rating;
        options.half_life = self.half_life;
        options.conditions = self.conditions;
        options.skip_anonymous = self.skip_anonymous;
        options.skip_bad_rows = self.skip_bad_rows || self.max_bad_rows.is_some();
        options.max_bad_rows = self.max_bad_rows.unwrap_or_default();
        job.reading.ignore_users = job.read_side_file(self.ignore_users, IdList::read)?;
        job.reading.ignore_items = job.read_side_file(self.ignore_items, IdList::read)?;
        Ok(job)
    }
}

#[derive(Args)]
pub struct LayoutArgs {
    /// What parts the fields: a character, tab, space or ::
    #[arg(long, value_name = "TEXT")]
    delimiter: Option<Delimiter>,
    /// The text's encoding, such as latin1 [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// Skip every line that starts with #
    #[arg(long, conflicts_with = "no_comments")]
    comments: bool,
    /// Read lines that start with # as rows
    #[arg(long)]
    no_comments: bool,
    /// Take the first row as data even if it looks like a header
    #[arg(long)]
    no_header: bool,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

impl LayoutArgs {
    pub fn apply(self, options: &mut ReadOptions) {
        options.delimiter = self.delimiter;
        options.encoding = self.encoding;
        options.comments = match (self.comments, self.no_comments) {
            (true, _) => Comments::Yes,
            (_, true) => Comments::No,
            _ => Comments::Unsure,
        };
        options.no_header = self.no_header;
        options.sheet = self.sheet;
    }
}
