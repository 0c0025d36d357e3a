//! The four charts.

use super::plot::{Axis, Plot};
use super::text::{Escaped, count, short, some};
use crate::evaluate::{Estimate, HistoryGroup, Metrics, Outcome, Portrait};

/// The colours that the style sheet has.
const COLOURS: usize = 8;
/// The mean of fewer users says little, and would set the scale for all the others.
const FEWEST_USERS: u64 = 10;

/// An outcome and the class that colours it.
pub(super) struct Series<'o> {
    pub outcome: &'o Outcome,
    class: String,
}

impl<'o> Series<'o> {
    pub fn all(results: &'o [Outcome], popularity: &'o Outcome) -> Vec<Self> {
        let coloured = |(place, outcome)| Self { outcome, class: format!("s{}", place % COLOURS) };
        let baseline = Self { outcome: popularity, class: "base".into() };
        results.iter().enumerate().map(coloured).chain([baseline]).collect()
    }

    pub fn label(&self) -> String {
        let Self { outcome, class } = self;
        format!(r#"<span class="key"><i class="{class}"></i>{}</span>"#, Escaped(&outcome.name))
    }
}

fn figure(title: &str, body: &str, note: &str) -> String {
    format!(
        r#"<figure class="card"><figcaption><h3>{title}</h3><p class="note">{note}</p></figcaption>{body}</figure>"#
    ) + "\n"
}

/// The lengths from `shortest` to just under twice that.
fn lengths(shortest: u64) -> String {
    match shortest {
        1 => "1 item".into(),
        _ => format!("{} to {} items", count(shortest), count(2 * shortest - 1)),
    }
}

fn length_label(shortest: u64) -> String {
    if shortest < 1024 { shortest.to_string() } else { short((shortest / 1024 * 1000) as f64) }
}

pub(super) fn long_tail(portrait: &Portrait) -> String {
    let points: Vec<_> =
        portrait.long_tail.iter().map(|&(rank, users)| (rank as f64, f64::from(users))).collect();
    let (items, most) = points.iter().fold((1f64, 1f64), |(a, b), &(x, y)| (a.max(x), b.max(y)));
    let mut plot = Plot::new(Axis::logarithmic(items), Axis::logarithmic(most));
    plot.line("s0", &points, true);
    let note = format!(
        "The most popular tenth of the items has {:.0}% of the ratings. Both scales are logarithmic.",
        100.0 * portrait.top_tenth_share
    );
    figure("The long tail", &plot.finish("Item's rank in popularity", "Users"), &note)
}

pub(super) fn history_lengths(portrait: &Portrait) -> String {
    let groups = &portrait.history_lengths;
    let labels = (0..groups.len()).map(|bits| length_label(1 << bits)).collect();
    // With fewer than 4, the ticks would fall between whole users.
    let most = groups.iter().copied().fold(4, u64::max);
    let mut plot = Plot::new(Axis::slots(labels), Axis::linear(most as f64));
    let (all, mut shorter, mut middle) = (groups.iter().sum::<u64>(), 0, 1);
    for (bits, &users) in groups.iter().enumerate() {
        plot.bar(bits, users as f64, &format!("{}: {}", lengths(1 << bits), some(users, "user")));
        if 2 * shorter < all {
            middle = 1 << bits;
        }
        shorter += users;
    }
    let note =
        format!("The median user has {}. Each bar reaches up to the next one.", lengths(middle));
    figure("History lengths", &plot.finish("Items in the history, from", "Users"), &note)
}

/// A bar for each series, with its interval, and the baseline's mean as a line through them all.
pub(super) fn comparison(
    series: &[Series],
    (name, note): (&str, &str),
    metric: fn(&Metrics) -> Estimate,
) -> String {
    let estimates: Vec<_> = series.iter().map(|one| metric(&one.outcome.metrics)).collect();
    let axis = Axis::linear(estimates.iter().map(|estimate| estimate.high).fold(0.0, f64::max));
    let baseline = axis.percent(estimates.last().map_or(0.0, |estimate| estimate.mean));
    let row = |(one, &Estimate { mean, low, high }): (&Series, &Estimate)| {
        let [width, from, to] = [mean, low, high].map(|value| axis.percent(value));
        format!(
            r#"<div class="bar">{}<span><b>{mean:.4}</b> <small>{low:.4} to {high:.4}</small></span><svg aria-hidden="true"><rect class="track" y="3" width="100%" height="12" rx="3"/><rect class="{}" y="3" width="{width:.2}%" height="12" rx="3"/><line class="mark" x1="{baseline:.2}%" x2="{baseline:.2}%" y2="18"/><g class="whisker"><line x1="{from:.2}%" x2="{to:.2}%" y1="9" y2="9"/><line x1="{from:.2}%" x2="{from:.2}%" y1="5" y2="13"/><line x1="{to:.2}%" x2="{to:.2}%" y1="5" y2="13"/></g></svg></div>"#,
            one.label(),
            one.class
        )
    };
    figure(name, &String::from_iter(series.iter().zip(&estimates).map(row)), note)
}

pub(super) fn by_history(series: &[Series]) -> String {
    let groups = || series.iter().flat_map(|one| &one.outcome.by_history);
    let fewest = if groups().any(|group| group.users >= FEWEST_USERS) { FEWEST_USERS } else { 0 };
    let is_shown = |group: &&HistoryGroup| group.users >= fewest;
    let shown = || groups().filter(is_shown);
    let bits = || shown().map(|group| group.shortest.ilog2());
    let (first, last) = (bits().min().unwrap_or(0), bits().max().unwrap_or(0));
    let mut plot = Plot::new(
        Axis::slots((first..=last).map(|bits| length_label(1 << bits)).collect()),
        Axis::linear(shown().map(|group| group.ndcg.high).fold(0.0, f64::max)),
    );
    for (place, Series { outcome, class }) in series.iter().enumerate() {
        // Side by side within a slot, so that no interval hides another.
        let offset = 0.35 + 0.3 * (place as f64 + 0.5) / series.len() as f64;
        let point = |group: &HistoryGroup| {
            (f64::from(group.shortest.ilog2() - first) + offset, group.ndcg.mean)
        };
        let own = || outcome.by_history.iter().filter(is_shown);
        plot.line(class, &Vec::from_iter(own().map(point)), false);
        for group in own() {
            let (Estimate { mean, low, high }, name) = (group.ndcg, Escaped(&outcome.name));
            let (users, lengths) = (some(group.users, "user"), lengths(group.shortest));
            let tip = format!("{name}: {mean:.4} for the {users} with {lengths}");
            plot.dot(class, point(group), (low, high), &tip);
        }
    }
    let mut note = "Upright lines are 95% intervals.".to_owned();
    if shown().count() < groups().count() {
        note += &format!(" Groups of fewer than {FEWEST_USERS} users are left out.");
    }
    let legend = String::from_iter(series.iter().map(Series::label));
    let plot = plot.finish("Items in the training history, from", "nDCG");
    figure("Accuracy by history length", &format!(r#"<p class="legend">{legend}</p>{plot}"#), &note)
}
