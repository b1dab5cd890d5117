//! Which servers' certificates are accepted.

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) enum Trust {
    /// What `prefer` and `require` mean in PostgreSQL's own client: encryption, with no proof of who answers.
    Anyone,
    System,
    File(PathBuf),
}

#[derive(Debug)]
struct Verifier {
    /// `None` trusts anyone.
    chains: Option<Arc<WebPkiServerVerifier>>,
    /// A self-signed certificate is usually marked as an authority, which no chain may end in. It is trusted as itself.
    pinned: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

pub(super) fn connector(trust: &Trust) -> Result<MakeRustlsConnect, String> {
    configure(trust).map(MakeRustlsConnect::new).map_err(|error| match trust {
        Trust::File(path) => format!("sslrootcert {path:?}: {error}"),
        _ => format!("the system's certificates: {error}"),
    })
}

fn configure(trust: &Trust) -> Result<ClientConfig, Box<dyn Error>> {
    #[allow(deprecated, reason = "the provider that rustls prefers needs more than cargo to build, on some systems")]
    let provider = Arc::new(ring::default_provider());
    let chains_to = |certificates: Vec<_>| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build()
    };
    let (chains, pinned) = match trust {
        Trust::Anyone => (None, Vec::new()),
        Trust::System => (Some(chains_to(rustls_native_certs::load_native_certs().certs)?), Vec::new()),
        Trust::File(path) => {
            let certificates = CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>()?;
            (Some(chains_to(certificates.clone())?), certificates)
        }
    };
    let verifier = Arc::new(Verifier { chains, pinned, algorithms: provider.signature_verification_algorithms });
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.chains.as_ref().filter(|_| !self.pinned.contains(certificate)) {
            Some(chains) => chains.verify_server_cert(certificate, intermediates, name, ocsp, now),
            None => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
