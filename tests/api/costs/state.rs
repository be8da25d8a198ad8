//! Keeping, listing and erasing read the same rows however much else is stored.

use fencepost_support::tables::{copy_keys, copy_lease};
use fencepost_support::*;

#[test]
fn keeping_listing_and_erasing_cost_the_same_among_20_000_more_keys_and_names() {
    let server = metered();
    let costs = |lease: &str, more: u64| {
        let grant = server.hold(lease, "a");
        server.set(&grant, json!({"k": 0})).ok();
        copy_lease(&server, lease, more);
        copy_keys(&server, lease, more, "");
        let keeping = |seq: u64| json!({"seq": seq, "set": {"k": seq}, "keep": 1});
        server.write(&grant, keeping(2)).ok();
        let small = format!("{lease}+");
        let write = json!({"set": {"k": 1}, "then": "release"});
        server.write(&server.hold(&small, "a"), write).ok();
        let list = |api: &Client, query: &[(&str, &str)]| {
            api.get(
                "/v1/state",
                &[&[("lease", lease), ("limit", "2")], query].concat(),
            )
        };
        let requests: [&dyn Fn(&Client) -> Answer; 4] = [
            &|api| api.write(&grant, keeping(3)),
            &|api| list(api, &[("key", "k"), ("versions", "true")]),
            &|api| list(api, &[("reverse", "true"), ("values", "false")]),
            &|api| api.call("erase", json!({"prefix": small})),
        ];
        requests.map(|request| measure(&server, &server, |api| request(api).ok()).0)
    };
    let few = costs("few", 10);
    println!("{few:?}");
    assert_eq!(few, costs("many", 20_000));
}
