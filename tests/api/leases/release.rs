use fencepost_support::*;

#[test]
fn a_release_frees_the_lease_and_keeps_its_state() {
    let api = shared();
    let a = api.grant();
    api.write(&a, json!({"set": {"plan": "A"}})).ok();
    assert_eq!(
        api.release(&a).ok(),
        json!({"released": true, "replayed": false})
    );
    assert_eq!(api.state(&api.successor(&a)), json!({"plan": "A"}));
}

#[test]
fn a_released_grant_cannot_write() {
    let api = shared();
    let grant = api.grant();
    api.release(&grant).ok();
    api.mutate("write", &grant).refused(409, "lease_released");
    assert_eq!(api.state(&grant), json!({}));
}

#[test]
fn a_release_sent_twice_is_a_replay() {
    let api = shared();
    let grant = api.grant();
    api.release(&grant).ok();
    assert_eq!(
        api.release(&grant).ok(),
        json!({"released": true, "replayed": true})
    );
}

#[test]
fn a_late_copy_of_a_release_leaves_the_successor_holding() {
    let api = shared();
    let a = api.grant();
    api.release(&a).ok();
    let b = api.successor(&a);
    assert_eq!(api.release(&a).ok()["replayed"], true);
    api.check(&b).ok();
}

#[test]
fn of_many_copies_of_a_release_one_takes_effect() {
    let grant = shared().grant();
    let answers = at_once(20, |_| shared().release(&grant).ok());
    assert_eq!(
        answers
            .iter()
            .filter(|answer| answer["replayed"] == false)
            .count(),
        1
    );
}
