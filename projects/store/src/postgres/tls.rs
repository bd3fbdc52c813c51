//! TLS settings: which servers to trust, and the client's own certificate.

mod verifier;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore, crypto};
use whetstone_core::{Error, Result};

use super::options::invalid;
use verifier::Verifier;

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
    let builder = match trust {
        Trust::Anyone => {
            let verifier = Verifier { trusted: None, checks_name: false, algorithms };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        }
        Trust::File { file, checks_name } => {
            let trusted = Some(read_certificates("sslrootcert", &file)?);
            let verifier = Verifier { trusted, checks_name, algorithms };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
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

#[cfg(test)]
mod tests;
