//! Proving a grant, and a grant on a directory above.

use fencepost_support::*;

use super::{paths, share};

fn covers(grant: &Value, name: &str) -> Answer {
    shared().present("check", grant, json!({"lease": name, "covering": true}))
}

#[test]
fn a_secret_is_verified_if_one_is_sent() {
    let server = shared();
    for (grant, mode) in [
        (server.grant(), "exclusive"),
        (share(&unique("lease"), "A"), "shared"),
    ] {
        let live = json!({"live": true, "holder": "A", "lease": grant["lease"], "mode": mode});
        assert_has(&server.check(&grant).ok(), live.clone());
        assert_has(&server.call("check", grant.clone()).ok(), live);
        let guess = || server.present("check", &grant, json!({"secret": fresh_secret()}));
        guess().refused(403, "wrong_secret");
        server.release(&grant).ok();
        guess().refused(403, "wrong_secret");
        server.check(&grant).refused(409, "lease_released");
    }
}

#[test]
fn covering_accepts_a_grant_on_the_name_or_a_directory_above_and_names_it() {
    let [src, file, deep, beside, top] = paths(["src/", "src/a", "src/x/y/", "src2", ""]);
    let grant = shared().hold(&src, "a");
    for name in [&src, &file, &deep] {
        assert_eq!(covers(&grant, name).ok()["lease"], src);
    }
    for name in [&beside, &top, src.trim_end_matches('/')] {
        covers(&grant, name).refused(409, "unknown_token");
    }
    shared()
        .present("check", &grant, json!({"lease": file}))
        .refused(409, "unknown_token");
    covers(&with(&grant, json!({"secret": fresh_secret()})), &file).refused(403, "wrong_secret");
}

#[test]
fn covering_says_what_became_of_the_directorys_grant() {
    let (server, [src, file]) = (shared(), paths(["src/", "src/a"]));
    server.release(&server.hold(&file, "earlier")).ok();
    let grant = server.hold(&src, "a");
    covers(&grant, &file).ok();
    server.revoke(&grant);
    assert_eq!(
        covers(&grant, &file).refused(409, "lease_revoked")["lease"],
        src
    );
    server.hold(&src, "b");
    let refusal = covers(&grant, &file).refused(409, "stale_token");
    assert_eq!(refusal["current_holder"], "b");
}

#[test]
fn covering_finds_a_live_directory_above_a_name_that_was_released() {
    let [src, file] = paths(["src/", "src/a"]);
    let both = shared().call("acquire", many(&[&src, &file], "a")).ok();
    let grant = &both["grants"][1];
    assert_eq!(covers(grant, &file).ok()["lease"], file);
    shared().release(grant).ok();
    assert_eq!(covers(grant, &file).ok()["lease"], src);
}

#[test]
fn covering_says_that_a_grant_is_only_shared() {
    let [src, file] = paths(["src/", "src/a"]);
    let live = covers(&share(&src, "reader"), &file).ok();
    assert_has(&live, json!({"lease": src, "mode": "shared"}));
}
