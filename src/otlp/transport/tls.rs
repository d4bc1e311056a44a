//! The forwarder's TLS settings: the certificates that it trusts, and its own if it has one.

use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, InconsistentKeys, RootCertStore};

use crate::otlp::settings::Settings;

pub(super) fn config(settings: &Settings) -> Result<ClientConfig, String> {
    let mut roots = RootCertStore::empty();
    match &settings.certificate {
        Some(path) => roots.add_parsable_certificates(certificates(path)?),
        None if settings.uri.scheme_str() == Some("https") => {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs)
        }
        None => (0, 0),
    };
    // Named, since rustls panics for want of a default where the service brings a second provider.
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions();
    let builder = builder
        .map_err(|error| format!("cannot set up TLS: {error}"))?
        .with_root_certificates(roots);
    let Some((certificate, key)) = &settings.client_identity else {
        return Ok(builder.with_no_client_auth());
    };
    let unusable =
        |error: &dyn std::fmt::Display| format!("cannot use the key in {}: {error}", key.display());
    let private_key = PrivateKeyDer::from_pem_file(key).map_err(|error| unusable(&error))?;
    let private_key =
        provider.key_provider.load_private_key(private_key).map_err(|error| unusable(&error))?;
    // Not `with_client_auth_cert`, which refuses a certificate that rustls cannot parse, such as
    // one of version 1. That is for the server to judge.
    let identity = CertifiedKey::new(certificates(certificate)?, private_key);
    if identity.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        return Err(unusable(&format_args!("it is not the key of {}", certificate.display())));
    }
    Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        Ok(_) => Err(format!("{} holds no PEM certificate", path.display())),
        Err(error) => Err(format!("cannot read the certificates in {}: {error}", path.display())),
    }
}
