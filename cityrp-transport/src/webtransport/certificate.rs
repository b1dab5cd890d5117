//! What a server is known by.

use std::fmt;
use std::io::{self, ErrorKind};
use std::str::FromStr;
use std::sync::Arc;

use wtransport::quinn::crypto::rustls::QuicServerConfig;
use wtransport::tls::rustls::pki_types::pem::PemObject;
use wtransport::tls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use wtransport::tls::self_signed::time::{Duration, OffsetDateTime};
use wtransport::tls::{self, WEBTRANSPORT_ALPN, rustls};

/// The certificate of a [`WebTransportServer`](crate::WebTransportServer), with its private key.
#[derive(Clone)]
pub struct Certificate {
    tls: Arc<QuicServerConfig>,
    hash: CertificateHash,
}

/// The SHA-256 of a certificate, by which a client can trust it. As text it is 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CertificateHash([u8; 32]);

fn invalid(what: &str, cause: impl fmt::Display) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("{what}: {cause}"))
}

impl Certificate {
    /// Makes one that a browser accepts by its [`hash`](Self::hash), whatever the host's name. It lasts 13 days.
    ///
    /// A server that runs for longer must [take a new one](crate::WebTransportServer::set_certificate) before then.
    pub fn self_signed() -> io::Result<Self> {
        // Browsers allow 14 days in all, and a client's clock can be behind.
        let (now, builder) = (OffsetDateTime::now_utc(), tls::Identity::self_signed_builder());
        let builder = builder.subject_alt_names(["localhost"]);
        let identity = builder.validity_period(now - Duration::hours(23), now + Duration::days(13)).build();
        let identity = identity.map_err(io::Error::other)?;
        Self::from_pem(identity.certificate_chain().as_slice()[0].to_pem(), identity.private_key().to_secret_pem())
    }

    /// Takes the contents of two PEM files: the chain, with the server's own certificate first, and the private key.
    pub fn from_pem(chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> io::Result<Self> {
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(without_bom(chain.as_ref())).collect();
        let chain = chain.map_err(|error| invalid("the certificate is not PEM", error))?;
        let own = chain.first().ok_or_else(|| invalid("the certificate is not PEM", "it has no BEGIN CERTIFICATE"))?;
        let own = tls::Certificate::from_der(own.to_vec()).map_err(io::Error::other)?;
        let key = PrivateKeyDer::from_pem_slice(without_bom(key.as_ref()))
            .map_err(|error| invalid("the key is not a private key in PEM, with no password", error))?;
        // ring has no post-quantum key exchange, but cargo alone builds it.
        #[allow(deprecated)]
        let provider = rustls::crypto::ring::default_provider();
        let mut config = rustls::ServerConfig::builder_with_provider(provider.into())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| invalid("the key cannot be used with the certificate", error))?;
        config.alpn_protocols = vec![WEBTRANSPORT_ALPN.into()];
        let tls = Arc::new(config.try_into().map_err(io::Error::other)?);
        Ok(Self { tls, hash: CertificateHash(*own.hash().as_ref()) })
    }

    /// For a browser's `serverCertificateHashes`, or [`connect_by_hash`](crate::WebTransportClient::connect_by_hash).
    pub fn hash(&self) -> CertificateHash {
        self.hash
    }

    pub(super) fn tls(&self) -> Arc<QuicServerConfig> {
        self.tls.clone()
    }
}

/// The parser would pass over a first section that follows one.
fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

impl fmt::Debug for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Certificate({})", self.hash)
    }
}

impl From<[u8; 32]> for CertificateHash {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl From<CertificateHash> for [u8; 32] {
    fn from(hash: CertificateHash) -> Self {
        hash.0
    }
}

impl fmt::Display for CertificateHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for CertificateHash {
    type Err = io::Error;

    fn from_str(text: &str) -> io::Result<Self> {
        let bytes = hex::FromHex::from_hex(text.trim());
        bytes.map(Self).map_err(|error| invalid("a certificate's hash is 64 hexadecimal digits", error))
    }
}
