//! The report: one page that needs nothing from the network, runs no script and names no user.

mod charts;
mod plot;
mod text;

use charts::Series;
use text::{Escaped, count, some};

use super::{Estimate, Evaluation, Sample};
use crate::{Result, ScoredItem};

/// What every report starts with, by which a later run knows that it may replace one.
pub const PAGE_START: &str = "<!doctype html>\n<!-- itemcf report -->\n";

const HEAD: &str = r#"<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>itemcf: accuracy report</title>
"#;

const COLUMNS: [(&str, &str); 8] = [
    ("nDCG", "Liked items count for more near the top. The best possible list has 1."),
    ("Recall", "The share of a user's liked items that are listed."),
    ("Precision", "The share of a list's places that hold a liked item."),
    ("MAP", "The precision down to each liked item, with 0 for those not listed."),
    ("MRR", "One over the rank of the first liked item."),
    ("Hit rate", "The share of users whose list has any liked item."),
    ("Coverage", "The share of the training items that are in anyone's list."),
    ("Bias", "The share of users who have a listed item. Lower is less obvious."),
];

impl Evaluation {
    /// The evaluation as a page with charts.
    pub fn to_html(&self) -> Result<String> {
        let series = Series::all(&self.results, &self.popularity);
        let sections = [
            self.opening(),
            format!(
                "<h2>Against popularity</h2>\n<p class=\"note\">Whiskers are 95% intervals. The dotted line is what the most popular items score.</p>\n<div class=\"pair\">{}{}</div>\n{}",
                charts::comparison(&series, COLUMNS[0], |metrics| metrics.ndcg),
                charts::comparison(&series, COLUMNS[1], |metrics| metrics.recall),
                charts::by_history(&series),
            ),
            table(&series),
            format!(
                "<h2>The training data</h2>\n<div class=\"pair\">{}{}</div>\n",
                charts::long_tail(&self.portrait),
                charts::history_lengths(&self.portrait),
            ),
            self.sample_lists(),
        ];
        Ok(format!(
            "{PAGE_START}{HEAD}<style>\n{}</style>\n<main>\n{}<footer>Made by itemcf {}. This page names no user.</footer>\n</main>\n</html>\n",
            include_str!("style.css"),
            sections.concat(),
            env!("CARGO_PKG_VERSION"),
        ))
    }

    fn opening(&self) -> String {
        let test = &self.test;
        let tiles = [
            (test.training_ratings, "training ratings"),
            (test.training_users, "users"),
            (test.training_items, "items"),
            (test.tested_users, "users tested"),
        ]
        .map(|(number, what)| format!(r#"<p class="card"><b>{}</b> {what}</p>"#, count(number)));
        let mut held_out = format!(
            "Lists of {}, tested on {}, with {} to find.",
            self.n,
            test.held_out(),
            some(test.liked_ratings, "liked item")
        );
        if test.unseen_users > 0 {
            held_out +=
                &format!(" Left out: {} unseen in training.", some(test.unseen_users, "user"));
        }
        if test.repeated_pairs > 0 {
            let pairs = some(test.repeated_pairs, "pair");
            held_out += &format!(" Left out: {pairs} that training has too.");
        }
        let unlisted = self.results.iter().filter(|row| row.users_without_list > 0).map(|row| {
            let users = some(row.users_without_list, "tested user");
            format!("{} has no list for {users}, which counts as 0.", row.name)
        });
        let findings = self.findings.iter().cloned().chain(unlisted);
        let findings = findings.map(|text| format!("<li>{}</li>", Escaped(&text)));
        format!(
            "<h1>Accuracy report</h1>\n{}<p class=\"note\">{held_out}</p>\n<ul class=\"findings\">{}</ul>\n<div class=\"tiles\">{}</div>\n",
            self.verdict(),
            String::from_iter(findings),
            tiles.concat(),
        )
    }

    fn verdict(&self) -> String {
        let in_order = self.results.iter().rev();
        let best = in_order.max_by(|a, b| a.metrics.ndcg.mean.total_cmp(&b.metrics.ndcg.mean));
        let Some(best) = best else { return String::new() };
        let (own, popular) = (best.metrics.ndcg.mean, self.popularity.metrics.ndcg.mean);
        let name = Escaped(&best.name);
        let how = if best.gain.low > 0.0 { "beats" } else { "is no better than" };
        let rank = if self.results.len() > 1 { " scores highest, and" } else { "" };
        format!(
            "<p class=\"verdict\"><b>{name}</b>{rank} {how} listing the most popular items: its nDCG is <b>{own:.4}</b> against {popular:.4}.</p>\n"
        )
    }

    fn sample_lists(&self) -> String {
        let Some(first) = self.samples.first() else { return String::new() };
        format!(
            "<h2>Sample lists</h2>\n<p class=\"note\">From {}, for users drawn evenly whatever their lists are like. A tick marks an item that the user went on to like. Beside each item are those of the history that gave most of its score.</p>\n<div class=\"pair\">{}</div>\n",
            Escaped(&first.measure),
            String::from_iter(self.samples.iter().map(sample)),
        )
    }
}

fn table(series: &[Series]) -> String {
    let cell = |Estimate { mean, low, high }| {
        format!("<td>{mean:.4}<small>±{:.4}</small></td>", (high - mean).max(mean - low))
    };
    let row = |(place, one): (usize, &Series)| {
        let (all, Estimate { mean, low, high }) = (one.outcome.metrics, one.outcome.gain);
        let gain = if place + 1 == series.len() {
            String::new()
        } else {
            format!("{mean:+.4}<small>{low:+.4} to {high:+.4}</small>")
        };
        format!(
            "<tr><th scope=\"row\">{}</th>{}<td>{:.4}</td><td>{:.4}</td><td>{gain}</td></tr>\n",
            one.label(),
            [all.ndcg, all.recall, all.precision, all.map, all.mrr, all.hit_rate]
                .map(cell)
                .concat(),
            all.coverage,
            all.popularity_bias,
        )
    };
    let columns = COLUMNS.iter().chain(&[("Gain", "nDCG less popularity's, user by user.")]);
    let term =
        |(name, meaning): &(&str, &str)| format!("<div><dt>{name}</dt> <dd>{meaning}</dd></div>");
    format!(
        "<h2>All the figures</h2>\n<div class=\"card wide\" tabindex=\"0\"><table>\n<tr><td></td>{}</tr>\n{}</table></div>\n<dl>{}</dl>\n",
        String::from_iter(
            columns.clone().map(|(name, _)| format!("<th scope=\"col\">{name}</th>"))
        ),
        String::from_iter(series.iter().enumerate().map(row)),
        String::from_iter(columns.map(term)),
    )
}

fn id(item: &str) -> String {
    format!("<code><bdi>{}</bdi></code>", Escaped(item))
}

fn sample(sample: &Sample) -> String {
    let entry = |(entry, is_liked): &(ScoredItem, bool)| {
        let reasons = entry.because.iter().map(|reason| {
            format!("<span>{}&nbsp;{:.0}%</span> ", id(&reason.item), 100.0 * reason.share)
        });
        let reasons =
            if entry.because.is_empty() { "popular".into() } else { String::from_iter(reasons) };
        let (class, tick) = if *is_liked { (" class=\"hit\"", "&nbsp;✓") } else { ("", "") };
        format!("<li{class}><b>{}{tick}</b><small>{reasons}</small></li>", id(&entry.item))
    };
    let mut history = String::from_iter(sample.history.iter().map(|item| id(item) + " "));
    if let more @ 1.. = sample.history_length - sample.history.len() {
        history += &format!("and {} more", count(more as u64));
    }
    let list = match &sample.list[..] {
        [] => "<p>This user got no list.</p>".into(),
        list => format!("<ol>{}</ol>", String::from_iter(list.iter().map(entry))),
    };
    format!(
        "<section class=\"card sample\"><h3>A user with {}<small>{} of {} found</small></h3><p class=\"history\">{history}</p>{list}</section>\n",
        some(sample.history_length as u64, "item"),
        sample.list.iter().filter(|(_, is_liked)| *is_liked).count(),
        some(sample.liked as u64, "liked item"),
    )
}
