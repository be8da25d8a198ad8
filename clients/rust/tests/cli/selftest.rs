//! `selftest` passes on a sound deployment, and names what is wrong with a broken one.

use fencepost_support::*;

use crate::stage::Stage;

/// The exit code, and the checks that failed.
fn selftest(server: &Server) -> (Option<i32>, Vec<String>) {
    let mut command = Stage::new().command("fencepost");
    command.current_dir("/").args(["selftest", "--json"]);
    command.env("FENCEPOST_URL", server.url());
    let ran = command.env("FENCEPOST_KEY", server.key()).output().unwrap();
    let reports: Value = serde_json::from_slice(&ran.stdout).unwrap();
    let failed = items(&reports).iter().filter(|it| it["passed"] == false);
    println!("{reports}");
    let failed = failed.map(|it| text(&it["check"]).to_owned()).collect();
    (ran.status.code(), failed)
}

#[test]
fn a_sound_deployment_passes_and_is_left_as_it_was() {
    let server = workerd::start();
    let live = server.hold("board", "a");
    server.set(&live, json!({"k": 1})).ok();
    server.cron();
    assert_eq!(selftest(&server), (Some(0), vec![]));
    let leases = server.get("/v1/leases", &[]).ok();
    assert_eq!(column(&leases["leases"], "lease"), ["board"]);
    assert_eq!(server.get("/v1/queues", &[]).ok()["queues"], json!([]));
    assert_eq!(server.state(&live), json!({"k": 1}));
    server.check(&live).ok();
}

#[test]
fn a_broken_guard_a_silent_bell_and_a_missing_cron_each_fail() {
    let server = workerd::builder().probe().start();
    let guard = "WHERE l.token = p.token AND l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) \
                 AND l.token > (SELECT recovered_token FROM counter) AND l.secret_hash = p.secret_hash AND";
    server.probe().rewrite(guard, "WHERE");
    server.probe().inject(Fault::bell().error("gone").always());
    let failed = ["paused writer", "dead worker", "bell", "clean-up"];
    assert_eq!(
        selftest(&server),
        (Some(1), failed.map(String::from).into())
    );
}
