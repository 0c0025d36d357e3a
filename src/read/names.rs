//! The usual names of columns. They are compared without case, spaces or punctuation.

use itemcf_formats::table::plain_name as plain;

use super::ColumnRole;

/// What a name says of its column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Meaning {
    pub role: ColumnRole,
    /// Of several columns with one role, the one of lowest rank is taken.
    pub rank: u8,
}

const USERS: &[&str] = &[
    "user",
    "customer",
    "cust",
    "client",
    "visitor",
    "member",
    "reviewer",
    "buyer",
    "shopper",
    "person",
    "profile",
    "player",
    "listener",
    "viewer",
    "reader",
    "subscriber",
    "student",
    "rater",
];
const ITEMS: &[&str] = &[
    "item", "product", "prod", "sku", "stock", "article", "movie", "film", "book", "isbn", "asin",
    "track", "song", "video", "game", "anime", "business", "recipe", "course", "goods",
];
/// Things that are the user or the item only if nothing above is.
const OTHER_USERS: &[&str] = &["uid", "account", "session", "email", "login"];
const OTHER_ITEMS: &[&str] =
    &["iid", "content", "title", "artist", "album", "venue", "ean", "upc", "gtin", "variant"];
/// What may follow a thing to name its id.
const ID_ENDINGS: &[&str] =
    &["id", "ids", "no", "nr", "num", "number", "code", "key", "uuid", "idx", "sku"];
const RATINGS: &[&str] = &[
    "rating",
    "ratings",
    "stars",
    "starrating",
    "userrating",
    "bookrating",
    "score",
    "reviewscore",
    "preference",
    "pref",
    "overall",
];
const QUANTITIES: &[&str] = &[
    "quantity",
    "qty",
    "count",
    "cnt",
    "units",
    "plays",
    "playcount",
    "listens",
    "listencount",
    "views",
    "viewcount",
    "clicks",
    "clickcount",
    "purchases",
    "purchasecount",
];
const OTHER_RATINGS: &[&str] = &["value", "weight", "vote", "grade", "strength", "label", "rate"];
const TIMES: &[&str] = &["timestamp", "ts", "datetime", "unixtime", "unixreviewtime", "eventtime"];
const TIME_ENDINGS: &[&str] =
    &["timestamp", "date", "time", "createdat", "ratedat", "updatedat", "orderedat"];
const EVENTS: &[&str] =
    &["event", "eventtype", "eventname", "action", "behavior", "behaviortype", "interaction"];
/// Columns of numbers that nobody means as ratings.
const NO_RATING_PARTS: &[&str] = &[
    "price", "amount", "total", "cost", "revenue", "year", "index", "unnamed", "invoice", "order",
    "zip",
];

pub(super) fn meaning(name: &str) -> Option<Meaning> {
    // Hive and SQL clients put the table's name first.
    let name = plain(
        name.rsplit_once('.')
            .filter(|(_, column)| meaning(column).is_some())
            .map_or(name, |(_, c)| c),
    );
    let name = name.strip_prefix("line").filter(|rest| rest.starts_with("item")).unwrap_or(&name);
    let id_rank = |things: &[&str], others: &[&str]| {
        let with = |things: &[&str], endings: &[&str]| {
            things
                .iter()
                .any(|thing| name.strip_prefix(thing).is_some_and(|rest| endings.contains(&rest)))
        };
        let ranked = [
            with(things, ID_ENDINGS)
                || (["sku", "isbn", "asin"].contains(&name) && things.contains(&name)),
            with(things, &["", "s"]),
            with(others, ID_ENDINGS)
                || with(others, &[""])
                || with(things, &["name", "title", "email"]),
        ];
        ranked.iter().position(|&is| is)
    };
    let rank_in = |lists: &[&[&str]]| lists.iter().position(|list| list.contains(&name));
    let is_one_rating = name.contains("rating")
        && !["average", "avg", "mean", "ratings", "count", "operating"]
            .iter()
            .any(|part| name.contains(part));
    let ranked =
        [RATINGS.contains(&name), is_one_rating, is_amount(name), OTHER_RATINGS.contains(&name)];
    let rating_rank = ranked.iter().position(|&is| is);
    let ranks = [
        (ColumnRole::User, id_rank(USERS, OTHER_USERS)),
        (ColumnRole::Item, id_rank(ITEMS, OTHER_ITEMS)),
        (
            ColumnRole::Rating,
            rating_rank.filter(|_| {
                !TIME_ENDINGS.iter().any(|end| name.ends_with(end)) && !name.ends_with("id")
            }),
        ),
        (ColumnRole::Event, rank_in(&[EVENTS, &["type"]])),
        (
            ColumnRole::Timestamp,
            rank_in(&[TIMES, &["date", "time"]]).or(TIME_ENDINGS
                .iter()
                .any(|end| name.ends_with(end) || name.starts_with("date"))
                .then_some(2)),
        ),
    ];
    ranks.into_iter().find_map(|(role, rank)| Some(Meaning { role, rank: rank? as u8 }))
}

fn is_amount(name: &str) -> bool {
    QUANTITIES.contains(&name) || ["quantity", "qty"].iter().any(|word| name.contains(word))
}

/// Whether a rating column counts things, so that repeats add up.
pub(super) fn is_quantity(name: &str) -> bool {
    let name = plain(name);
    is_amount(&name)
        || (name.ends_with("count") && !name.ends_with("discount") && !name.ends_with("account"))
}

/// Whether a column of numbers with this unknown name might be meant as the ratings.
pub(super) fn could_be_rating(name: &str) -> bool {
    let name = plain(name);
    !name.is_empty()
        && !ID_ENDINGS.iter().any(|ending| name.ends_with(ending))
        && !NO_RATING_PARTS.iter().any(|part| name.contains(part))
}
