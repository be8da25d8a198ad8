//! `acquire`, `claim`, `renew`, `release` and `check`.

use fencepost_support::{json, workerd::shared};

use crate::stage::Stage;

#[test]
fn the_grant_outlives_acquire_and_can_be_posted_back() {
    let s = Stage::new();
    let grant = s
        .sh(r#"fencepost acquire $L --holder me --meta '{"task": 7}' --json"#)
        .json();
    assert_eq!(s.info()["holder"], "me");
    assert_eq!(s.info()["meta"], json!({"task": 7}));
    shared().post("/v1/release", grant).ok();
}

#[test]
fn several_leases_are_acquired_under_one_token() {
    let grants = Stage::new().sh("fencepost acquire $L $L-b --json").json();
    assert_eq!(grants["grants"][1]["token"], grants["token"]);
    assert_eq!(shared().post("/v1/release", grants).ok()["released"], true);
}

#[test]
fn export_keeps_any_name_as_text() {
    let s = Stage::new();
    let name = format!("{} '; touch ran; '$(touch ran) \"\\", s.lease);
    s.write("name", &name);
    let script = r#"eval "$(fencepost acquire "$(cat name)" --export)"
        fencepost check > /dev/null; printf %s "$FENCEPOST_LEASE""#;
    assert_eq!(s.sh(script).ok(), name);
    assert!(!s.path("ran").exists());
}

#[test]
fn a_grant_that_cannot_be_printed_is_released() {
    let s = Stage::new();
    let script = "mkfifo p; exec 3<> p 4> p 3<&-; fencepost acquire $L >&4";
    s.sh(script).exits(141);
    assert_eq!(s.info()["status"], "released");
}

#[test]
fn claim_hands_out_each_lease_until_all_are_completed() {
    let script = r#"for turn in 1 2; do
            eval "$(fencepost claim $L/a $L/b --export)"; fencepost release --complete
        done; fencepost claim $L/a $L/b"#;
    let s = Stage::new();
    let shown = s.sh(script).exits(73).says("all_completed").stdout;
    assert_eq!(
        shown,
        format!("Completed {0}/a.\nCompleted {0}/b.\n", s.lease)
    );
}

#[test]
fn renew_extends_the_grant() {
    let grant = Stage::new()
        .holding("fencepost renew --ttl 2d --json")
        .json();
    assert!(grant["remaining_ms"].as_u64().unwrap() > 86_400_000);
}

#[test]
fn release_can_hand_over_to_a_named_holder() {
    let s = Stage::new();
    s.holding("fencepost release --reserve-for heir --reserve 1h")
        .ok();
    s.sh("fencepost acquire $L --wait 0").exits(75);
    s.sh("fencepost acquire $L --wait 0 --holder heir").ok();
}

#[test]
fn a_released_grant_fails_check_and_renew() {
    for command in ["check", "renew"] {
        let script = format!("fencepost release; fencepost {command}");
        Stage::new()
            .holding(&script)
            .exits(76)
            .says("lease_released");
    }
}

#[test]
fn takeover_replaces_the_same_holders_grant() {
    let s = Stage::new();
    s.rival();
    let grant = s
        .sh("fencepost acquire $L --holder rival --takeover --wait 0 --json")
        .json();
    assert_eq!(grant["previous"]["ended"], "revoked");
}

#[test]
fn if_token_fails_once_another_has_had_the_lease() {
    let script = "fencepost release; fencepost run $L --if-token $FENCEPOST_TOKEN -- true
        fencepost acquire $L --if-token $FENCEPOST_TOKEN";
    Stage::new().holding(script).exits(76).says("stale_token");
}
