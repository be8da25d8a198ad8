//! An orchestrator moves a stuck task to a named worker. The old worker wakes and tries to write.

use std::time::Duration;

use fencepost::{Client, Error, Reservation, Result, Then, Write};

fn main() -> Result<()> {
    let client = Client::from_env()?;
    let task = format!("examples/task-{}", client.holder());

    // This worker is alive, so its lease is renewed, but it gets no further.
    let stuck = client.lease(&task).holder("worker-1").acquire()?;
    stuck.write(Write::new().set("outline", "three parts"))?;

    orchestrate(&client, &task)?;

    let heir = client.lease(&task).holder("worker-2").acquire()?;
    if let (Some(previous), Some(outline)) = (heir.previous(), heir.get("outline")?) {
        println!(
            "worker-2 goes on from {}'s outline: {}",
            previous.holder,
            outline.raw()
        );
    }
    heir.write(
        Write::new()
            .set("report", "by worker-2")
            .then(Then::Complete),
    )?;

    match stuck.write(Write::new().set("report", "by worker-1")) {
        Err(Error::Fenced(why)) => println!("worker-1 wakes and is fenced: {}", why.code),
        other => println!("worker-1 wrote: {:?}", other?),
    }
    if let Some(report) = client.get(&task, "report")? {
        println!("the report is {}", report.value::<String>()?);
    }
    Ok(())
}

/// Waits until the task has shown no progress for two seconds, and gives it to worker-2.
fn orchestrate(client: &Client, task: &str) -> Result<()> {
    while let Some(seen) = client.get_lease(task)? {
        let since = client
            .events()
            .lease(task)
            .after(seen.cursor.unwrap_or_default());
        if since.wait(Duration::from_secs(2)).page()?.events.is_empty() {
            println!("{} is stuck, so its task goes to worker-2", seen.holder);
            // The token names the grant that was seen, so a late revoke spares its successor.
            let next = Reservation::new("worker-2");
            return client.revoke(task, seen.token, Some("no progress"), Some(&next));
        }
    }
    Ok(())
}
