//! A key sees and touches only leases under its prefixes.

use fencepost_support::*;

/// A writer for `a/` and `c/` in a team's directory, which also has a lease in each of `a/` to `d/`.
pub struct Team {
    pub dir: String,
    pub agent: Client,
}

impl Team {
    pub fn new() -> Self {
        let dir = directory();
        let agent = shared().scoped("write", &[&format!("{dir}c/"), &format!("{dir}a/")]);
        Self { dir, agent }
    }

    pub fn with_leases() -> Self {
        let team = Self::new();
        for name in ["a/1", "b/1", "c/1", "d/1", "a", "a0"] {
            shared().hold(&team.name(name), "someone");
        }
        team
    }

    pub fn name(&self, rest: &str) -> String {
        format!("{}{rest}", self.dir)
    }
}

#[test]
fn a_wider_list_shows_only_the_scope_on_every_page() {
    let team = Team::with_leases();
    for filter in [
        ("prefix", ""),
        ("prefix", &team.dir),
        ("status", "held"),
        ("holder", "someone"),
    ] {
        let (mut listed, mut after) = (Vec::new(), Some(String::new()));
        while let Some(cursor) = after {
            let page = team
                .agent
                .get("/v1/leases", &[filter, ("limit", "1"), ("after", &cursor)])
                .ok();
            listed.extend(column(&page["leases"], "lease"));
            after = page["next"].as_str().map(str::to_owned);
        }
        assert_eq!(listed, [team.name("a/1"), team.name("c/1")], "{filter:?}");
    }
}

#[test]
fn another_keys_list_cursor_opens_nothing() {
    let team = Team::with_leases();
    let page = shared()
        .get("/v1/leases", &[("prefix", &team.dir), ("limit", "3")])
        .ok();
    let rest = team
        .agent
        .get("/v1/leases", &[("after", text(&page["next"]))])
        .ok();
    assert_eq!(column(&rest["leases"], "lease"), [team.name("c/1")]);
}

#[test]
fn wider_history_shows_only_the_scope() {
    let team = Team::with_leases();
    for prefix in ["", &team.dir] {
        let events = team.agent.history(("prefix", prefix));
        assert_eq!(
            column(&events.into(), "lease"),
            [team.name("a/1"), team.name("c/1")]
        );
    }
}

#[test]
fn overlapping_prefixes_show_and_count_a_lease_once() {
    let dir = directory();
    let agent = shared().scoped("write", &[&format!("{dir}a/"), &dir]);
    agent.hold(&format!("{dir}a/1"), "a");
    assert_eq!(items(&agent.get("/v1/leases", &[]).ok()["leases"]).len(), 1);
    assert_eq!(agent.history(("prefix", "")).len(), 1);
    assert_eq!(agent.get("/v1/stats", &[]).ok()["leases_held"], 1);
}

#[test]
fn a_refusal_does_not_reveal_a_grant_or_reservation_outside_the_scope() {
    let team = Team::new();
    let request = with(
        &one(&team.dir, "hidden-holder"),
        json!({"meta": "hidden-meta"}),
    );
    let above = shared().post("/v1/acquire", request).ok();
    let assert_discreet = || {
        for path in ["/v1/acquire", "/v1/claim"] {
            let refusal = team
                .agent
                .post(path, many(&[team.name("a/1")], "a"))
                .refused(409, "held");
            assert_eq!(refusal["conflicts"], json!([]));
            assert!(!refusal.to_string().contains("hidden"), "{refusal}");
        }
    };
    assert_discreet();
    shared()
        .release(&with(&above, json!({"reserve_for": "hidden-heir"})))
        .ok();
    assert_discreet();
}

#[test]
fn a_failed_resume_does_not_reveal_who_holds_the_directory_above() {
    let team = Team::new();
    let old = team.agent.hold(&team.name("a/1"), "a");
    team.agent.release(&old).ok();
    shared().hold(&team.dir, "hidden-holder");
    let resume = with(
        &one(&team.name("a/1"), "a"),
        json!({"if_token": old["token"]}),
    );
    let refusal = team
        .agent
        .post("/v1/acquire", resume)
        .refused(409, "stale_token");
    assert!(!refusal.to_string().contains("hidden"), "{refusal}");
}

#[test]
fn a_key_may_hold_its_own_directory_but_not_the_one_above() {
    let team = Team::new();
    team.agent
        .try_hold(&team.dir, "a")
        .refused(403, "forbidden");
    team.agent.hold(&team.name("a/"), "a");
}

#[test]
fn one_name_outside_the_scope_forbids_a_whole_acquire_or_claim() {
    let team = Team::new();
    for path in ["/v1/acquire", "/v1/claim"] {
        team.agent
            .post(path, many(&[team.name("a/1"), team.name("b/1")], "a"))
            .refused(403, "forbidden");
    }
    assert_eq!(shared().history(("prefix", &team.dir)).len(), 0);
}

#[test]
fn one_name_outside_the_scope_forbids_a_whole_renew_or_release() {
    let team = Team::new();
    let all = shared()
        .post(
            "/v1/acquire",
            many(&[team.name("a/1"), team.name("b/1")], "a"),
        )
        .ok();
    for path in ["/v1/renew", "/v1/release"] {
        team.agent.post(path, &all).refused(403, "forbidden");
    }
    shared().check(&all["grants"][0]).ok();
}

#[test]
fn a_secret_from_outside_the_scope_reveals_nothing_of_its_grant() {
    let team = Team::new();
    let outside = shared().hold(&team.name("b/hidden"), "hidden-holder");
    let borrowed = with(
        &many(&[team.name("a/1")], "a"),
        json!({"secret": outside["secret"]}),
    );
    for path in ["/v1/acquire", "/v1/claim"] {
        let refusal = team
            .agent
            .post(path, &borrowed)
            .refused(409, "secret_reused");
        assert!(!refusal.to_string().contains("hidden"), "{refusal}");
    }
}

#[test]
fn prefixes_are_plain_text_compared_after_normalisation() {
    let dir = directory();
    let agent = shared().scoped(
        "write",
        &[&format!("{dir}%_"), &format!("{dir}cafe\u{301}/")],
    );
    agent.hold(&format!("{dir}%_x"), "a");
    agent.hold(&format!("{dir}caf\u{e9}/menu"), "a");
    agent
        .try_hold(&format!("{dir}abx"), "a")
        .refused(403, "forbidden");
}

#[test]
fn an_admin_lists_and_deletes_only_keys_within_its_prefixes() {
    let (mine, other) = (directory(), directory());
    let admin = shared().mint("admin", &[&mine]);
    let inner = shared().mint("write", &[&format!("{mine}x/")]);
    let straddling = shared().mint("read", &[&mine, &other]);
    let client = shared().with_key(text(&admin["key"]));
    let mut listed = column(&client.get("/v1/keys", &[]).ok()["keys"], "id");
    listed.retain(|id| *id != admin["id"]);
    assert_eq!(listed, [text(&inner["id"])]);
    client
        .delete(&format!("/v1/keys/{}", text(&straddling["id"])))
        .refused(404, "not_found");
    shared()
        .with_key(text(&straddling["key"]))
        .get("/v1/whoami", &[])
        .ok();
}
