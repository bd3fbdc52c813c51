//! Checking a server's certificate in the modes that `psql` has and rustls lacks.
//!
//! rustls checks the chain and the names. This adds what people commonly do with PostgreSQL: they
//! encrypt without checking, list a self-signed certificate in `sslrootcert`, or give the host
//! only as the Common Name.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::oid::db::rfc4519;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::{Certificate, Version};

#[derive(Debug)]
pub(super) struct Verifier {
    /// The certificates in `sslrootcert`. With `None`, any server is accepted.
    pub trusted: Option<Vec<CertificateDer<'static>>>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let server = parse(der)?;
        if trusted.contains(der) {
            check_dates(&server, now)?;
        } else if server.tbs_certificate.version == Version::V1 {
            return Err(invalid(
                "it is of X.509 version 1, so its issuer cannot be checked. Reissue it with a \
                 subjectAltName, or add the server's own certificate to sslrootcert",
            ));
        } else {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(trusted.iter().cloned());
            let (server, algorithms) = (ParsedCertificate::try_from(der)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(
                &server,
                &roots,
                intermediates,
                now,
                algorithms,
            )?;
        }
        if self.checks_name {
            match server.tbs_certificate.get::<SubjectAltName>().map_err(bad_encoding)? {
                Some(_) => verify_server_name(&ParsedCertificate::try_from(der)?, host)?,
                None => check_common_name(&server, &host.to_str())?,
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        let key = webpki::RawPublicKeyEntity::try_from(&key).map_err(bad_encoding)?;
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
        if algorithms.any(|it| key.verify_signature(*it, message, signed.signature()).is_ok()) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn check_dates(server: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = &server.tbs_certificate.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet);
    }
    if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired);
    }
    Ok(())
}

/// As in libpq, a leading `*` stands for one label.
fn check_common_name(server: &Certificate, host: &str) -> Result<(), Error> {
    let mut attributes = server.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let name = attributes.find(|it| it.oid == rfc4519::CN).map_or(&[][..], |it| it.value.value());
    let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
    let mut accepted = wildcard.as_deref().into_iter().chain([host]);
    if accepted.any(|it| it.as_bytes().eq_ignore_ascii_case(name)) {
        return Ok(());
    }
    Err(invalid(&format!("it is for {}, and not valid for name {host}", name.escape_ascii())))
}

/// rustls cannot read a certificate of version 1, so the handshake is checked with the bare key.
fn public_key(der: &CertificateDer) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    let key = parse(der)?.tbs_certificate.subject_public_key_info;
    key.to_der().map(Into::into).map_err(bad_encoding)
}

fn parse(der: &CertificateDer) -> Result<Certificate, Error> {
    Certificate::from_der(der).map_err(bad_encoding)
}

fn bad_encoding<Cause>(_: Cause) -> Error {
    CertificateError::BadEncoding.into()
}

fn invalid(why: &str) -> Error {
    Error::General(format!("invalid peer certificate: {why}"))
}
