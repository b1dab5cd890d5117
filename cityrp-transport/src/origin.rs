//! Which pages may connect. A browser lets any page try, and names it in the header `Origin`.

use std::net::IpAddr;

use cityrp_net::{Goodbye, GoodbyeReason};

#[derive(Clone, Debug, Default)]
pub(crate) struct Origins(Vec<String>);

/// The address in `HOST` or `HOST:PORT`. No other name than `localhost` counts: its owner could point it at this server.
fn address(authority: &str) -> Option<IpAddr> {
    let is_port = |text: &str| text.parse::<u16>().is_ok();
    let host = authority.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(authority, |(host, _)| host);
    if host.eq_ignore_ascii_case("localhost") {
        return Some([127, 0, 0, 1].into());
    }
    host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host).parse().ok()
}

impl Origins {
    /// Keeps it as a browser would write it.
    pub(crate) fn allow(&mut self, origin: &str) {
        let origin = origin.trim_end_matches('/').to_ascii_lowercase();
        let usual_port = if origin.starts_with("https:") { ":443" } else { ":80" };
        self.0.push(origin.strip_suffix(usual_port).unwrap_or(&origin).into());
    }

    /// `authority` is the host and port that the client has asked for.
    pub(crate) fn check(&self, origin: Option<&str>, authority: &str) -> Result<(), Goodbye> {
        let Some(origin) = origin else { return Ok(()) };
        let page = origin.strip_prefix("http://").or(origin.strip_prefix("https://")).and_then(address);
        let is_same_machine = |(page, own): (IpAddr, IpAddr)| page == own || (page.is_loopback() && own.is_loopback());
        let is_listed = self.0.iter().any(|allowed| allowed == "*" || allowed == origin);
        if is_listed || page.zip(address(authority)).is_some_and(is_same_machine) {
            return Ok(());
        }
        let shown: String = origin.chars().take(100).collect();
        Err(Goodbye::new(GoodbyeReason::Other, format!("the origin {shown:?} is not allowed")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_must_be_listed_or_come_from_the_servers_own_address() {
        let mut origins = Origins::default();
        origins.allow("https://Game.example:443/");
        for (origin, authority, is_allowed) in [
            ("https://game.example", "play.example", true),
            ("http://localhost:5173", "127.0.0.1:7745", true),
            ("http://[::1]", "localhost:7745", true),
            ("http://192.0.2.1:7745", "192.0.2.1:7746", true),
            ("https://[2001:db8::1]:1", "[2001:db8::1]", true),
            ("http://game.example", "play.example", false),
            ("https://game.example:8443", "play.example", false),
            ("https://game.example.other.example", "play.example", false),
            ("http://rebound.example:7745", "rebound.example:7745", false),
            ("http://localhost.other.example", "127.0.0.1", false),
            ("http://192.0.2.2", "192.0.2.1", false),
            ("http://192.0.2.1", "127.0.0.1", false),
            ("http://localhost", "192.0.2.1", false),
            ("null", "127.0.0.1", false),
            ("", "", false),
        ] {
            assert_eq!(origins.check(Some(origin), authority).is_ok(), is_allowed, "{origin} at {authority}");
        }
        assert!(origins.check(None, "play.example").is_ok());
        origins.allow("*");
        assert!(origins.check(Some("null"), "play.example").is_ok());
    }
}
