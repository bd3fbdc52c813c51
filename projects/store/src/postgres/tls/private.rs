//! Checking a server's certificate against the authorities in the user's own file.
//!
//! rustls keeps the rules of the web, and so refuses what the recipes in PostgreSQL's manual make:
//! a certificate of version 1, one whose only name is its Common Name, and one that is marked as
//! an authority. Those three kinds are checked here, and all others by rustls.

use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, Error, RootCertStore};
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::{
    BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
};
use x509_cert::{Certificate, Version};

const MAX_INTERMEDIATES: usize = 6;

#[derive(Debug)]
pub(super) struct Authorities {
    roots: Vec<Certificate>,
    anchors: RootCertStore,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Authorities {
    pub fn new(
        trusted: Vec<CertificateDer>,
        checks_name: bool,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Self {
        let roots = trusted.iter().filter_map(|root| parse(root).ok()).collect();
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(trusted);
        Self { roots, anchors, checks_name, algorithms }
    }

    pub fn verify(
        &self,
        der: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        now: UnixTime,
    ) -> Result<(), Error> {
        let server = parse(der)?;
        let has_names = extension::<SubjectAltName>(&server)?.is_some();
        let is_authority = extension::<BasicConstraints>(&server)?.is_some_and(|it| it.ca);
        if has_names && !is_authority {
            let (server, all) = (ParsedCertificate::try_from(der)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(
                &server,
                &self.anchors,
                intermediates,
                now,
                all,
            )?;
        } else {
            let intermediates: Vec<_> =
                intermediates.iter().filter_map(|it| parse(it).ok()).collect();
            self.follow_to_root(&server, &intermediates, now)?;
        }
        match (self.checks_name, has_names) {
            (false, _) => Ok(()),
            (true, true) => verify_server_name(&ParsedCertificate::try_from(der)?, name),
            (true, false) => check_common_name(&server, &name.to_str()),
        }
    }

    fn follow_to_root(
        &self,
        server: &Certificate,
        intermediates: &[Certificate],
        now: UnixTime,
    ) -> Result<(), Error> {
        let mut current = server;
        for intermediates_below in 0..=MAX_INTERMEDIATES + 1 {
            check_usable(current, now)?;
            if self.roots.contains(current) {
                return Ok(());
            }
            let mut issuers = self.roots.iter().chain(intermediates);
            let issuer = issuers.find(|issuer| {
                self.has_issued(issuer, current) && self.may_issue(issuer, intermediates_below)
            });
            current = issuer.ok_or(CertificateError::UnknownIssuer)?;
        }
        Err(CertificateError::UnknownIssuer.into())
    }

    fn has_issued(&self, issuer: &Certificate, subject: &Certificate) -> bool {
        let signed = (public_key(issuer), subject.tbs_certificate.to_der());
        let (Ok(key), Ok(message)) = signed else { return false };
        issuer.tbs_certificate.subject == subject.tbs_certificate.issuer
            && has_signed(&key, self.algorithms.all, &message, subject.signature.raw_bytes())
    }

    fn may_issue(&self, issuer: &Certificate, intermediates_below: usize) -> bool {
        // Version 1 has no way to mark an authority, so only the user's file can make it one.
        if issuer.tbs_certificate.version == Version::V1 {
            return self.roots.contains(issuer);
        }
        let (Ok(Some(limits)), Ok(usage)) =
            (extension::<BasicConstraints>(issuer), extension::<KeyUsage>(issuer))
        else {
            return false;
        };
        limits.ca
            && limits.path_len_constraint.is_none_or(|most| intermediates_below <= most.into())
            && usage.is_none_or(|usage| usage.key_cert_sign())
    }
}

/// Refuses a certificate that is out of date, is not for servers, or has a limit that is not
/// checked here.
fn check_usable(certificate: &Certificate, now: UnixTime) -> Result<(), Error> {
    let validity = &certificate.tbs_certificate.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet.into());
    }
    if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired.into());
    }
    let purposes = extension::<ExtendedKeyUsage>(certificate)?;
    if purposes.is_some_and(|purposes| !purposes.0.contains(&rfc5280::ID_KP_SERVER_AUTH)) {
        return Err(CertificateError::InvalidPurpose.into());
    }
    let known = [BasicConstraints::OID, KeyUsage::OID, ExtendedKeyUsage::OID, SubjectAltName::OID];
    for it in certificate.tbs_certificate.extensions.iter().flatten() {
        if it.extn_id == NameConstraints::OID || it.critical && !known.contains(&it.extn_id) {
            return Err(CertificateError::UnhandledCriticalExtension.into());
        }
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
    Err(Error::General(format!(
        "invalid peer certificate: it is for {}, and not valid for name {host}",
        name.escape_ascii()
    )))
}

pub(super) fn parse(der: &CertificateDer) -> Result<Certificate, Error> {
    Certificate::from_der(der).map_err(bad_encoding)
}

pub(super) fn public_key(of: &Certificate) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    of.tbs_certificate.subject_public_key_info.to_der().map(Into::into).map_err(bad_encoding)
}

/// Whether `key` has signed `message`, with any of `algorithms`.
pub(super) fn has_signed(
    key: &SubjectPublicKeyInfoDer,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    let Ok(key) = webpki::RawPublicKeyEntity::try_from(key) else { return false };
    algorithms.iter().any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
}

fn extension<'a, T: Decode<'a> + AssociatedOid>(of: &'a Certificate) -> Result<Option<T>, Error> {
    Ok(of.tbs_certificate.get().map_err(bad_encoding)?.map(|(_is_critical, value)| value))
}

fn bad_encoding(_: x509_cert::der::Error) -> Error {
    CertificateError::BadEncoding.into()
}
