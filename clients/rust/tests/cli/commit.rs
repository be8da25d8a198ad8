//! `commit`, shared leases, `holders`, and `check` with a secret.

use fencepost_support::{Rule, Value, json, workerd::shared};

use crate::stage::Stage;

const BOTH: &str = "eval \"$(fencepost acquire $L/a $L/b --ttl 1h --export --quiet)\"";

/// The values of `n` under `$L/a` and `$L/b`.
fn stored(s: &Stage) -> Value {
    json!(["a", "b"].map(|name| {
        let lease = format!("{}/{name}", s.lease);
        let found = shared().get("/v1/state", &[("lease", &lease), ("key", "n")]);
        found.json["value"].clone()
    }))
}

#[test]
fn a_commit_writes_under_every_lease_or_under_none() {
    let s = Stage::new();
    let script = format!(
        "{BOTH}; fencepost put n 0; fencepost commit $L/a n 1 $L/b n -2
        fencepost revoke $L/b --token $FENCEPOST_TOKEN
        fencepost commit $L/a n 3 --holding $L/b 2> held || [ $? = 76 ]
        fencepost commit $L/a n 4 --delete $L/b n --json"
    );
    let ran = s.sh(&script).exits(76);
    let lost = json!([{"lease": format!("{}/b", s.lease), "code": "lease_revoked"}]);
    assert_eq!(ran.problem()["lost"], lost);
    assert_eq!(stored(&s), json!([1, -2]));
}

#[test]
fn a_commit_needs_the_shared_grant_on_what_it_read() {
    let s = Stage::new();
    let script = format!(
        "fencepost acquire $L/input --shared --ttl 1h --json > input; {BOTH}
        fencepost commit $L/a n 1 --grant input
        fencepost batch <<END > /dev/null\n[$(sed 's/^{{/{{\"op\": \"release\", /' input)]\nEND
        fencepost commit $L/a n 2 --grant input"
    );
    s.sh(&script).exits(76).says("lease_released");
    assert_eq!(stored(&s), json!([1, null]));
}

#[test]
fn a_commit_whose_answer_was_lost_is_a_replay_and_can_end_a_jobs_leases() {
    let (s, proxy) = Stage::proxied();
    proxy.rule(Rule::new("drop_answer").path("/v1/commit"));
    let commit = "fencepost commit $L/a n 1 $L/b n 2 --then complete --json";
    let answer = s.sh(&format!("fencepost run $L/a $L/b -- {commit}")).json();
    assert_eq!(answer["replayed"], true);
    assert_eq!(stored(&s), json!([1, 2]));
    s.sh("fencepost acquire $L/b").says("lease_completed");
}

#[test]
fn a_malformed_commit_says_what_is_wrong() {
    let s = Stage::new();
    s.write("junk", "{}");
    for (rest, why) in [
        ("$L n", "not a lease, a key and a value"),
        ("$L n 1", "Give --token and --secret"),
        ("$L n - $L/b n -", "Only one value"),
        ("$L n 1 --grant junk", "junk is not what"),
    ] {
        s.sh(&format!("fencepost commit {rest}")).exits(2).says(why);
    }
}

#[test]
fn shared_grants_coexist_keep_writers_out_and_write_nothing() {
    let s = Stage::new();
    let inner =
        "fencepost holders $L; fencepost acquire $L --wait 0 || [ $? = 75 ]; fencepost put n 1";
    let run = |holder| format!("fencepost run $L --shared --wait 0 --holder {holder} --");
    let ran = s.sh(&format!("{} {} sh -ec '{inner}'", run("r1"), run("r2")));
    let ran = ran.exits(65).says("lease_shared");
    let cells = |line: &str| Vec::from_iter(line.split_whitespace().skip(1).take(2)).join(" ");
    let rows = Vec::from_iter(ran.stdout.lines().map(cells));
    assert_eq!(rows, ["HOLDER STATE", "r1 shared", "r2 shared"]);
    assert_eq!(
        s.sh("fencepost holders $L --json").json()["holders"],
        json!([])
    );
}

#[test]
fn check_proves_a_secret_and_finds_the_covering_directory() {
    let s = Stage::new();
    s.sh("fencepost acquire $L/ --ttl 1h --export > grant").ok();
    let check = |rest| s.sh(&format!(". ./grant; fencepost check {rest}"));
    let found = check("$L/a --covering --prove --json").json();
    assert_eq!(found["lease"], format!("{}/", s.lease));
    check("$L/a").exits(76);
    check("--secret not-the-secret-of-this-grant")
        .exits(76)
        .says("wrong_secret");
    let wrong = ". ./grant; export FENCEPOST_SECRET=not-the-secret-of-this-grant; fencepost check";
    s.sh(wrong).exits(76).says("wrong_secret");
    // A job's own secret is no claim about another's token.
    s.sh(". ./grant; FENCEPOST_SECRET=not-the-secret-of-this-grant FENCEPOST_TOKEN=1 fencepost check --token $(. ./grant; echo $FENCEPOST_TOKEN)").ok();
    s.sh(&format!("{wrong} --prove"))
        .exits(76)
        .says("wrong_secret");
}
