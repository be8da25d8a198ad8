use fencepost_worker::openapi::DOCUMENT;
use serde_json::Value;

#[test]
fn the_served_document_is_what_the_rust_types_generate() {
    let served: Value = serde_json::from_str(DOCUMENT).unwrap();
    assert!(
        served == fencepost_openapi::document(),
        "src/openapi.json is out of date. Run: npm run exec -- cargo run -p fencepost-openapi"
    );
}
