//! `/openapi.json`, which is made from the routes' own types.

use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};

use super::{health, items, lists, metrics, routes};

#[derive(OpenApi)]
#[openapi(
    info(title = "itemcf", description = "Recommendations from an item-based model."),
    paths(
        lists::for_user,
        lists::similar,
        lists::for_anyone,
        items::find,
        health::health,
        metrics::metrics
    )
)]
struct Api;

/// The description, with the refusals that routes share.
pub fn describe(needs_token: bool) -> utoipa::openapi::OpenApi {
    let mut api = Api::openapi();
    api.info.license = None;
    if needs_token {
        let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        api.components.get_or_insert_default().add_security_scheme("token", bearer);
    }
    for (path, item) in &mut api.paths.paths {
        let is_guarded = needs_token && !routes::is_public(path);
        let refusals = [
            ("400", "`bad_request`, with the field at fault.", path.starts_with("/v1/")),
            ("401", "`unauthorized`: the token is missing or wrong.", is_guarded),
            ("403", "`foreign_host`: on loopback, the Host header names another machine.", true),
        ];
        for operation in [&mut item.get, &mut item.post].into_iter().flatten() {
            for (status, description, _) in refusals.into_iter().filter(|refusal| refusal.2) {
                let failure = Content::new(Some(Ref::from_schema_name("Failure")));
                let response = ResponseBuilder::new().description(description);
                let response = response.content("application/json", failure);
                operation.responses.responses.insert(status.into(), response.into());
            }
            operation.security =
                is_guarded.then(|| vec![SecurityRequirement::new("token", [""; 0])]);
        }
    }
    api
}
