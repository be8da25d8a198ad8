//! The shape of errors, and routing.

use fencepost_support::*;

#[test]
fn every_error_is_a_problem_document() {
    let api = shared();
    let grant = api.grant();
    for answer in [
        api.call("acquire", json!({})),
        api.without_key().get("/v1/leases", &[]),
        api.release(&with(&grant, json!({"secret": unique("guess")}))),
        api.get("/v1/nothing", &[]),
        api.get("/v1/acquire", &[]),
        api.call("acquire", json!({"lease": grant["lease"], "holder": "B"})),
    ] {
        assert_eq!(
            answer.header("content-type"),
            Some("application/problem+json")
        );
        assert_eq!(answer.json["status"], answer.status);
        for field in ["type", "title", "code", "detail"] {
            assert!(
                !answer.json[field].as_str().unwrap().is_empty(),
                "{}",
                answer.text
            );
        }
    }
}

#[test]
fn a_grant_is_json_that_no_cache_may_keep() {
    let answer = workerd::shared().call("acquire", new_request());
    assert_eq!(answer.header("content-type"), Some("application/json"));
    assert_eq!(answer.header("cache-control"), Some("no-store"));
}

#[test]
fn an_unknown_route_is_not_found() {
    for path in ["/v1/nothing", "/v1/acquire/more", "/v2/acquire"] {
        shared().post(path, new_request()).refused(404, "not_found");
    }
}

#[test]
fn a_wrong_method_is_told_the_right_one() {
    for (method, path, allowed) in [
        ("GET", "/v1/acquire", "POST"),
        ("PUT", "/v1/write", "POST"),
        ("POST", "/v1/state", "GET"),
        ("DELETE", "/v1/lease", "GET"),
        ("POST", "/healthz", "GET"),
    ] {
        let answer = shared().send(method, path, &[], "");
        assert_eq!(answer.status, 405, "{method} {path}");
        let allow = answer.header("allow").unwrap();
        assert!(
            allow.contains(allowed) && !allow.contains(method),
            "{path}: {allow}"
        );
    }
}
