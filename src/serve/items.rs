//! Finding items and their titles, for the page.

use std::borrow::Cow;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::Service;
use super::error::Refusal;
use super::reload::Snapshot;
use super::request::{Id, Length, Parameters};

#[derive(Serialize, ToSchema)]
struct Items<'s> {
    items: Vec<Item<'s>>,
}

#[derive(Serialize, ToSchema)]
struct Item<'s> {
    #[schema(value_type = String)]
    item: Cow<'s, str>,
    /// Left out unless `--item-names` has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    title: Option<&'s str>,
}

/// The model's items, with their titles
#[utoipa::path(get, path = "/v1/items", operation_id = "findItems",
    params(
        ("search" = Option<String>, Query, description = "Words that the id or the title must hold, in any case."),
        ("id" = Option<Vec<String>>, Query, description = "Only these items. Repeat it for each."),
        ("n" = Option<u32>, Query, description = "The most items; 10 by default.", minimum = 1, maximum = 10000),
    ),
    responses((status = 200, description = "An item whose id is the whole search comes first.", body = Items)),
)]
pub async fn find(State(service): State<Arc<Service>>, uri: Uri) -> Result<Response, Refusal> {
    let mut given = Parameters::of(&uri);
    let search = given.one("search")?.map(|Id(text)| text).unwrap_or_default();
    let (ids, n) = (given.all("id")?, given.one("n")?.unwrap_or_default());
    given.finish()?;
    // A search may pass over the whole catalogue.
    let work = move |current: &Snapshot| {
        Ok(Json(Items { items: matches(current, &search, ids.as_deref(), n) }).into_response())
    };
    service.aside(work).await
}

fn matches<'s>(
    Snapshot { model, titles, .. }: &'s Snapshot,
    search: &'s str,
    ids: Option<&'s [Id]>,
    Length(n): Length,
) -> Vec<Item<'s>> {
    let candidates: Box<dyn Iterator<Item = Cow<str>>> = match ids {
        Some(ids) => {
            Box::new(ids.iter().map(|id| Cow::from(&id.0)).filter(|id| model.has_item(id)))
        }
        None => {
            let exact = model.has_item(search).then_some(Cow::from(search));
            Box::new(exact.into_iter().chain(model.items().filter(move |id| id != search)))
        }
    };
    let words: Vec<_> = search.split_whitespace().map(str::to_lowercase).collect();
    let has_words = |found: &Item| {
        let text = [&found.item, found.title.unwrap_or_default()].join(" ").to_lowercase();
        words.iter().all(|word| text.contains(word))
    };
    let titled = candidates.map(|item| Item { title: titles.get(&item), item });
    titled.filter(has_words).take(n).collect()
}
