//! Reading ids, parameters and bodies, so that each refusal names its field.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequestParts, Path};
use axum::http::Uri;
use axum::http::request::Parts;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use utoipa::openapi::{ObjectBuilder, OneOfBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use super::error::{Code, Refusal};
use crate::formats::quoted;

const LONGEST_BODY: usize = 4 << 20;
const LONGEST_ID: usize = 4096;
const LONGEST_LIST: i64 = 10_000;

/// A value that can be written in a query string.
pub trait Parameter: Sized {
    fn parse(text: &str) -> Result<Self, String>;
}

impl Parameter for bool {
    fn parse(text: &str) -> Result<Self, String> {
        text.parse().map_err(|_| format!("expected true or false, not {}", quoted(text)))
    }
}

/// A query string, from which a route takes what it knows.
pub struct Parameters<'u>(Vec<(Cow<'u, str>, Cow<'u, str>)>);

impl<'u> Parameters<'u> {
    pub fn of(uri: &'u Uri) -> Self {
        Self(form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).collect())
    }

    /// Every value of a name. They are repeated and not parted by commas, which an id may hold.
    pub fn all<T: Parameter>(&mut self, name: &str) -> Result<Option<Vec<T>>, Refusal> {
        let values = self.0.extract_if(.., |(key, _)| key == name).map(|(_, text)| T::parse(&text));
        let values: Result<Vec<_>, _> = values.collect();
        let values = values.map_err(|problem| Refusal::bad_field(name, problem))?;
        Ok(Some(values).filter(|values| !values.is_empty()))
    }

    pub fn one<T: Parameter>(&mut self, name: &str) -> Result<Option<T>, Refusal> {
        match self.all(name)? {
            Some(values) if values.len() > 1 => Err(Refusal::bad_field(name, "given twice")),
            values => Ok(values.into_iter().flatten().next()),
        }
    }

    /// Refuses what is left, since a misspelt filter would otherwise give a wrong list.
    pub fn finish(self) -> Result<(), Refusal> {
        let Some((name, _)) = self.0.first() else { return Ok(()) };
        Err(Refusal::bad_field(name, "this route has no such parameter"))
    }
}

/// A user's or an item's id.
pub struct Id(pub String);

impl Parameter for Id {
    fn parse(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST_ID {
            return Err("longer than the limit of 4 KiB".into());
        }
        Ok(Self(text.into()))
    }
}

impl Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let id = match Path::<String>::from_request_parts(parts, state).await {
            Ok(Path(id)) => Self::parse(&id),
            Err(_) => Err("expected percent-encoded UTF-8".into()),
        };
        id.map_err(|problem| Refusal::bad_field("id", problem))
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Spelling;
        impl Visitor<'_> for Spelling {
            type Value = Id;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an id: a string or a 64-bit integer")
            }

            fn visit_str<E: de::Error>(self, id: &str) -> Result<Id, E> {
                Id::parse(id).map_err(E::custom)
            }

            fn visit_i64<E>(self, id: i64) -> Result<Id, E> {
                Ok(Id(id.to_string()))
            }

            fn visit_f64<E: de::Error>(self, id: f64) -> Result<Id, E> {
                let refusal = || E::invalid_value(de::Unexpected::Float(id), &Self);
                self.visit_i64(whole(id).ok_or_else(refusal)?)
            }

            fn visit_u64<E>(self, id: u64) -> Result<Id, E> {
                Ok(Id(id.to_string()))
            }
        }
        input.deserialize_any(Spelling)
    }
}

/// JSON Schema counts `3.0` as an integer. From 2^53 on, a float may have lost digits.
fn whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() < (1u64 << 53) as f64).then_some(number as i64)
}

impl PartialSchema for Id {
    fn schema() -> RefOr<Schema> {
        let text = ObjectBuilder::new().schema_type(Type::String).max_length(Some(LONGEST_ID));
        let integer = ObjectBuilder::new().schema_type(Type::Integer);
        let integer = integer.minimum(Some(i64::MIN)).maximum(Some(u64::MAX));
        OneOfBuilder::new().item(text).item(integer).into()
    }
}

impl ToSchema for Id {}

/// The longest list that is wanted.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "serde_json::Number")]
pub struct Length(pub usize);

impl Default for Length {
    fn default() -> Self {
        Self(10)
    }
}

impl Length {
    fn new(n: Option<i64>, given: &dyn Display) -> Result<Self, String> {
        let n = n.filter(|n| (1..=LONGEST_LIST).contains(n)).map(|n| Self(n as usize));
        n.ok_or_else(|| format!("expected an integer from 1 to {LONGEST_LIST}, not {given}"))
    }
}

impl Parameter for Length {
    fn parse(text: &str) -> Result<Self, String> {
        Self::new(text.parse().ok(), &fmt::from_fn(|f| f.write_str(&quoted(text))))
    }
}

impl TryFrom<serde_json::Number> for Length {
    type Error = String;

    fn try_from(n: serde_json::Number) -> Result<Self, String> {
        Self::new(n.as_f64().and_then(whole), &n)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Rating(pub f32);

impl TryFrom<f64> for Rating {
    type Error = &'static str;

    fn try_from(rating: f64) -> Result<Self, Self::Error> {
        (rating.abs() <= 3.4e38).then_some(Self(rating as f32)).ok_or("too large for a rating")
    }
}

/// What a short list is filled up with.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(try_from = "String", rename_all = "lowercase")]
pub enum Fill {
    Popular,
}

impl Parameter for Fill {
    fn parse(text: &str) -> Result<Self, String> {
        match text {
            "popular" => Ok(Self::Popular),
            _ => Err(format!("expected \"popular\", not {}", quoted(text))),
        }
    }
}

impl TryFrom<String> for Fill {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

/// A struct that must be written as a JSON object. serde alone would take an array of its fields.
pub struct Object<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Fields<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Fields<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(fields))
            }
        }
        input.deserialize_map(Fields(PhantomData)).map(Self)
    }
}

pub async fn read_body(body: Body, patience: Duration) -> Result<Bytes, Refusal> {
    let too_large = || Refusal::new(Code::TooLarge, "the body is over the limit of 4 MiB");
    if body.size_hint().lower() > LONGEST_BODY as u64 {
        return Err(too_large());
    }
    let read = tokio::time::timeout(patience, axum::body::to_bytes(body, LONGEST_BODY)).await;
    let read = read.map_err(|_| Refusal::new(Code::Timeout, "the body came too slowly"))?;
    read.map_err(|error| {
        if error.into_inner().is::<http_body_util::LengthLimitError>() {
            return too_large();
        }
        Refusal::new(Code::BadRequest, "the body is cut short, or its chunks are malformed")
    })
}

/// No request has a value that nests freely, so deep JSON fails at its first wrong bracket.
pub fn parse_body<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    let of_body =
        |error: &dyn Display| Refusal::new(Code::BadRequest, format!("the body: {error}"));
    let mut json = serde_json::Deserializer::from_slice(body);
    let Object(parsed) =
        serde_path_to_error::deserialize(&mut json).map_err(|error| {
            match &*error.path().to_string() {
                "." | "?" => of_body(error.inner()),
                field => Refusal::bad_field(field.trim_end_matches(".?"), error.inner()),
            }
        })?;
    json.end().map_err(|error| of_body(&error))?;
    Ok(parsed)
}
