//! The routes that give lists.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Service;
use super::error::{Failure, Refusal};
use super::request::{Fill, Id, Length, Object, Parameters, Rating, parse_body, read_body};
use crate::model::Subject;
use crate::{Model, Query, ScoredItem};

/// Up to this many terms, a query runs on the worker that read it: a hop would cost more.
const LIGHT_TERMS: usize = 50_000;
/// About what it costs, in terms, to look up or to write one id.
const TERMS_PER_ID: usize = 50;
const LIGHT_BODY: usize = 16 << 10;

/// Whose list is wanted, and what it may hold.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"history": [{"item": "101", "rating": 5}, {"item": "103"}], "n": 3})))]
pub struct ListRequest {
    /// A user whose stored history is used.
    user: Option<Id>,
    /// A basket, or the user's newer events, oldest first.
    #[schema(value_type = Option<Vec<Event>>)]
    history: Option<Vec<Object<Event>>>,
    /// The longest list.
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 10000, default = 10)]
    n: Option<Length>,
    /// List only these items.
    only: Option<Vec<Id>>,
    /// Never list these items.
    exclude: Option<Vec<Id>>,
    /// Let the list hold items of the history.
    keep_seen: Option<bool>,
    fill: Option<Fill>,
    /// Say which history items gave most of each score.
    explain: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Event {
    item: Id,
    /// On the scale of the model's input.
    #[schema(value_type = Option<f64>, minimum = -3.4e38, maximum = 3.4e38)]
    rating: Option<Rating>,
}

/// The parameters of every list.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
struct Cut {
    /// The longest list.
    #[param(value_type = Option<u32>, minimum = 1, maximum = 10000, default = 10)]
    n: Option<Length>,
    /// List only these items. Repeat it for each.
    #[param(value_type = Option<Vec<String>>)]
    only: Option<Vec<Id>>,
    /// Never list these items. Repeat it for each.
    #[param(value_type = Option<Vec<String>>)]
    exclude: Option<Vec<Id>>,
    /// Fill a short list up with popular items.
    #[param(inline)]
    fill: Option<Fill>,
}

impl Cut {
    fn take(given: &mut Parameters) -> Result<Self, Refusal> {
        let (only, exclude) = (given.all("only")?, given.all("exclude")?);
        Ok(Self { n: given.one("n")?, only, exclude, fill: given.one("fill")? })
    }

    fn apply(self, query: Query) -> Query {
        let query = query.top(self.n.unwrap_or_default().0).fill_popular(self.fill.is_some());
        let query = query.exclude(self.exclude.into_iter().flatten());
        match self.only {
            Some(only) => query.only(only),
            None => query,
        }
    }
}

#[derive(Serialize, ToSchema)]
struct List {
    /// Left out for a basket.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    user: Option<String>,
    /// Best first.
    items: Vec<Entry>,
    /// Items of the history that the model lacks, and that were skipped. Left out if there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unknown_items: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Neighbors {
    item: String,
    /// Best first.
    neighbors: Vec<Entry>,
}

#[derive(Serialize, ToSchema)]
struct Entry {
    item: String,
    score: f32,
    /// With `fill`: `similar` or `popular`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    source: Option<&'static str>,
    /// With `explain`: up to three history items, the largest share first.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    because: Option<Vec<Reason>>,
}

#[derive(Serialize, ToSchema)]
struct Reason {
    item: String,
    /// From 0 to 1.
    share: f32,
}

/// A list for a known user
#[utoipa::path(get, path = "/v1/users/{id}/recommendations", operation_id = "recommendForUser",
    params(
        ("id" = String, Path, description = "The user, percent-encoded.", example = "1"),
        Cut,
        ("keep_seen" = Option<bool>, Query, description = "Let the list hold the user's own items."),
        ("explain" = Option<bool>, Query, description = "Say what gave most of each score."),
    ),
    responses(
        (status = 200, description = "The list.", body = List),
        (status = 404, description = "`unknown_user`, unless `fill` is given.", body = Failure),
        (status = 409, description = "`no_histories`: the model knows no user.", body = Failure),
    ),
)]
pub async fn for_user(
    State(service): State<Arc<Service>>,
    user: Id,
    uri: Uri,
) -> Result<Response, Refusal> {
    let mut given = Parameters::of(&uri);
    let query = Cut::take(&mut given)?.apply(Query::user(user));
    let query = query.keep_seen(given.one("keep_seen")?.unwrap_or_default());
    let query = query.explain(given.one("explain")?.unwrap_or_default());
    given.finish()?;
    answer(&service, query).await
}

/// An item's most similar items
#[utoipa::path(get, path = "/v1/items/{id}/similar", operation_id = "similarItems",
    params(("id" = String, Path, description = "The item, percent-encoded.", example = "101"), Cut),
    responses(
        (status = 200, description = "Its neighbours.", body = Neighbors),
        (status = 404, description = "`unknown_item`.", body = Failure),
    ),
)]
pub async fn similar(
    State(service): State<Arc<Service>>,
    item: Id,
    uri: Uri,
) -> Result<Response, Refusal> {
    let mut given = Parameters::of(&uri);
    let query = Cut::take(&mut given)?.apply(Query::similar_to(item));
    given.finish()?;
    answer(&service, query).await
}

/// A list for a user, a basket, or a user with newer events
#[utoipa::path(post, path = "/v1/recommendations", operation_id = "recommend",
    request_body = ListRequest,
    responses(
        (status = 200, description = "The list.", body = List),
        (status = 404, description = "`unknown_user`, unless `fill` is given.", body = Failure),
        (status = 408, description = "`timeout`: the body came too slowly.", body = Failure),
        (status = 409, description = "`no_histories`: the model knows no user.", body = Failure),
        (status = 413, description = "`too_large`: the body is over 4 MiB.", body = Failure),
    ),
)]
pub async fn for_anyone(
    State(service): State<Arc<Service>>,
    uri: Uri,
    body: Body,
) -> Result<Response, Refusal> {
    let body = read_body(body, service.limits.timeout).await?;
    Parameters::of(&uri).finish()?;
    if body.len() > LIGHT_BODY {
        return service.aside(move |current| respond(&current.model, query_in(&body)?)).await;
    }
    answer(&service, query_in(&body)?).await
}

fn query_in(body: &[u8]) -> Result<Query, Refusal> {
    let ListRequest { user, history, n, only, exclude, keep_seen, fill, explain } =
        parse_body(body)?;
    let events = history.into_iter().flatten();
    let query = user
        .map_or_else(|| Query::history::<Id>([]), Query::user)
        .plus_rated(events.map(|Object(event)| (event.item, event.rating.map(|rating| rating.0))))
        .keep_seen(keep_seen.unwrap_or_default())
        .explain(explain.unwrap_or_default());
    Ok(Cut { n, only, exclude, fill }.apply(query))
}

async fn answer(service: &Service, query: Query) -> Result<Response, Refusal> {
    {
        let model = &service.current.load().model;
        if terms(model, &query)? <= LIGHT_TERMS {
            return respond(model, query);
        }
    }
    service.aside(move |current| respond(&current.model, query)).await
}

/// Roughly how much work a query is.
fn terms(model: &Model, query: &Query) -> crate::Result<usize> {
    let stored = match &query.subject {
        Subject::User(id) => {
            model.ratings().users.history(id.as_bytes())?.map_or(0, |all| all.len())
        }
        _ => 0,
    };
    let passes = 1 + usize::from(query.explain);
    let offers = model.info().settings.neighbors.min(model.items().len());
    let ids = query.top + query.exclude.len() + query.only.as_ref().map_or(0, Vec::len);
    Ok((stored + query.events.len()) * offers * passes + ids * TERMS_PER_ID)
}

fn respond(model: &Model, query: Query) -> Result<Response, Refusal> {
    let crate::Recommendations { items, unknown_items } = model.recommend(&query)?;
    let reason = |crate::Reason { item, share }| Reason { item, share };
    let entry = |ScoredItem { item, score, source, because }| Entry {
        item,
        score,
        source: query.fill_popular.then(|| source.name()),
        because: query.explain.then(|| because.into_iter().map(reason).collect()),
    };
    let items = items.into_iter().map(entry).collect();
    Ok(match query.subject {
        Subject::Item(item) => Json(Neighbors { item, neighbors: items }).into_response(),
        Subject::User(id) => Json(List { user: Some(id), items, unknown_items }).into_response(),
        Subject::Visitor => Json(List { user: None, items, unknown_items }).into_response(),
    })
}
