//! The service is closed by default.

use fencepost_support::*;

const POSTS: &[&str] = &[
    "acquire",
    "renew",
    "release",
    "write",
    "check",
    "claim",
    "leave",
    "revoke",
    "reopen",
    "batch",
    "keys",
    "recover",
    "commit",
    "tasks",
    "fail",
    "tasks/retry",
    "tasks/cancel",
    "tasks/purge",
    "erase",
    "close",
    "restore",
    "restore/start",
];
const GETS: &[&str] = &[
    "lease", "leases", "state", "events", "keys", "stats", "whoami", "holders", "tasks", "queues",
    "backup",
];

fn every_route(api: &Client) -> impl Iterator<Item = Answer> {
    let posts = POSTS.iter().map(|route| api.call(route, new_request()));
    posts.chain(
        GETS.iter()
            .map(|route| api.get(&format!("/v1/{route}"), &[])),
    )
}

#[track_caller]
fn assert_not_configured(answer: Answer, advice: &str) {
    let problem = answer.refused(503, "not_configured");
    assert!(
        problem["detail"].as_str().unwrap().contains(advice),
        "{problem}"
    );
}

#[test]
fn every_route_needs_a_key() {
    for answer in every_route(&shared().without_key()) {
        answer.refused(401, "unauthorized");
        assert!(
            answer
                .header("www-authenticate")
                .unwrap()
                .starts_with("Bearer")
        );
    }
}

#[test]
fn nothing_but_the_whole_key_is_accepted() {
    let (key, request) = (shared().key(), new_request());
    for header in [
        "Bearer".to_owned(),
        format!("Bearer {}", &key[..key.len() - 1]),
        format!("Bearer {key}0"),
        format!("Bearer {}", unique("guess")),
        format!("Basic {key}"),
    ] {
        let api = shared().with_header("authorization", &header);
        api.post("/v1/acquire", &request)
            .refused(401, "unauthorized");
    }
    assert_eq!(shared().call("acquire", request).ok()["replayed"], false);
}

#[test]
fn without_a_root_key_every_route_says_how_to_set_one() {
    let server = Server::builder().var("ADMIN_KEY", "").start();
    for api in [server.without_key(), server.with_key("")] {
        every_route(&api).for_each(|answer| assert_not_configured(answer, "secret put ADMIN_KEY"));
    }
}

#[test]
fn a_root_key_under_16_characters_opens_nothing() {
    let (short, enough) = ("k".repeat(15), "k".repeat(16));
    let server = Server::builder().var("ADMIN_KEY", &short).start();
    every_route(&server.with_key(&short)).for_each(|answer| assert_not_configured(answer, "16"));
    server.restart_with(&[("ADMIN_KEY", &enough)]);
    server.with_key(&enough).grant();
}

#[test]
fn without_migrations_a_request_says_how_to_apply_them() {
    let server = Server::builder().no_migrate().start();
    assert_not_configured(server.call("acquire", new_request()), "npm run deploy");
    assert_not_configured(server.get("/v1/leases", &[]), "npm run deploy");
}

#[test]
fn healthz_needs_no_key_and_no_database() {
    let server = Server::builder()
        .var("ADMIN_KEY", "")
        .no_migrate()
        .probe()
        .start();
    let health = server.without_key().get("/healthz", &[]).ok();
    assert_eq!(
        health,
        json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")})
    );
    assert!(server.probe().trips().is_empty());
}
