//! The one hash by which secrets, keys and requests are stored and compared.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

/// The first 144 bits of the SHA-256 of `parts`, as 24 URL-safe characters.
///
/// Each part is preceded by its length, so no two lists share an input.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    URL_SAFE_NO_PAD.encode(hash.finalize().split_at(18).0)
}
