//! Whom a client trusts.

use cityrp_transport::{Certificate, CertificateHash, TransportConfig, WebTransportClient, WebTransportServer};

use crate::net::{Adapter, CERTIFICATE, Net};

/// A chain, its key and its hash.
fn pem() -> (String, String, [u8; 32]) {
    let identity = wtransport::Identity::self_signed(["localhost"]).unwrap();
    let certificate = &identity.certificate_chain().as_slice()[0];
    (certificate.to_pem(), identity.private_key().to_secret_pem(), *certificate.hash().as_ref())
}

#[test]
fn a_new_certificate_is_for_new_clients_and_only_its_hash_is_trusted() {
    let mut net = Net::<WebTransportServer>::new(TransportConfig::default());
    net.join();
    let ((chain, key, hash), url) = (pem(), format!("https://localhost:{}/wt", net.adapter.local_addr().port()));
    net.adapter.set_certificate(&Certificate::from_pem(chain, key).unwrap());
    for untrusting in [net.adapter.dial(), WebTransportClient::connect(&url).unwrap()] {
        let failure = net.failure_of(untrusting);
        assert!(failure.contains("certificate"), "{failure}");
    }
    net.add(WebTransportClient::connect_by_hash(&url, hash.into()).unwrap());
    net.converge();
    assert_eq!(net.server.players().count(), 2);
}

#[test]
fn files_are_read_as_they_are_saved() {
    let ((chain, key, hash), (issuer, ..)) = (pem(), pem());
    for (start, line_end) in [("", "\n"), ("", "\r\n"), ("\u{feff}", "\r\n"), ("subject=CN=localhost\n", "\n")] {
        let saved = |text: &str| format!("{start}{}", text.lines().collect::<Vec<_>>().join(line_end));
        let both = saved(&format!("{chain}{issuer}{key}"));
        assert_eq!(Certificate::from_pem(saved(&chain), saved(&key)).unwrap().hash(), hash.into());
        assert_eq!(Certificate::from_pem(&both, &both).unwrap().hash(), hash.into());
    }
}

#[test]
fn a_bad_file_is_named() {
    let ((chain, key, _), (_, other_key, _)) = (pem(), pem());
    for (chain, key, words) in [
        (&key[..], &chain[..], "no BEGIN CERTIFICATE"),
        (&chain[..200], &key[..], "the certificate is not PEM"),
        (&chain[..], "", "not a private key"),
        (&chain[..], &other_key[..], "cannot be used with"),
    ] {
        let error = Certificate::from_pem(chain, key).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_hash_is_64_digits() {
    assert_eq!(CertificateHash::from([0xa0; 32]).to_string(), "a0".repeat(32));
    assert_eq!(format!("{}\n", CERTIFICATE.hash()).parse::<CertificateHash>().unwrap(), CERTIFICATE.hash());
    assert!("a0".repeat(31).parse::<CertificateHash>().unwrap_err().to_string().contains("64 hexadecimal digits"));
}
