use fencepost_support::*;

/// The Worker's structured lines, up to that of a last request which this sends.
fn lines(server: &Server) -> Vec<Value> {
    server.get("/v1/end-of-test", &[]).refused(404, "not_found");
    let mut lines: Vec<Value> = Vec::new();
    eventually("the last line is logged", || {
        lines = server
            .logs()
            .iter()
            .filter_map(|line| line.parse().ok())
            .collect();
        lines.last().is_some_and(|line| line["code"] == "not_found")
    });
    lines.pop();
    lines
}

#[test]
fn each_refusal_logs_one_structured_line_and_a_success_none() {
    let server = Server::start();
    let grant = server.grant();
    server.write(&grant, json!({"set": {"k": 1}})).ok();
    let refusals = [
        server.without_key().get("/v1/leases", &[]),
        server.call(
            "acquire",
            json!({"lease": "forged\n{\"code\":\"line\"}", "holder": "B"}),
        ),
        server.call("acquire", json!({"lease": grant["lease"], "holder": "B"})),
        server.write(&grant, json!({"set": {"k": 2}})),
        server.release(&with(&grant, json!({"secret": unique("guess")}))),
        server.get("/v1/write", &[]),
    ];
    server.release(&grant).ok();
    let summary = |problem: &Value| json!([problem["status"], problem["code"]]);
    let logged: Vec<_> = lines(&server).iter().map(summary).collect();
    assert_eq!(logged, refusals.map(|answer| summary(&answer.json)));
}

#[test]
fn no_key_secret_or_value_reaches_the_log() {
    let server = Server::start();
    let hidden = unique("hidden");
    let request = with(&new_request(), json!({"secret": hidden, "meta": hidden}));
    let grant = server.call("acquire", request.clone()).ok();
    server.write(&grant, json!({"set": {"k": hidden}})).ok();
    let stale = with(
        &proof(&grant),
        json!({"op": "write", "token": 1, "set": {"k": hidden}}),
    );
    server.call("batch", json!({"ops": [stale]})).ok();
    let refusals = [
        server.with_key(&hidden).get("/v1/leases", &[]),
        server.get("/v1/leases", &[("api_key", server.key())]),
        server.delete(&format!("/v1/keys/{hidden}")),
        server.call("acquire", with(&request, json!({"holder": "B"}))),
        server.call(
            "acquire",
            with(&new_request(), json!({"lease": grant["lease"]})),
        ),
        server.write(&grant, json!({"set": {"k": [hidden]}})),
        server.write(&grant, json!({"set": hidden})),
        server.write(&grant, json!({"set": {"k": 1}, "token": hidden})),
        server.write(
            &grant,
            json!({"set": {"k": 1}, "secret": format!("{hidden}é")}),
        ),
        server.write_text(&grant, &format!(r#""set": {{"k": {hidden}}}"#)),
    ];
    assert!(refusals.iter().all(|answer| answer.status >= 400));
    assert!(lines(&server).len() >= refusals.len());
    for line in server.logs() {
        assert!(
            !line.contains(&hidden) && !line.contains(server.key()),
            "{line}"
        );
    }
}

#[test]
fn a_key_that_is_missing_is_not_logged_and_an_unknown_error_is_without_what_it_quotes() {
    let server = traced();
    let read = || server.get("/v1/state", &[("lease", "board"), ("key", "plan")]);
    read().refused(404, "not_found");
    let error = Fault::d1().error("D1_ERROR: something new near 'a-users-value'");
    server.probe().inject(error);
    read().refused(503, "unavailable");
    let causes = column(&lines(&server).into(), "cause");
    assert_eq!(causes, ["unknown error: d1_error: something new near"]);
}
