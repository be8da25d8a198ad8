//! Who is in the way.

use fencepost_support::*;

use super::{expired_share, kept_out, paths, reading, share};

fn holders(query: &[(&str, &str)]) -> Value {
    shared().get("/v1/holders", query).ok()
}

#[test]
fn holders_are_those_on_the_name_above_it_and_under_it() {
    let names = paths(["", "src/", "src/a", "src/x/b", "src2", "docs/"]);
    for name in &names {
        share(name, "reader");
    }
    let overlapping = |name| text_column(&holders(&[("lease", name)])["holders"], "lease");
    assert_eq!(overlapping(&names[1]), names[..4]);
    assert_eq!(overlapping(&names[2]), names[..3]);
    assert_eq!(overlapping(&names[0]).len(), 6);
    let under = holders(&[("prefix", names[1].trim_end_matches('/'))]);
    assert_eq!(text_column(&under["holders"], "lease"), names[1..5]);
}

#[test]
fn each_holder_is_shown_with_its_mode_and_meta_and_without_its_secret() {
    let [top, a, b] = paths(["", "a", "b"]);
    let meta = r#"{"z": 1.0, "a": 12345678901234567890123}"#;
    let request = body_with(&one(&a, "writer"), &format!("\"meta\": {meta}"));
    let writer = shared().call_with_bytes("acquire", request).ok();
    let reader = share(&b, "reader");
    let answer = shared().get("/v1/holders", &[("lease", &top)]);
    assert!(answer.text.contains(meta) && !answer.text.contains("secret"));
    assert_has(&answer.ok(), json!({"waiting": [], "more": false}));
    for (index, (grant, mode)) in [(writer, "exclusive"), (reader, "shared")]
        .iter()
        .enumerate()
    {
        let shown = &answer.json["holders"][index];
        for field in ["lease", "holder", "token", "expires_at"] {
            assert_eq!(shown[field], grant[field]);
        }
        assert_eq!(shown["mode"], *mode);
        assert!((1..=LONG_MS).contains(&number(&shown["remaining_ms"])));
    }
}

#[test]
fn grants_that_have_ended_or_run_out_are_not_holders() {
    let (server, [top, a, b, c]) = (shared(), paths(["", "a", "b", "c"]));
    server.release(&server.hold(&a, "a")).ok();
    server.release(&share(&a, "a")).ok();
    server.acquire(&b, "a", 1000);
    expired_share(&c);
    assert_has(
        &holders(&[("lease", &top)]),
        json!({"holders": [], "expired": []}),
    );
}

#[test]
fn waiters_are_shown_once_each_in_order_until_they_leave() {
    let (server, [src, a, b, other]) = (shared(), paths(["src/", "src/a", "src/b", "other"]));
    server.call("acquire", many(&[&src, &other], "holder")).ok();
    let requests = [
        many(&[&a, &b], "first"),
        one(&other, "elsewhere"),
        reading(&src, "second"),
    ];
    for request in &requests {
        server.take_place(request);
    }
    let waiting = |name| holders(&[("lease", name)])["waiting"].take();
    assert_eq!(column(&waiting(&src), "holder"), ["first", "second"]);
    assert_eq!(text_column(&waiting(&b), "lease"), [&*b, &src]);
    assert!(number(&waiting(&a)[0]["since"]) <= number(&waiting(&a)[1]["since"]));
    let secret = json!({"secret": requests[0]["secret"]});
    server.call("leave", secret).ok();
    assert_eq!(column(&waiting(&src), "holder"), ["second"]);
}

#[test]
fn a_queued_refusal_names_who_waits_ahead() {
    let [src, a, b] = paths(["src/", "src/a", "src/b"]);
    shared().hold(&a, "holder");
    shared().take_place(&one(&src, "sweeper"));
    let refusal = kept_out(one(&b, "newcomer"), "queued");
    assert_eq!(refusal["conflicts"], json!([]));
    assert_eq!(refusal["waiting"], holders(&[("lease", &b)])["waiting"]);
    assert_has(
        &refusal["waiting"][0],
        json!({"lease": src, "holder": "sweeper"}),
    );
}

#[test]
fn more_says_that_a_list_was_cut_short() {
    let lease = unique("lease");
    let page = |limit| holders(&[("lease", &lease), ("limit", limit)]);
    for holder in ["a", "b"] {
        share(&lease, holder);
    }
    assert_eq!(column(&page("1")["holders"], "holder"), ["a"]);
    assert_eq!([&page("1")["more"], &page("2")["more"]], [true, false]);
    for holder in ["x", "y", "z"] {
        shared().take_place(&one(&lease, holder));
    }
    assert_eq!(column(&page("2")["waiting"], "holder"), ["x", "y"]);
    assert_eq!([&page("2")["more"], &page("3")["more"]], [true, false]);
}

#[test]
fn one_holders_grants_are_found_with_those_that_it_let_run_out() {
    let (server, agent) = (shared(), unique("agent"));
    let [top, live, read, lapsed, taken, others] = paths(["", "a", "b", "c", "d", "e"]);
    server.hold(&live, &agent);
    share(&read, &agent);
    server.hold(&unique("elsewhere"), &agent);
    server.hold(&others, "other");
    server.acquire(&lapsed, &agent, 1000);
    server.successor(&server.expired_grant(&taken, &agent));
    for subject in ["prefix", "lease"] {
        let found = holders(&[(subject, &top), ("holder", &agent)]);
        assert_eq!(text_column(&found["holders"], "lease"), [&*live, &read]);
        assert_eq!(text_column(&found["expired"], "lease"), [&*lapsed]);
    }
}

#[test]
fn holders_are_asked_for_by_lease_or_by_prefix() {
    let both = shared().get("/v1/holders", &[("lease", "a"), ("prefix", "a")]);
    invalid(both, &["prefix", "lease"]);
}
