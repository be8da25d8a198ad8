//! The operator's commands.

use fencepost_support::{Proxy, Rule, json, workerd};

use crate::stage::Stage;

#[test]
fn a_hand_over_is_called_off() {
    let s = Stage::new();
    s.holding("fencepost release --reserve-for heir --reserve 10m")
        .ok();
    let unreserve = |holder| {
        s.sh(&format!("fencepost unreserve $L --holder {holder}"))
            .ok()
    };
    assert!(unreserve("other").contains("was not reserved"));
    s.sh("fencepost acquire $L --wait 0").exits(75);
    assert!(unreserve("heir").contains("is no longer reserved"));
    s.sh("fencepost acquire $L --wait 0").ok();
}

#[test]
fn revoke_moves_a_lease_to_a_named_holder() {
    let s = Stage::new();
    let token = &s.rival()["token"];
    s.sh(&format!(
        "fencepost revoke $L --token {token} --reason stuck --reserve-for heir"
    ))
    .ok();
    assert_eq!(s.info()["reserved_for"], "heir");
    assert!(s.sh("fencepost events $L").ok().contains("reason=stuck"));
}

#[test]
fn a_late_revoke_spares_the_successor() {
    let s = Stage::new();
    let script = "fencepost release; fencepost acquire $L
        fencepost revoke $L --token $FENCEPOST_TOKEN";
    s.holding(script).exits(76);
    assert_eq!(s.info()["status"], "held");
}

#[test]
fn reopen_frees_a_completed_lease() {
    let s = Stage::new();
    s.holding("fencepost release --complete; fencepost reopen $L --token $FENCEPOST_TOKEN")
        .ok();
    assert_eq!(s.info()["status"], "released");
}

#[test]
fn a_key_works_within_its_prefixes_until_it_is_deleted() {
    let s = Stage::new();
    let key = s
        .sh("fencepost keys create $L --role write --prefix $L/ --ttl 1h")
        .ok();
    let as_agent = |command| s.sh(&format!("FENCEPOST_KEY={} fencepost {command}", key.trim()));
    assert_eq!(as_agent("whoami --json").json()["name"], s.lease);
    as_agent("acquire $L/mine").ok();
    as_agent("acquire other").exits(77).says("forbidden");

    let table = s.sh("fencepost keys ls").ok();
    let row = table.lines().find(|row| row.contains(&s.lease)).unwrap();
    let delete = format!("fencepost keys delete {}", row.split(' ').next().unwrap());
    s.sh(&delete).ok();
    as_agent("whoami").exits(77).says("unauthorized");
    s.sh(&delete).exits(66);
}

#[test]
fn batch_answers_each_operation() {
    let script = r#"printf '[{"op": "acquire", "lease": "%s", "holder": "a"}, {"op": "nap"}]' $L |
        fencepost batch"#;
    let results = Stage::new().sh(script).json();
    assert_eq!([&results[0]["status"], &results[1]["status"]], [200, 400]);
}

#[test]
fn health_stats_and_metrics_are_shown() {
    let shown = Stage::new()
        .holding("fencepost health; fencepost stats; fencepost metrics")
        .ok();
    for start in ["status ", "leases_held ", "fencepost_leases_held "] {
        assert!(shown.lines().any(|line| line.starts_with(start)), "{shown}");
    }
}

#[test]
fn recover_revokes_every_grant_but_only_with_yes() {
    let server = workerd::start();
    server.acquire("board", "a", 600_000);
    let proxy = Proxy::start(server.url());
    let unfinished = json!({"revoked": 2000, "token_floor": 1, "more": true});
    proxy.rule(Rule::new("answer").answer(200, json!({}), unfinished));
    let (url, key) = (proxy.url(), server.key());
    let recover = format!("FENCEPOST_URL={url} FENCEPOST_KEY={key} fencepost recover");
    let s = Stage::new();
    s.sh(&recover).exits(2).says("--yes");
    assert_eq!(
        s.sh(&format!("{recover} --yes --json")).json()["revoked"],
        2001
    );
}
