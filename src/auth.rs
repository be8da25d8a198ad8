//! Bearer keys: the root key, and scoped keys that carry their own claims.
//!
//! A scoped key is `fp_CLAIMS.SIGNATURE`. The signature turns away a made-up
//! key without a query. It is not what grants access: every statement also
//! requires a row with the key's digest, so even a leaked signing secret
//! forges nothing.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use crate::protocol::access::{Caller, Claims, Role, Scope};
use crate::protocol::digest::digest;
use crate::protocol::refusal::{Code, Refusal};

const MIN_ROOT_KEY_LENGTH: usize = 16;

pub struct Keyring {
    root_digest: String,
    signer: Hmac<Sha256>,
    /// Former root keys, which only vouch for the scoped keys that they signed.
    former: Vec<Hmac<Sha256>>,
}

impl Keyring {
    /// `former` holds earlier root keys, separated by white space.
    pub fn new(root: &str, former: &str) -> Result<Self, Refusal> {
        let root = root.trim();
        let signer = |key: &str| Hmac::new_from_slice(key.as_bytes()).ok();
        let Some(current) = signer(root).filter(|_| root.len() >= MIN_ROOT_KEY_LENGTH) else {
            let detail = format!(
                "The secret ADMIN_KEY is unset or shorter than {MIN_ROOT_KEY_LENGTH} characters, so the service is closed. \
                 Set it to a long random string: in .dev.vars locally (`npm start` writes one), \
                 or with `npx wrangler secret put ADMIN_KEY`."
            );
            return Err(Refusal::new(Code::NotConfigured, detail));
        };
        Ok(Self {
            root_digest: key_id(root),
            signer: current,
            former: former.split_whitespace().filter_map(signer).collect(),
        })
    }

    /// The bearer of an `Authorization` header.
    pub fn authenticate(&self, header: Option<&str>) -> Result<Caller, Refusal> {
        let key = header
            .and_then(|header| header.trim().split_once([' ', '\t']))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, key)| key.trim_start())
            .ok_or_else(|| {
                Refusal::new(
                    Code::Unauthorized,
                    "Send a key in the header `Authorization: Bearer KEY`.",
                )
            })?;
        // Digests have one length, so the time taken tells nothing of the root key's.
        let key_id = key_id(key);
        if key_id.as_bytes().ct_eq(self.root_digest.as_bytes()).into() {
            return Ok(Caller::root());
        }
        match self.verify(key) {
            Some(claims) => Ok(Caller { key_id, claims }),
            None => Err(Refusal::new(
                Code::Unauthorized,
                "This is not a key of this service. Check that it was copied whole.",
            )),
        }
    }

    /// A key for `claims`. The random `salt` makes it unguessable, and unlike any other.
    pub fn sign(&self, claims: &Claims, salt: &str) -> String {
        let claims = serde_json::json!([claims.name, claims.role, claims.scope, salt]).to_string();
        let signed = format!("fp_{}", URL_SAFE_NO_PAD.encode(claims));
        let signature = self
            .signer
            .clone()
            .chain_update(&signed)
            .finalize()
            .into_bytes();
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
    }

    fn verify(&self, key: &str) -> Option<Claims> {
        let (signed, signature) = key.split_once('.')?;
        let signature = URL_SAFE_NO_PAD.decode(signature).ok()?;
        let mut signers = std::iter::once(&self.signer).chain(&self.former);
        signers.find(|signer| {
            (*signer)
                .clone()
                .chain_update(signed)
                .verify_slice(&signature)
                .is_ok()
        })?;
        let claims = URL_SAFE_NO_PAD.decode(signed.strip_prefix("fp_")?).ok()?;
        let (name, role, scope, _salt): (String, Role, Scope, &str) =
            serde_json::from_slice(&claims).ok()?;
        Some(Claims { name, role, scope })
    }
}

/// The id under which a key is stored and listed.
pub fn key_id(key: &str) -> String {
    digest([key])
}
