//! The secret that `serve` asks for and `watch` presents.

use std::env::{self, VarError};

use anyhow::{Result, bail, ensure};
use cityrp_net::wire::frame::credentials::Credentials;
use cityrp_net::{Goodbye, GoodbyeReason};
use subtle::ConstantTimeEq;

pub const HELP: &str = "If the environment variable CITYRP_TOKEN is set, `serve` admits only the clients that present \
    its value, and `watch` presents it. TCP shows it to whoever can read the wire.";

pub struct Token(String);

impl Token {
    pub fn from_environment() -> Result<Option<Self>> {
        let text = match env::var("CITYRP_TOKEN") {
            Ok(text) => text,
            Err(VarError::NotPresent) => return Ok(None),
            // This error's own text would show the value.
            Err(VarError::NotUnicode(_)) => bail!("CITYRP_TOKEN is not UTF-8"),
        };
        // A token that was read from a file often ends in a line break.
        let (token, most) = (text.trim_ascii(), Credentials::MOST_BYTES);
        // A script whose secret failed to load must not start an open server.
        ensure!(!token.is_empty(), "CITYRP_TOKEN is empty: give it a value, or unset it to go without a token");
        ensure!(token.len() <= most, "CITYRP_TOKEN has {} bytes, and the most is {most}", token.len());
        Ok(Some(Self(token.into())))
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// The time that it takes can tell the token's length, and nothing of its bytes.
    pub fn check(&self, credentials: &[u8]) -> Result<(), Goodbye> {
        if self.as_bytes().ct_eq(credentials).into() {
            return Ok(());
        }
        let cause = if credentials.is_empty() { "the server needs a token" } else { "the token is wrong" };
        Err(Goodbye::new(GoodbyeReason::Other, cause))
    }
}
