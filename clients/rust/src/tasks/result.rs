//! Waiting for a task to finish.

use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::answers::TaskPage;
use crate::http::call::{Call, Until};
use crate::leases::waiting::pace;
use crate::tasks::queues::one_task;
use crate::{Client, Error, Problem, Result, TaskInfo, clock};

impl Client {
    /// The result of a task once it is completed, waiting through outages for up to `wait`, or for
    /// ever. It is refused with `task_failed` and the task's error, `task_cancelled` or `not_found`,
    /// and is [`Error::Held`] if the wait runs out.
    pub fn wait_result<T: DeserializeOwned>(
        &self,
        queue: &str,
        id: &str,
        wait: Option<Duration>,
    ) -> Result<T> {
        self.wait_completed(queue, id, wait)?.value()
    }

    /// As [`wait_result`](Self::wait_result), but gives the whole task.
    pub fn wait_completed(
        &self,
        queue: &str,
        id: &str,
        wait: Option<Duration>,
    ) -> Result<TaskInfo> {
        let until = wait.map_or(Until::Forever, Until::after);
        let mut call = Call::of(&one_task(queue, id))?.waiting(until);
        // A first call that is not held shows that the address is right.
        call.longest_wait = Some(Duration::ZERO);
        loop {
            let began = clock::now();
            let task = self.fetch::<TaskPage>(&call)?.tasks.pop();
            let task = task.ok_or_else(|| Error::bad_answer("The answer holds no task."))?;
            let problem = |code, what: &str| {
                Problem::local(code, format!("The task {id:?} of {queue:?} {what}"))
            };
            return Err(match (task.status.as_str(), &task.error) {
                ("completed", None) => return Ok(task),
                ("completed", Some(error)) => Error::Refused(Problem::local("bad_value", error)),
                ("failed", _) => {
                    let what = format!("failed: {}", task.last_error.unwrap_or_default());
                    Error::Refused(problem("task_failed", &what))
                }
                ("cancelled", _) => Error::Refused(problem("task_cancelled", "was cancelled.")),
                (status, _) if until.left().is_zero() => {
                    Error::Held(problem("not_finished", &format!("is still {status}.")))
                }
                _ => {
                    if call.longest_wait.take().is_none() {
                        pace(began);
                    }
                    call.ride_out = Some(until);
                    continue;
                }
            });
        }
    }
}
