//! A name that ends in `/` covers every name under it.

use fencepost_support::*;

/// Whether a grant on either name keeps the other from being granted.
fn conflict(a: &str, b: &str) -> bool {
    let blocks = |held: &str, wanted: &str| {
        let (server, root) = (shared(), directory());
        server.hold(&format!("{root}{held}"), "first");
        let answer = server.try_hold(&format!("{root}{wanted}"), "second");
        if answer.status == 200 {
            return false;
        }
        let refusal = answer.refused(409, "held");
        assert_eq!(
            column(&refusal["conflicts"], "lease"),
            [format!("{root}{held}")]
        );
        true
    };
    let forward = blocks(a, b);
    assert_eq!(forward, blocks(b, a), "{a} and {b} conflict one way only");
    forward
}

#[test]
fn a_directory_conflicts_with_everything_above_and_under_it() {
    for other in [
        "repo/src/a.rs",
        "repo/src/x/y/z",
        "repo/src/x/",
        "repo/",
        "repo/src//",
    ] {
        assert!(conflict("repo/src/", other), "{other}");
    }
}

#[test]
fn a_directory_does_not_conflict_with_names_that_only_start_alike() {
    for other in [
        "repo/src2",
        "repo/src",
        "repo/src0",
        "repo/src.",
        "repo/SRC/a",
        "repo",
    ] {
        assert!(!conflict("repo/src/", other), "{other}");
    }
}

#[test]
fn a_name_without_a_final_slash_covers_nothing() {
    assert!(!conflict("repo/src", "repo/src/a.rs"));
}

#[test]
fn a_directory_covers_names_in_any_script() {
    assert!(conflict("文書/", "文書/\u{10FFFF}\u{10FFFF}"));
    assert!(conflict("caf\u{e9}/", "caf\u{e9}/\u{1F600}/menu"));
}

#[test]
fn a_directory_covers_names_that_spell_it_in_another_normal_form() {
    let (server, dir) = (shared(), directory());
    server.hold(&format!("{dir}caf\u{e9}/"), "first");
    server
        .try_hold(&format!("{dir}cafe\u{301}/menu"), "second")
        .refused(409, "held");
}

#[test]
fn wildcard_characters_in_a_directory_are_plain() {
    assert!(!conflict("%/", "a/b"));
    assert!(!conflict("_/", "a/b"));
    assert!(conflict("%'\"\\/", "%'\"\\/b"));
}

#[test]
fn a_directory_covers_a_name_200_levels_down() {
    assert!(conflict("a/", &"a/".repeat(200)));
}

#[test]
fn a_refusal_lists_every_live_lease_under_the_directory() {
    let (server, dir) = (shared(), directory());
    let live = [format!("{dir}a"), format!("{dir}b/c")];
    server.post("/v1/acquire", many(&live, "files")).ok();
    server
        .release(&server.hold(&format!("{dir}ended"), "files"))
        .ok();
    let mut listed = text_column(
        &server.try_hold(&dir, "dir").refused(409, "held")["conflicts"],
        "lease",
    );
    listed.sort();
    assert_eq!(listed, live);
}

#[test]
fn a_directory_and_its_files_raced_for_are_never_both_granted() {
    for _ in 0..5 {
        let (server, dir) = (shared(), directory());
        let name = |i| {
            if i == 0 {
                dir.clone()
            } else {
                format!("{dir}{i}")
            }
        };
        let granted = at_once(6, |i| server.try_hold(&name(i), "racer").status == 200);
        assert!(
            granted[1..].iter().all(|file| *file != granted[0]),
            "{granted:?}"
        );
    }
}

#[test]
fn the_holder_of_an_expired_file_is_fenced_once_the_directory_is_granted() {
    let (server, dir) = (shared(), directory());
    let file = format!("{dir}a.rs");
    let old = server.expired_grant(&file, "sleeper");
    server.hold(&dir, "sweeper");
    assert_eq!(server.event_types(&file), ["acquired", "expired"]);
    server
        .set(&old, json!({"k": 1}))
        .refused(409, "lease_expired");
}

#[test]
fn a_file_waiter_is_served_when_the_directory_is_released() {
    let (server, dir) = (shared(), directory());
    let grant = server.hold(&dir, "sweeper");
    let waiters =
        ["a", "b/c"].map(|file| Waiter::acquiring(server, one(&format!("{dir}{file}"), file)));
    server.release(&grant).ok();
    assert_eq!(
        waiters.map(|waiter| waiter.grant()["holder"].clone()),
        ["a", "b/c"]
    );
}

#[test]
fn a_directory_cannot_jump_a_waiter_for_one_of_its_files() {
    let (server, dir) = (shared(), directory());
    let file = format!("{dir}a.rs");
    let grant = server.hold(&file, "editor");
    server.take_place(&one(&file, "patient"));
    server.release(&grant).ok();
    assert_eq!(
        server.try_hold(&dir, "sweeper").refused(409, "held")["reason"],
        "queued"
    );
}

#[test]
fn one_request_may_name_a_directory_and_a_file_in_it() {
    let (server, dir) = (shared(), directory());
    let all = server
        .post("/v1/acquire", many(&[dir.clone(), format!("{dir}a")], "a"))
        .ok();
    assert_eq!(items(&all["grants"]).len(), 2);
}

#[test]
fn state_belongs_to_the_exact_name() {
    let (server, dir) = (shared(), directory());
    let file = format!("{dir}a.rs");
    let grant = server.hold(&dir, "sweeper");
    server.set(&grant, json!({"k": 1})).ok();
    server.read_key(&file, "k").refused(404, "not_found");
    server
        .set(&with(&grant, json!({"lease": file})), json!({"k": 2}))
        .refused(409, "unknown_token");
}
