//! Requests and responses, through gloo-net. The host sends them and reads their bodies: that
//! keeps bodies out of wasm memory, and lets the app's own `fetch` reject with anything.

use gloo_net::http::{RequestBuilder, Response};
use wasm_bindgen::prelude::*;
use web_sys::{AbortSignal, RequestCache, RequestCredentials};

use super::Js;
use crate::base::{Code, Error};
use crate::json::Json;
use crate::source::{Http, Reply};

/// The request for `http`, to the absolute `url`. With no `credentials`, that is a `next` URL on
/// another origin, which gets a plain GET: none of the source's headers, and not its body.
pub fn request(
    http: &Http,
    url: &str,
    credentials: Option<RequestCredentials>,
    signal: Option<&AbortSignal>,
) -> Result<web_sys::Request, Error> {
    let plain = Http { method: "GET".into(), ..Http::default() };
    let http = if credentials.is_some() { http } else { &plain };
    let refuse = || Error::config(&["no request can be made of ", &http.method, " ", url]);
    let mut builder = RequestBuilder::new(url)
        .method(http.method.parse().map_err(|_| refuse())?)
        // Only a GET is ever cached. On any other, this would make Chromium repeat the preflight.
        .cache(if http.method.eq_ignore_ascii_case("GET") {
            RequestCache::NoCache
        } else {
            RequestCache::Default
        })
        .credentials(credentials.unwrap_or(RequestCredentials::Omit))
        .abort_signal(signal);
    if http.body.is_some() {
        builder = builder.header("content-type", "application/json");
    }
    for (name, value) in &http.headers {
        builder = builder.header(name, value);
    }
    let request = match &http.body {
        Some(body) => builder.body(body.as_str()),
        None => builder.build(),
    };
    request.map(Into::into).map_err(|_| refuse())
}

/// Reads an `Answer` of `js/host/answer.ts`.
pub fn reply(answer: &Js) -> Result<Reply<Js>, Error> {
    let thrown = answer.get("thrown");
    if let Some(message) = answer.text_at("failure") {
        let code = match answer.text_at("code").as_deref() {
            Some("config") => Code::Config,
            Some("limit") => Code::Limit,
            _ => Code::Network,
        };
        let error = Error::new(code, &[&message]);
        return Err(match thrown {
            Some(thrown) => error.caused_by(std::rc::Rc::new(thrown)),
            None => error,
        });
    }
    let mut reply = Reply {
        url: answer.text_at("url").unwrap_or_default(),
        excerpt: answer.text_at("excerpt").unwrap_or_default(),
        text: answer.member("text"),
        wide: answer.member("wide"),
        is_foreign: answer.flag_at("isForeign") == Some(true),
        retry_after: answer.number_at("retryAfter"),
        thrown,
        ..Reply::new(
            answer.number_at("status").unwrap_or(200.0) as u16,
            answer.get("body").filter(|body| !body.0.is_undefined()),
        )
    };
    if let Some(response) = answer.get("response") {
        let response = Response::from(response.0.unchecked_into::<web_sys::Response>());
        reply.status = response.status();
        reply.is_cross_origin = response.type_() == web_sys::ResponseType::Cors;
        reply.headers = response.headers().entries().collect();
    }
    Ok(reply)
}
