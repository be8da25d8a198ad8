//! Rewrites the document that the Worker serves.

fn main() -> std::io::Result<()> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../src/openapi.json");
    std::fs::write(path, format!("{:#}\n", fencepost_openapi::document()))
}
