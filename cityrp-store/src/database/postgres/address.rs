//! A database's URL. Nothing else sees the password.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use postgres::config::{Host, SslMode};
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failure::with_causes;
use super::tls::{self, Trust};
use crate::{StoreError, StoreErrorKind};

#[derive(Clone)]
pub(super) struct Address {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Address {
    pub(super) fn parse(url: &str, timeout: Duration) -> Result<Self, StoreError> {
        let refuse = |cause| StoreError::new(StoreErrorKind::Misuse, format!("cannot use the database's URL: {cause}"));
        // Otherwise a part of the password would be taken for the host, and be looked up and quoted.
        let after_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
        if after_scheme.rsplit_once('@').is_some_and(|(login, _)| login.contains(['@', '/', '?'])) {
            return Err(refuse("within a name or password, write @ as %40, / as %2F and ? as %3F".into()));
        }
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut roots, mut others) = ("prefer", None, Vec::new());
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", value)) => roots = Some(percent_decode_str(value).decode_utf8_lossy()),
                _ => others.push(option),
            }
        }
        let mut config: Config = format!("{base}?{}", others.join("&")).parse().map_err(|error| {
            // The crate would quote what follows an & in the password, as an option.
            let hides_cause = query.contains("password=");
            refuse(if hides_cause {
                "an option is wrong; in a password, write & as %26".into()
            } else {
                with_causes(&error)
            })
        })?;
        let (ssl_mode, trust) = match (mode, roots.as_deref()) {
            ("disable", _) => (SslMode::Disable, Trust::Anyone),
            ("prefer", None) => (SslMode::Prefer, Trust::Anyone),
            ("require", None) => (SslMode::Require, Trust::Anyone),
            ("prefer" | "require" | "verify-ca" | "verify-full", None | Some("system")) => {
                (SslMode::Require, Trust::System)
            }
            ("prefer" | "require" | "verify-ca" | "verify-full", Some(path)) => {
                (SslMode::Require, Trust::File(PathBuf::from(path)))
            }
            _ => return Err(refuse("sslmode must be disable, prefer, require, verify-ca or verify-full".into())),
        };
        if let (None, Some(password)) = (config.get_password(), std::env::var_os("PGPASSWORD")) {
            config.password(password.as_encoded_bytes());
        }
        if config.get_application_name().is_none() {
            config.application_name("cityrp");
        }
        // So that a connection that has been given up comes to an end too.
        let seconds = timeout.max(Duration::from_secs(1)).min(Duration::from_secs(3600));
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(timeout));
        config.ssl_mode(ssl_mode).keepalives_idle(seconds).keepalives_interval(seconds).tcp_user_timeout(3 * seconds);
        Ok(Self { config, tls: tls::connector(&trust).map_err(refuse)? })
    }

    pub(super) fn connect(&self) -> Result<Client, postgres::Error> {
        self.config.connect(self.tls.clone())
    }
}

/// How errors name the database.
impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => String::new(),
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        write!(f, "{:?}", format!("postgres://{host}:{port}/{}", self.config.get_dbname().unwrap_or_default()))
    }
}
