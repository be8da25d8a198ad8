//! What the library does beyond the shared scenarios, on the real server.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::mpsc;
use std::time::Duration;

use fencepost::{Client, Error, Grant, NewTask, Suspend, Write};
use fencepost_support::{Proxy, Rule, eventually, json, unique, workerd::shared};

fn client_at(url: &str) -> Client {
    let client = Client::builder().url(url).key(shared().key());
    client.build().unwrap()
}

fn client() -> Client {
    client_at(shared().url())
}

#[test]
fn on_lost_is_called_when_the_lease_is_revoked() {
    let (client, (tell, told)) = (client(), mpsc::channel());
    let request = client.lease(unique("lib")).ttl(Duration::from_secs(8));
    let lease = request.acquire().unwrap();
    lease.on_lost(move |why| tell.send(why).unwrap());
    client
        .revoke(lease.name(), lease.token(), None, None)
        .unwrap();
    assert_eq!(told.recv().unwrap().code, "lease_revoked");
}

#[test]
fn on_lost_is_dropped_uncalled_when_the_lease_is_released() {
    let (tell, told) = mpsc::channel();
    let lease = client().lease(unique("lib")).acquire().unwrap();
    lease.on_lost(move |why| tell.send(why).unwrap());
    drop(lease);
    assert!(told.recv().is_err());
}

#[test]
fn wait_lost_returns_nothing_after_its_timeout() {
    let lease = client().lease(unique("lib")).acquire().unwrap();
    assert!(lease.wait_lost(Some(Duration::from_millis(10))).is_none());
    assert!(lease.is_live());
}

#[test]
fn an_observer_sees_the_holder_and_can_cancel_the_wait() {
    let (client, name) = (client(), unique("lib"));
    shared().acquire(&name, "rival", 600_000);
    let mut in_the_way = Vec::new();
    let request = client.lease(&name).while_waiting(|held| match held {
        Some(held) => {
            in_the_way = held.conflicts();
            ControlFlow::Break(())
        }
        None => ControlFlow::Continue(()),
    });
    assert_eq!(request.acquire().unwrap_err().code(), "cancelled");
    assert_eq!(in_the_way[0].holder, "rival");
    eventually("the queue is empty", || {
        client.get_lease(&name).unwrap().unwrap().waiters == 0
    });
}

#[test]
fn a_grant_that_arrives_after_the_cancellation_is_released() {
    let (proxy, name) = (Proxy::start(shared().url()), unique("lib"));
    proxy.rule(Rule::new("delay_answer").path("/v1/acquire").ms(3000));
    let slow = client_at(proxy.url());
    let info = || client().get_lease(&name).unwrap();
    let request = slow.lease(&name).ttl(Duration::from_secs(3600));
    let request = request.while_waiting(|_| match info() {
        Some(_) => ControlFlow::Break(()),
        None => ControlFlow::Continue(()),
    });
    assert!(matches!(request.acquire(), Err(Error::Held(_))));
    eventually("it is released", || info().unwrap().status == "released");
}

#[test]
fn a_grant_whose_confirmation_outlasts_the_ttl_is_not_handed_over() {
    let proxy = Proxy::start(shared().url());
    proxy.rule(Rule::new("delay_answer").path("/v1/acquire").ms(1800));
    proxy.rule(Rule::new("delay_answer").path("/v1/renew").ms(5000));
    let client = client_at(proxy.url());
    let request = client.lease(unique("lib")).ttl(Duration::from_secs(5));
    let lease = request.acquire().unwrap();
    assert_eq!(lease.previous().unwrap().ended, "expired");
}

#[test]
fn a_value_that_is_not_json_fails_the_whole_write() {
    let lease = client().lease(unique("lib")).acquire().unwrap();
    let write = Write::new()
        .set("good", 1)
        .set("bad", HashMap::from([((1, 2), 3)]));
    let error = lease.write(write).unwrap_err();
    assert!(error.to_string().contains("\"bad\""), "{error}");
    assert!(lease.get("good").unwrap().is_none());
}

#[test]
fn a_value_of_another_type_is_an_error_that_names_its_key() {
    let lease = client().lease(unique("lib")).acquire().unwrap();
    lease.write(Write::new().set("rows", "many")).unwrap();
    let error = lease
        .get("rows")
        .unwrap()
        .unwrap()
        .value::<u64>()
        .unwrap_err();
    assert!(error.to_string().contains("\"rows\""), "{error}");
}

#[test]
fn a_batch_result_is_an_answer_or_a_typed_error() {
    let acquire = json!({"op": "acquire", "lease": unique("lib"), "holder": "a"});
    let results = client().batch(&[&acquire, &acquire]).unwrap();
    assert_eq!(results[0].outcome::<Grant>().unwrap().holder, "a");
    assert!(matches!(results[1].outcome::<Grant>(), Err(Error::Held(_))));
}

#[test]
fn debug_shows_no_key_and_no_secret() {
    let builder = Client::builder().url(shared().url()).key(shared().key());
    let client = builder.clone().build().unwrap();
    let lease = client.lease(unique("lib")).acquire().unwrap();
    let shown = format!("{builder:?} {client:?} {lease:?} {:?}", lease.grant());
    assert!(shown.contains(lease.name()));
    assert!(!shown.contains(shared().key()) && !shown.contains(lease.secret()));
}

#[test]
fn a_handlers_panic_fails_the_attempt_with_its_text_and_the_worker_goes_on() {
    let (client, queue) = (client(), unique("lib") + "/");
    let tasks = [0, 4].map(|n| NewTask::new(n).payload(n).max_attempts(1));
    client.enqueue(&queue, tasks).unwrap();
    let worker = client.work(&queue).until_drained(true);
    let worked = worker.run(|task| Ok(12 / task.payload::<u32>()?)).unwrap();
    assert_eq!((worked.completed, worked.failed), (1, 1));
    let task = |id| client.get_task(&queue, id).unwrap().unwrap();
    assert_eq!(task("4").value::<u32>().unwrap(), 3);
    let error = task("0").last_error.unwrap();
    assert_eq!(error, "panicked: attempt to divide by zero");
}

#[test]
fn a_task_that_is_dropped_in_a_panic_is_left_to_expire() {
    let (client, queue) = (client(), unique("lib") + "/");
    client.enqueue(&queue, [NewTask::new("a")]).unwrap();
    let status = || client.get_task(&queue, "a").unwrap().unwrap().status;
    drop(client.claim_task(&queue).acquire().unwrap());
    assert_eq!(status(), "ready");
    let task = client.claim_task(&queue).acquire().unwrap();
    let crash = std::thread::spawn(move || panic!("{} is poison", task.id()));
    assert!(crash.join().is_err());
    assert_eq!(status(), "running");
}

#[test]
fn a_number_reads_back_as_it_was_or_is_refused() {
    let (client, queue) = (client(), unique("lib") + "/");
    let lease = client.lease(unique("lib")).acquire().unwrap();
    let nested = [HashMap::from([("score", Some(f64::NAN))])];
    for error in [
        lease.write(Write::new().set("k", &nested)).unwrap_err(),
        client
            .enqueue(&queue, [NewTask::new(1).payload(f32::INFINITY)])
            .unwrap_err(),
        client
            .lease(unique("lib"))
            .meta(&nested)
            .acquire()
            .unwrap_err(),
    ] {
        assert!(error.to_string().contains("holds the number"), "{error}");
    }
    let numbers: Vec<_> = (1..200)
        .map(|n| Some(1.0 / f64::from(n)))
        .chain([None])
        .collect();
    lease.write(Write::new().set("k", &numbers)).unwrap();
    assert_eq!(
        lease
            .get("k")
            .unwrap()
            .unwrap()
            .value::<Vec<Option<f64>>>()
            .unwrap(),
        numbers
    );
}

#[test]
fn a_result_that_cannot_be_stored_fails_the_task_at_once() {
    let (client, queue) = (client(), unique("lib") + "/");
    let cases = [
        ("huge", 5_000_000, "too_large"),
        ("just", 921_590, "too_large"),
        ("nan", 0, "NaN"),
    ];
    client
        .enqueue(
            &queue,
            cases.map(|(id, bytes, _)| NewTask::new(id).payload(bytes)),
        )
        .unwrap();
    let worked = client.work(&queue).until_drained(true).run(|task| {
        let bytes = task.payload()?;
        Ok(("x".repeat(bytes), if bytes == 0 { f64::NAN } else { 0.0 }))
    });
    assert_eq!(worked.unwrap().failed, 3);
    for (id, _, cause) in cases {
        let task = client.get_task(&queue, id).unwrap().unwrap();
        assert!(task.last_error.unwrap().contains(cause));
    }
}

#[test]
fn a_handler_that_hangs_past_max_hold_gives_up_its_slot_and_its_cause_is_kept() {
    let (client, queue) = (client(), unique("lib") + "/");
    let task = |id| client.get_task(&queue, id).unwrap().unwrap();
    let add = |id| {
        client
            .enqueue(&queue, [NewTask::new(id).max_attempts(1)])
            .unwrap()
    };
    let worker = || {
        client
            .work(&queue)
            .until_drained(true)
            .max_hold(Duration::from_millis(100))
    };
    for id in ["first", "second"] {
        add(id);
    }
    let worked = worker().run(|_| {
        eventually("the only slot has had both", || {
            task("second").status == "failed"
        });
        Ok(())
    });
    assert_eq!(worked.unwrap().lost, 2);
    assert!(task("first").last_error.unwrap().starts_with("max_hold"));

    add("for ever");
    let worked = worker().run_detached::<()>(|_| {
        loop {
            std::thread::park();
        }
    });
    assert_eq!(worked.unwrap().lost, 1);
}

#[test]
fn a_result_outlasts_an_outage_that_its_grant_does() {
    let (proxy, queue) = (Proxy::start(shared().url()), unique("lib") + "/");
    proxy.rule(Rule::new("drop_request").path("/v1/write").times(3));
    let hasty = Client::builder().url(proxy.url()).key(shared().key());
    let hasty = hasty.retry_for(Duration::ZERO).build().unwrap();
    hasty.enqueue(&queue, [NewTask::new("a")]).unwrap();
    let worked = hasty.work(&queue).until_drained(true).run(|_| Ok(1));
    assert_eq!(worked.map(|it| (it.completed, it.lost)).unwrap(), (1, 0));
}

#[test]
fn a_handler_suspends_for_its_children_and_uses_no_attempt() {
    let (client, queue) = (client(), &format!("{}/", unique("lib")));
    let parent = NewTask::new("sum").max_attempts(1);
    client.enqueue(queue, [parent]).unwrap();
    let worked = client.work(queue).until_drained(true).run(|task| {
        if task.id() != "sum" {
            return Ok(task.payload::<u64>()?);
        }
        if client.get_task(queue, "1")?.is_none() {
            let parts = [1, 2].map(|n| NewTask::new(n).payload(n));
            return Err(Suspend::new().children(queue, parts).into());
        }
        let part = |id| client.wait_result::<u64>(queue, id, Some(Duration::ZERO));
        Ok(part("1")? + part("2")?)
    });
    let worked = worked.unwrap();
    assert_eq!((worked.completed, worked.failed), (3, 0));
    assert_eq!(client.wait_result::<u64>(queue, "sum", None).unwrap(), 3);
}

#[test]
fn a_suspension_that_is_refused_fails_the_task_with_the_reason() {
    let (client, queue) = (client(), &format!("{}/", unique("lib")));
    client.enqueue(queue, [NewTask::new("a")]).unwrap();
    let worker = client.work(queue).until_drained(true);
    let worked = worker.run::<()>(|task| Err(Suspend::new().until([task.name()]).into()));
    assert_eq!(worked.unwrap().failed, 1);
    let error = client.wait_result::<()>(queue, "a", None).unwrap_err();
    assert_eq!(error.code(), "task_failed");
    assert!(error.to_string().contains("the task itself"), "{error}");
}

#[test]
fn a_write_may_add_an_empty_list_of_tasks_and_nothing_else() {
    let lease = client().lease(unique("lib")).acquire().unwrap();
    let write = Write::new().enqueue(&format!("{}/", lease.name()), []);
    assert_eq!(lease.write(write).unwrap().added, Some(0));
}

#[test]
fn a_worker_that_is_stopped_by_an_outcome_starts_no_other_task() {
    use std::sync::atomic::{AtomicBool, Ordering};

    let (client, queue, stop) = (client(), unique("stop") + "/", AtomicBool::new(false));
    client
        .enqueue(&queue, (1..=3).map(fencepost::NewTask::new))
        .unwrap();
    let worker = client.work(&queue).stop_on(&stop).on_outcome(|_, _| {
        std::thread::sleep(Duration::from_millis(200));
        stop.store(true, Ordering::SeqCst);
    });
    assert_eq!(worker.run(|_| Ok(())).unwrap().completed, 1);
    assert_eq!(client.counts(&queue).unwrap().unwrap().ready, 2);
}
