//! A client from the `AWS_*` variables, and errors that give none of them away.

use std::time::Duration;
use std::{env, io};

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::{ClientConfigKey, Error, RetryConfig};

const SECRETS: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const ENDPOINTS: [&str; 3] = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
/// Each is a whole way to get credentials.
const CREDENTIALS: [&[&str]; 5] = [
    &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"],
    &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
    &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
    &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
    &["AWS_METADATA_ENDPOINT"],
];

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub(super) fn client(bucket: &str) -> io::Result<AmazonS3> {
    let refused = |message| Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
    // Left alone, the client would wait for a metadata service that only EC2 has.
    let is_set = |names: &&[&str]| names.iter().all(|name| variable(name).is_some());
    if !CREDENTIALS.iter().any(is_set) && variable("AWS_SKIP_SIGNATURE").as_deref() != Some("true")
    {
        return refused(
            "no AWS credentials are set\n  hint: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or see docs/storage.md for roles",
        );
    }
    let endpoint = ENDPOINTS.into_iter().find_map(variable).unwrap_or_default();
    if endpoint.contains('@') {
        return refused("the S3 endpoint's URL may not hold credentials");
    }
    // This fails only if the program has chosen a provider already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let retry = RetryConfig {
        max_retries: 6,
        retry_timeout: Duration::from_secs(120),
        ..RetryConfig::default()
    };
    // Not `from_env`, which takes a variable that is empty for one that is set.
    let settings = env::vars_os().filter_map(|(name, _)| {
        let name = name.to_str().filter(|name| name.starts_with("AWS_"))?;
        Some((name.to_ascii_lowercase().parse().ok()?, variable(name)?))
    });
    let builder =
        settings.fold(AmazonS3Builder::new(), |all, (key, value)| all.with_config(key, value));
    let mut builder = builder.with_bucket_name(bucket).with_retry(retry);
    if endpoint.starts_with("http://") {
        builder = builder.with_allow_http(true);
    }
    // A response is read as fast as the job uses it, so it is silence that must be short.
    for (name, key, value) in [
        ("AWS_TIMEOUT", ClientConfigKey::Timeout, "1h"),
        ("AWS_READ_TIMEOUT", ClientConfigKey::ReadTimeout, "60s"),
    ] {
        if variable(name).is_none() {
            builder = builder.with_config(AmazonS3ConfigKey::Client(key), value);
        }
    }
    builder.build().map_err(failure)
}

pub(super) fn failure(error: Error) -> io::Error {
    let mut text = error.to_string();
    // The rest of a refusal's XML repeats the request, with its key id and session token.
    if let Some((before, xml)) = text.find('<').map(|at| text.split_at(at)) {
        let field = |tag: &str| xml.split_once(tag)?.1.split('<').next();
        let fields: Vec<_> = ["<Code>", "<Message>"].into_iter().filter_map(field).collect();
        text = format!("{before}{}", fields.join(": "));
    }
    for secret in SECRETS.into_iter().filter_map(variable) {
        text = text.replace(&secret, "***");
    }
    match error {
        Error::NotFound { .. } => io::Error::new(io::ErrorKind::NotFound, text),
        Error::PermissionDenied { .. } | Error::Unauthenticated { .. } => {
            io::Error::new(io::ErrorKind::PermissionDenied, text)
        }
        _ => io::Error::other(text),
    }
}
