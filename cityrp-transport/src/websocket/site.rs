//! What the server answers to an HTTP request.

use std::collections::BTreeMap;
use std::fmt;

use cityrp_net::{Bytes, Goodbye, GoodbyeReason};
use tungstenite::handshake::server::{Request, Response, create_response};
use tungstenite::http::StatusCode;
use tungstenite::http::header::{self, HeaderValue};

use crate::origin::Origins;

const SOCKET_PATH: &str = "/ws";

/// Each file's type and bytes, by its path.
#[derive(Default)]
pub(super) struct Site(BTreeMap<String, (HeaderValue, Bytes)>);

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

pub(super) enum Answer {
    Upgrade(Response),
    /// The connection ends after it. The Goodbye is for the log.
    Last(Response, Bytes, Option<Goodbye>),
}

impl Answer {
    fn last(status: StatusCode, content_type: HeaderValue, body: Bytes, refusal: Option<Goodbye>) -> Self {
        let mut response = Response::new(());
        *response.status_mut() = status;
        response.headers_mut().extend([
            (header::CONTENT_TYPE, content_type),
            (header::CONTENT_LENGTH, body.len().into()),
            (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
            (header::CACHE_CONTROL, HeaderValue::from_static("no-cache")),
            (header::CONNECTION, HeaderValue::from_static("close")),
        ]);
        Self::Last(response, body, refusal)
    }

    fn text(status: StatusCode, text: &str, refusal: Option<Goodbye>) -> Self {
        Self::last(status, HeaderValue::from_static("text/plain; charset=utf-8"), format!("{text}\n").into(), refusal)
    }

    pub(super) fn refusal(status: StatusCode, why: Goodbye) -> Self {
        Self::text(status, why.text(), Some(why.clone()))
    }
}

impl Site {
    pub(super) fn set(&mut self, path: &str, content_type: &'static str, body: Bytes) {
        self.0.insert(path.into(), (HeaderValue::from_static(content_type), body));
    }

    pub(super) fn answer(&self, request: &Request, origins: &Origins) -> Answer {
        let path = request.uri().path();
        match (path == SOCKET_PATH, request.headers().contains_key(header::UPGRADE), self.0.get(path)) {
            (true, ..) => upgrade(request, origins),
            (false, true, _) => {
                let why = Goodbye::new(GoodbyeReason::Other, format!("the WebSocket is at {SOCKET_PATH}"));
                Answer::refusal(StatusCode::NOT_FOUND, why)
            }
            (false, false, Some((kind, body))) => Answer::last(StatusCode::OK, kind.clone(), body.clone(), None),
            (false, false, None) => Answer::text(StatusCode::NOT_FOUND, "no such file", None),
        }
    }
}

fn upgrade(request: &Request, origins: &Origins) -> Answer {
    let text = |name| request.headers().get(name).map(|value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()));
    if let Err(why) = origins.check(text(header::ORIGIN).as_deref(), &text(header::HOST).unwrap_or_default()) {
        return Answer::refusal(StatusCode::FORBIDDEN, why);
    }
    match create_response(request) {
        Ok(response) => Answer::Upgrade(response),
        Err(error) => {
            Answer::refusal(StatusCode::BAD_REQUEST, Goodbye::new(GoodbyeReason::Malformed, error.to_string()))
        }
    }
}
