//! Why a request gets no list, as JSON.

use axum::Json;
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::Error;

/// What went wrong, for a program to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BadRequest,
    Unauthorized,
    ForeignHost,
    NotFound,
    UnknownUser,
    UnknownItem,
    MethodNotAllowed,
    Timeout,
    NoHistories,
    TooLarge,
    Internal,
}

impl Code {
    fn status(self) -> StatusCode {
        match self {
            Self::BadRequest => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::ForeignHost => StatusCode::FORBIDDEN,
            Self::NotFound | Self::UnknownUser | Self::UnknownItem => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::Timeout => StatusCode::REQUEST_TIMEOUT,
            Self::NoHistories => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Refusal {
    code: Code,
    /// For people. Its wording may change.
    message: String,
    /// The parameter or field at fault, such as `history[2].rating`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    field: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Failure {
    error: Refusal,
}

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), field: None }
    }

    pub fn bad_field(field: &str, problem: impl std::fmt::Display) -> Self {
        let message = format!("{field}: {problem}");
        Self { code: Code::BadRequest, message, field: Some(field.into()) }
    }

    pub fn internal() -> Self {
        Self::new(Code::Internal, "the service could not answer this request")
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::UnknownUser(_) => Code::UnknownUser,
            Error::UnknownItem(_) => Code::UnknownItem,
            Error::NoHistories => Code::NoHistories,
            Error::Value(_) | Error::Options(_) => Code::BadRequest,
            _ => return Self::internal(),
        };
        Self::new(code, error.to_string().replace("\n  hint:", ";"))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let code = self.code;
        let mut response = (code.status(), Json(Failure { error: self })).into_response();
        if code == Code::Unauthorized {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
