//! Which servers to believe, and what to show them.

mod private;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use whetstone_core::{Error, Result};

use super::options::invalid;
use private::Authorities;

pub(super) enum Trust {
    /// Encrypt, without asking who the server is.
    Anyone,
    /// The system's certificate authorities. The server's name is always checked.
    System,
    /// The authorities in a PEM file.
    File { file: PathBuf, checks_name: bool },
}

/// The PEM files of a client's certificate.
pub(super) struct Identity {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub(super) fn config(trust: Trust, identity: Option<Identity>) -> Result<ClientConfig> {
    #[expect(
        deprecated,
        reason = "the other provider is a large C library, which every build would pay for"
    )]
    let provider = Arc::new(crypto::ring::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(provider.clone());
    let builder = builder.with_safe_default_protocol_versions().map_err(Error::internal)?;
    let verifier = |authorities| Arc::new(Verifier { authorities, algorithms });
    let builder = match trust {
        Trust::Anyone => builder.dangerous().with_custom_certificate_verifier(verifier(None)),
        Trust::File { file, checks_name } => {
            let roots = read_certificates("sslrootcert", &file)?;
            let authorities = Authorities::new(roots, checks_name, algorithms);
            builder.dangerous().with_custom_certificate_verifier(verifier(Some(authorities)))
        }
        Trust::System => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            builder.with_root_certificates(roots)
        }
    };
    let mut config = match identity {
        None => builder.with_no_client_auth(),
        Some(Identity { certificate, key: file }) => {
            let key = PrivateKeyDer::from_pem_file(&file).map_err(unreadable("sslkey", &file))?;
            let key = provider.key_provider.load_private_key(key);
            let key = key.map_err(unreadable("sslkey", &file))?;
            let shown = CertifiedKey::new(read_certificates("sslcert", &certificate)?, key);
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(shown)))
        }
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn read_certificates(option: &str, file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(unreadable(option, file))
}

fn unreadable<E: std::fmt::Display>(option: &str, file: &Path) -> impl FnOnce(E) -> Error {
    move |cause| invalid(format!("cannot read {option}, {}: {cause}", file.display()))
}

/// Unlike rustls's own, this reads certificates of X.509 version 1.
#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do whose key the server proves to hold.
    authorities: Option<Authorities>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(authorities) = &self.authorities {
            authorities.verify(server, intermediates, name, now)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = private::public_key(&private::parse(certificate)?)?;
        let scheme = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        let algorithms = scheme.map_or(&[][..], |(_, algorithms)| algorithms);
        if private::has_signed(&key, algorithms, message, signed.signature()) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = private::public_key(&private::parse(certificate)?)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
