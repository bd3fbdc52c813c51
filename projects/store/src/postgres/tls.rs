//! Which servers to believe.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use whetstone_core::{Error, Result};

use super::address::invalid;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Trust {
    /// Encrypt, without asking who the server is, as libpq's `prefer` and `require` do.
    Anyone,
    /// The system's certificate authorities.
    System,
    /// Those in a PEM file.
    File(PathBuf),
}

pub(super) fn config(trust: &Trust) -> Result<ClientConfig> {
    #[expect(
        deprecated,
        reason = "the other provider is a large C library, which every build would pay for"
    )]
    let provider = Arc::new(crypto::ring::default_provider());
    let anyone = Arc::new(Anyone(provider.signature_verification_algorithms));
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(Error::internal)?;
    let authorities = match trust {
        Trust::Anyone => {
            return Ok(builder
                .dangerous()
                .with_custom_certificate_verifier(anyone)
                .with_no_client_auth());
        }
        Trust::System => rustls_native_certs::load_native_certs().certs,
        Trust::File(file) => {
            CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(|cause| {
                invalid(format!("cannot read sslrootcert, {}: {cause}", file.display()))
            })?
        }
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// Takes any certificate whose key the server proves to hold.
#[derive(Debug)]
struct Anyone(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for Anyone {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
