//! Reading what a browser sent, with errors that a person can follow.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Form, RequestPartsExt};
use serde::de::DeserializeOwned;
use whetstone_core::{Error, Result, text};

use super::Visit;
use super::layout::{self, Section};

/// The query of a page's address.
pub struct Address<T>(pub T);

/// The fields of a form, by name.
pub struct Fields(pub Vec<(String, String)>);

impl<T: DeserializeOwned + Send> FromRequestParts<()> for Address<T> {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, (): &()) -> Result<Self, Response> {
        match parse(parts.uri.query().unwrap_or_default()) {
            Ok(query) => Ok(Self(query)),
            Err(error) => Err(refuse(parts, error).await),
        }
    }
}

impl FromRequest<()> for Fields {
    type Rejection = Response;

    async fn from_request(request: Request, (): &()) -> Result<Self, Response> {
        let (mut parts, body) = request.into_parts();
        match Form::from_request(Request::from_parts(parts.clone(), body), &()).await {
            Ok(Form(fields)) => Ok(Self(fields)),
            Err(_) => {
                let message =
                    "the form is too long, or did not arrive whole. Nothing was recorded.";
                Err(refuse(&mut parts, Error::invalid_arguments(message)).await)
            }
        }
    }
}

impl Fields {
    /// What was typed into the field `name`, with plain line ends and no space around it.
    pub fn typed(&self, name: &str) -> String {
        let field = self.0.iter().find(|(own, _)| own == name);
        field.map(|(_, value)| text::plain(value.trim())).unwrap_or_default()
    }
}

fn parse<T: DeserializeOwned>(query: &str) -> Result<T> {
    let pairs = form_urlencoded::parse(query.as_bytes());
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs)).map_err(|error| {
        let name = error.path().to_string();
        Error::invalid_arguments(match pairs.into_iter().find(|(own, _)| *own == name) {
            Some((_, value)) => {
                let value = text::clip(&value, 100);
                format!("this address has `{name}={value}`, which means nothing to the board.")
            }
            None => format!("this address is not whole: {}.", error.inner()),
        })
    })
}

async fn refuse(parts: &mut Parts, error: Error) -> Response {
    match parts.extract::<Extension<Visit>>().await {
        Ok(Extension(visit)) => layout::respond(&visit, Section::Tasks, Err(error)),
        Err(missing) => missing.into_response(),
    }
}
