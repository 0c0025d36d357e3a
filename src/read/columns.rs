//! Which column of a file is what: by the options, else by the header's names, else by position.

use itemcf_formats::table::{Head, Table, Wanted, find_column, list_columns};
use itemcf_formats::{Error, Result, Source, quoted};
use itemcf_stages::IdOrder;

use super::ColumnRole::{self, Event, Item, Rating, Timestamp, User};
use super::number::Numbers;
use super::{Layout, ReadOptions, TimeNeed, names, time};
use crate::Duplicates;

/// A column that is read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Column {
    /// Its place among the columns that a batch has.
    pub in_batch: usize,
    /// Its place in the file, from 0.
    pub in_file: usize,
}

/// How one file's rows become ratings.
#[derive(Debug)]
pub(super) struct Columns {
    /// The file's columns that batches have, in order.
    pub selected: Vec<Wanted>,
    pub user: Column,
    pub item: Column,
    pub rating: Option<(Column, Numbers)>,
    /// Whether the ratings count. If not, they only tell a comment from a row.
    pub reads_ratings: bool,
    pub event: Option<Column>,
    /// The column of times, if they can matter, and one with the time of day if that is apart.
    pub time: Option<(Column, Option<Column>)>,
    /// The format of any times in each column of a batch.
    pub time_formats: Vec<Option<String>>,
    /// The column that each condition tests.
    pub tested: Vec<(Column, Numbers)>,
    /// How the sample spells users and items, to match them with the ids to ignore.
    pub spelling: [IdOrder; 2],
    pub duplicates: Duplicates,
    pub names: Option<Vec<String>>,
    pub layout: Layout,
}

impl Columns {
    /// `earlier` is the file before, whose header also serves a piece that was split off below it.
    pub fn choose(
        source: &Source,
        table: &Table,
        options: &ReadOptions,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let head = table.head();
        let inherited = earlier
            .and_then(|earlier| earlier.names.as_deref())
            .filter(|names| names.len() == head.width);
        let file = File { source, head, names: head.names.as_deref().or(inherited), options };
        let roles = file.roles()?;
        let place = |role| roles.iter().position(|&r| r == role);

        let mut selected = Vec::new();
        let mut select = |in_file| {
            let is_text = file.is_tested(in_file)
                || matches!(roles[in_file], User | Item | Event)
                || file.time_format(in_file).is_some() && roles[in_file] != Rating;
            selected.push(Wanted { column: in_file, as_numbers: !is_text });
            Column { in_batch: selected.len() - 1, in_file }
        };
        let numbers =
            |column| Numbers::detect(file.values(column), table.delimiter(), options.decimal_mark);
        let [user, item] =
            [User, Item].map(|role| place(role).map(&mut select).ok_or_else(|| file.missing(role)));
        let (user, item) = (user?, item?);
        let rating = place(Rating).map(|column| (select(column), numbers(column)));
        let event = place(Event).map(&mut select);
        if options.event_weights.is_some() && event.is_none() {
            return Err(file.missing(Event));
        }

        if let Some(earlier) = earlier
            .filter(|earlier| earlier.rating.is_some() != rating.is_some() && !options.boolean)
        {
            let error = file.error(format!(
                "only one of this file and {} has a column of ratings",
                earlier.layout.file
            ));
            return Err(error.hint("pass --boolean to count every row as 1"));
        }
        let is_quantity =
            place(Rating).and_then(|column| file.name(column)).is_some_and(names::is_quantity);
        let is_summed = !options.boolean && (is_quantity || event.is_some());
        let duplicates = options.duplicates.unwrap_or(if is_summed {
            Duplicates::Sum
        } else {
            Duplicates::Last
        });
        let reads_ratings = rating.is_some() && !options.boolean;
        let ages_matter = options.half_life.is_some() || options.times == TimeNeed::Wanted;
        let times_matter =
            ages_matter || (duplicates == Duplicates::Last && (reads_ratings || event.is_some()));
        // Under --boolean, the third of three unnamed columns may be the time.
        let unread_time = place(Rating).filter(|&column| {
            !reads_ratings && file.names.is_none() && file.all(column, time::is_likely_time)
        });
        let time = match place(Timestamp).or(unread_time) {
            _ if !times_matter => None,
            Some(column) => Some((select(column), None)),
            None => file.find_times()?.map(|(date, clock)| (select(date), clock.map(&mut select))),
        };
        let tested =
            options.conditions.iter().map(|condition| file.find(&condition.column, "--where"));
        let tested =
            tested.map(|column| column.map(|c| (select(c), numbers(c)))).collect::<Result<_>>()?;

        let used = [
            (User, Some(user)),
            (Item, Some(item)),
            (Rating, rating.map(|(column, _)| column).filter(|_| reads_ratings)),
            (Event, event),
            (Timestamp, time.map(|(column, _)| column)),
        ];
        let described = used
            .into_iter()
            .filter_map(|(role, column)| Some((role.to_string(), file.describe(column?.in_file))));
        let layout = Layout {
            file: source.to_string(),
            format: table.format().into(),
            columns: described.collect(),
        };
        let spelling =
            [user, item].map(|column| IdOrder::of(file.values(column.in_file).map(str::as_bytes)));
        let names = file.names.map(<[_]>::to_vec);
        Ok(Self {
            time_formats: selected.iter().map(|wanted| file.time_format(wanted.column)).collect(),
            selected,
            user,
            item,
            rating,
            reads_ratings,
            event,
            time,
            tested,
            spelling,
            duplicates,
            names,
            layout,
        })
    }

    /// A column as messages name it.
    pub fn describe(&self, column: Column) -> String {
        describe(self.names.as_deref(), column.in_file)
    }
}

fn describe(names: Option<&[String]>, column: usize) -> String {
    match names.map(|names| &names[column]) {
        Some(name) => format!("column {} ({})", column + 1, quoted(name)),
        None => format!("column {}", column + 1),
    }
}

fn flag(role: ColumnRole) -> String {
    if role == Timestamp { "--time-column".into() } else { format!("--{role}-column") }
}

struct File<'f> {
    source: &'f Source,
    head: &'f Head,
    names: Option<&'f [String]>,
    options: &'f ReadOptions,
}

impl File<'_> {
    /// The role of every column. Times that only a header names are left to `find_times`.
    fn roles(&self) -> Result<Vec<ColumnRole>> {
        let (options, width) = (self.options, self.head.width);
        if width < 2 {
            let row =
                self.head.sample.first().map_or(String::new(), |row| {
                    format!(", such as {}", quoted(row.fields.concat()))
                });
            let error = self
                .error(format!("a row needs a user and an item, but these have one field{row}"));
            return Err(error.hint("pass --delimiter if the fields are parted in an unusual way"));
        }
        let mut roles = options.columns.clone().unwrap_or_default();
        if roles.iter().skip(width).any(|&role| role != ColumnRole::Skip) {
            return Err(self.error(format!(
                "--columns names {} columns, but the rows have {width}",
                roles.len()
            )));
        }
        roles.resize(width, ColumnRole::Skip);
        let given = [
            (User, &options.user_column),
            (Item, &options.item_column),
            (Rating, &options.rating_column),
            (Timestamp, &options.time_column),
            (Event, &options.event_column),
        ];
        for (role, name) in given.iter().filter_map(|&(role, name)| Some((role, name.as_ref()?))) {
            let column = self.find(name, &flag(role))?;
            if roles[column] != ColumnRole::Skip {
                return Err(self.error(format!(
                    "{} cannot be both the {} and the {role}",
                    self.describe(column),
                    roles[column]
                )));
            }
            roles[column] = role;
        }
        match self.names {
            _ if options.columns.is_some() => {}
            Some(_) => self.assign_by_name(&mut roles)?,
            None => self.assign_by_position(&mut roles)?,
        }
        Ok(roles)
    }

    fn assign_by_name(&self, roles: &mut [ColumnRole]) -> Result<()> {
        let has_events = self.options.event_weights.is_some();
        for role in [User, Item, if has_events { Event } else { Rating }] {
            if roles.contains(&role) {
                continue;
            }
            let free = |&column: &usize| roles[column] == ColumnRole::Skip;
            match self.best_named(role, (0..roles.len()).filter(free))[..] {
                [column] => roles[column] = role,
                [] if role != Rating => return Err(self.missing(role)),
                _ if role == Rating && self.options.boolean => {}
                [] => self.refuse_unknown_ratings((0..roles.len()).filter(free))?,
                ref several => return Err(self.ambiguous(role, several)),
            }
        }
        Ok(())
    }

    fn is_tested(&self, column: usize) -> bool {
        self.options
            .conditions
            .iter()
            .any(|c| self.find(&c.column, "").is_ok_and(|found| found == column))
    }

    /// The user's, or that of dates such as 20240314, which would pass for Unix seconds.
    fn time_format(&self, column: usize) -> Option<String> {
        let compact = || self.all(column, time::is_compact_date).then(|| time::COMPACT_DATE.into());
        self.options.time_format.clone().or_else(compact)
    }

    /// Leaving out a column of ratings for its name alone would give a wrong result in silence.
    fn refuse_unknown_ratings(&self, mut free: impl Iterator<Item = usize>) -> Result<()> {
        let suspect = free.find(|&column| {
            self.name(column)
                .is_some_and(|name| names::meaning(name).is_none() && names::could_be_rating(name))
                && self.all(column, |value| {
                    value
                        .replace(',', ".")
                        .parse::<f64>()
                        .is_ok_and(|n| n.abs() < time::EARLIEST_LIKELY)
                })
                && !self.is_tested(column)
        });
        suspect.map_or(Ok(()), |column| {
            let error = self.error(format!(
                "{} holds numbers, but its name does not say whether they are ratings",
                self.describe(column)
            ));
            Err(error.hint(format!(
                "pass --rating-column {} if they are, or --boolean if not",
                column + 1
            )))
        })
    }

    /// The usual order, for the roles and columns that the options leave open.
    fn assign_by_position(&self, roles: &mut [ColumnRole]) -> Result<()> {
        if let Some((name, _)) = self.source.partition().iter().find(|(name, _)| {
            names::meaning(name).is_some_and(|m| matches!(m.role, User | Item | Rating))
        }) {
            let error = self.error(format!(
                "a folder's name gives the column {}, but the file has no header for the others",
                quoted(name)
            ));
            return Err(error.hint("export it with a header, or as Parquet"));
        }
        let is_default = roles.iter().all(|&role| role == ColumnRole::Skip);
        let third = if self.options.event_weights.is_some() { Event } else { Rating };
        for (column, role) in
            [User, Item, third, Timestamp].into_iter().enumerate().take(roles.len())
        {
            let is_moved_id = matches!(role, User | Item) && !roles.contains(&role);
            let free = if is_moved_id {
                roles.iter().position(|&r| r == ColumnRole::Skip)
            } else {
                Some(column)
            };
            if let Some(column) =
                free.filter(|&column| roles[column] == ColumnRole::Skip && !roles.contains(&role))
            {
                roles[column] = role;
            }
        }
        if is_default { self.check_usual_order() } else { Ok(()) }
    }

    /// Refuses a file with no header whose columns do not look like user, item, rating, timestamp.
    fn check_usual_order(&self) -> Result<()> {
        let (width, first_line) =
            (self.head.width, self.head.sample.first().map_or(1, |row| row.line));
        let is_rated = width > 2 && !self.options.boolean && self.options.event_weights.is_none();
        let is_star =
            |value: &str| value.replace(',', ".").parse::<f64>().is_ok_and(|n| n.abs() <= 10.0);
        let (message, hint) = if width > 2 && self.counts_rows(0) && !self.all(2, is_star) {
            (
                "column 1 numbers the rows, so it is not the user".into(),
                "say what the columns are, as in --columns skip,user,item,rating",
            )
        } else if is_rated && self.all(2, time::is_likely_time) {
            (
                "column 3 should be a rating, but looks like a timestamp".into(),
                "pass --boolean or --columns user,item,timestamp; if these are ratings, --columns user,item,rating",
            )
        } else if is_rated
            && width == 4
            && self.all(3, |v| ["0", "5", "00", "50", "25", "75"].contains(&v))
            && self.all(2, |v| v.len() == 1)
            && !self.all(3, |v| v == "0")
        {
            (
                "column 4 should be a timestamp, but looks like the fraction of a rating with a decimal comma".into(),
                "export with a decimal point or with semicolons, or pass --columns user,item,rating,skip",
            )
        } else if width > 4 {
            (
                format!("the rows have {width} fields and no header"),
                "say what the columns are, as in --columns user,item,rating,timestamp,skip",
            )
        } else {
            return Ok(());
        };
        Err(self.error(message).at("line", first_line).hint(hint))
    }

    fn counts_rows(&self, column: usize) -> bool {
        let numbers: Option<Vec<u64>> =
            self.values(column).map(|value| value.parse().ok()).collect();
        numbers.is_some_and(|n| {
            n.len() >= 5 && n[0] <= 1 && n.windows(2).all(|pair| pair[0] + 1 == pair[1])
        })
    }

    /// The column that the header names as the time, and one with the time of day if that is apart.
    fn find_times(&self) -> Result<Option<(usize, Option<usize>)>> {
        if self.options.columns.is_some() {
            return Ok(None);
        }
        let (clocks, dates): (Vec<_>, Vec<_>) =
            (0..self.head.width).partition(|&column| self.all(column, time::is_time_of_day));
        let mut best = self.best_named(Timestamp, dates.into_iter());
        if best.len() > 1 && best.iter().any(|&column| self.all(column, time::is_likely_time)) {
            best.retain(|&column| self.all(column, time::is_likely_time));
        }
        match best[..] {
            [] => Ok(None),
            [date] => {
                let is_date_alone =
                    self.all(date, |value| !value.contains(':') && value.parse::<f64>().is_err());
                Ok(Some((
                    date,
                    self.best_named(Timestamp, clocks.into_iter()).pop().filter(|_| is_date_alone),
                )))
            }
            _ => Err(self.ambiguous(Timestamp, &best)),
        }
    }

    /// Of `columns`, those whose names have this role at the best rank.
    fn best_named(&self, role: ColumnRole, columns: impl Iterator<Item = usize>) -> Vec<usize> {
        let rank = |column| {
            names::meaning(self.name(column)?).filter(|m| m.role == role).map(|m| (m.rank, column))
        };
        let ranked: Vec<_> = columns.filter_map(rank).collect();
        let best = ranked.iter().map(|&(rank, _)| rank).min();
        ranked
            .into_iter()
            .filter(|&(rank, _)| Some(rank) == best)
            .map(|(_, column)| column)
            .collect()
    }

    /// The column that an option gives by name, or by number from 1.
    fn find(&self, given: &str, flag: &str) -> Result<usize> {
        find_column(self.source, self.names, self.head.width, given, flag)
    }

    fn missing(&self, role: ColumnRole) -> Error {
        let others =
            if role == User { ", and likewise --item-column and --rating-column" } else { "" };
        let hint = format!(
            "pass {} with a name or a number{others}; if the first row is data, pass --no-header",
            flag(role)
        );
        self.error(format!(
            "no column is named as the {role}; {}",
            list_columns(self.names, self.head.width)
        ))
        .hint(hint)
    }

    fn ambiguous(&self, role: ColumnRole, columns: &[usize]) -> Error {
        let columns: Vec<_> = columns.iter().map(|&column| self.describe(column)).collect();
        self.error(format!("the {role} could be {}", columns.join(" or ")))
            .hint(format!("choose with {}", flag(role)))
    }

    fn error(&self, message: String) -> Error {
        Error::data(self.source, message)
    }

    fn name(&self, column: usize) -> Option<&str> {
        self.names.map(|names| names[column].as_str())
    }

    fn describe(&self, column: usize) -> String {
        describe(self.names, column)
    }

    /// The sample's values in a column, but for empty ones.
    fn values(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.head
            .sample
            .iter()
            .map(move |row| row.fields[column].as_str())
            .filter(|value| !value.is_empty())
    }

    /// Whether the sample has values in a column, and all pass a test.
    fn all(&self, column: usize, test: impl Fn(&str) -> bool) -> bool {
        self.values(column).next().is_some() && self.values(column).all(test)
    }
}
