//! One test's virtual clock, and the deployments that run on it in this process.
//!
//! A scheduler thread owns the deployments, and the test's threads send it jobs. It counts the
//! threads that are running, and moves the clock only when all of them wait for it. It then jumps
//! to the next timer. So a test's own work takes no time, however loaded the machine is.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::thread;

use serde_json::Value;

use crate::client::Request;
use crate::{Answer, Server};

/// The service, run by the scheduler.
pub trait Deployment {
    /// Takes a request, or without one fires the cron trigger, and gives the invocation's number.
    fn start(&mut self, request: Option<Request>) -> usize;
    /// Nothing while it runs, and then its answer if it gave one.
    fn outcome(&mut self, invocation: usize) -> Option<Option<Answer>>;
    fn hang_up(&mut self, invocation: usize);
    /// Does what the route of this name in `tests/server/server.mjs` does.
    fn obey(&mut self, order: &str, body: Value) -> Result<Value, String>;
    /// In how many milliseconds its next timer is due.
    fn next_timer(&self) -> Option<u64>;
    /// Runs whatever can run within this many milliseconds.
    fn advance(&mut self, ms: u64);
}

/// What the scheduler owns.
#[derive(Default)]
pub struct World {
    pub now_ms: u64,
    /// One that has been dropped leaves a gap.
    pub deployments: Vec<Option<Box<dyn Deployment>>>,
}

struct Job {
    within_ms: u64,
    /// Told whether its time is up. Says whether it is done, and so its thread runs again.
    poll: Box<Poll>,
}

type Poll = dyn FnMut(&mut World, bool) -> bool + Send;

enum Message {
    ThreadStarts,
    ThreadWaits(Job),
    ThreadEnds,
    TestEnds,
}

pub struct Timeline {
    scheduler: Sender<Message>,
    /// Until the test starts a server in process, its time is real.
    is_virtual: AtomicBool,
    pub shared: OnceLock<&'static Server>,
}

/// A thread's part in a test.
pub struct Member {
    timeline: Arc<Timeline>,
    is_main: bool,
}

thread_local!(static MEMBER: RefCell<Option<Member>> = const { RefCell::new(None) });

impl Timeline {
    /// That of the test to which this thread belongs.
    pub fn current() -> Arc<Self> {
        MEMBER.with_borrow_mut(|member| {
            let member = member.get_or_insert_with(|| Member {
                timeline: Self::begin(),
                is_main: true,
            });
            Arc::clone(&member.timeline)
        })
    }

    /// The same, if the test runs on a virtual clock.
    pub fn if_virtual() -> Option<Arc<Self>> {
        let timeline = MEMBER.with_borrow(|member| Some(Arc::clone(&member.as_ref()?.timeline)));
        timeline.filter(|timeline| timeline.is_virtual.load(Ordering::SeqCst))
    }

    fn begin() -> Arc<Self> {
        let (scheduler, messages) = channel();
        thread::spawn(move || schedule(&messages));
        Arc::new(Self {
            scheduler,
            is_virtual: false.into(),
            shared: OnceLock::new(),
        })
    }

    /// Adds a deployment, and gives its index.
    pub fn deploy(&self, make: impl FnOnce() -> Box<dyn Deployment> + Send + 'static) -> usize {
        self.is_virtual.store(true, Ordering::SeqCst);
        let deployed = self.run(|world| {
            world.deployments.push(Some(make()));
            world.deployments.len() - 1
        });
        deployed.expect("the deployment starts")
    }

    /// Counts a thread that is about to start, and must then call [`Member::run`].
    pub fn admit(self: Arc<Self>) -> Member {
        _ = self.scheduler.send(Message::ThreadStarts);
        Member {
            timeline: self,
            is_main: false,
        }
    }

    /// Does `work` with no time passing. It gives nothing if the test has ended.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut World) -> T + Send + 'static,
    ) -> Option<T> {
        let mut work = Some(work);
        self.wait(0, move |world| Some(work.take()?(world)))
    }

    /// Lets time pass until `poll` gives something, but no more than `within_ms`.
    pub fn wait<T: Send + 'static>(
        &self,
        within_ms: u64,
        mut poll: impl FnMut(&mut World) -> Option<T> + Send + 'static,
    ) -> Option<T> {
        assert!(
            std::ptr::eq(self, &*Self::current()),
            "the clock does not know this thread: start it with at_once, alongside or Waiter"
        );
        let (reply, result) = channel();
        let poll = Box::new(move |world: &mut World, is_overdue| {
            let found = poll(world);
            let is_done = found.is_some() || is_overdue;
            if is_done {
                _ = reply.send(found);
            }
            is_done
        });
        let job = Job { within_ms, poll };
        self.scheduler.send(Message::ThreadWaits(job)).ok()?;
        result.recv().ok()?
    }
}

impl Member {
    /// Does `work` on this thread, as part of the test.
    pub fn run(self, work: impl FnOnce()) {
        MEMBER.set(Some(self));
        work();
        MEMBER.take();
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        _ = self.timeline.scheduler.send(match self.is_main {
            true => Message::TestEnds,
            false => Message::ThreadEnds,
        });
    }
}

fn schedule(messages: &Receiver<Message>) {
    let mut world = World::default();
    let mut jobs: Vec<Job> = Vec::new();
    let mut threads = 1;
    for message in messages {
        match message {
            Message::ThreadStarts => threads += 1,
            Message::ThreadWaits(job) => jobs.push(job),
            Message::ThreadEnds => threads -= 1,
            Message::TestEnds => return,
        }
        // The service runs only while every thread waits, so requests sent together arrive together.
        let mut is_idle = false;
        loop {
            jobs.retain_mut(|job| !(job.poll)(&mut world, job.within_ms == 0));
            if jobs.len() < threads {
                break;
            }
            let step_ms = if is_idle {
                next_event(&world, &jobs)
            } else {
                0
            };
            world.now_ms += step_ms;
            jobs.iter_mut().for_each(|job| job.within_ms -= step_ms);
            for deployment in world.deployments.iter_mut().flatten() {
                deployment.advance(step_ms);
            }
            is_idle = true;
        }
    }
}

/// In how many milliseconds a timer is due or a job's time is up.
fn next_event(world: &World, jobs: &[Job]) -> u64 {
    let deployments = world.deployments.iter().flatten();
    let timers = deployments.filter_map(|deployment| deployment.next_timer());
    let limits = jobs.iter().map(|job| job.within_ms);
    limits.chain(timers).min().expect("a thread waits")
}

/// One deployment, as the test's threads reach it.
#[derive(Clone)]
pub struct Handle {
    pub timeline: Arc<Timeline>,
    pub index: usize,
}

impl Handle {
    /// Gives nothing once the deployment has been dropped.
    pub fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut dyn Deployment) -> T + Send + 'static,
    ) -> Option<T> {
        let index = self.index;
        let run = move |world: &mut World| Some(work(world.deployments[index].as_deref_mut()?));
        self.timeline.run(run)?
    }

    /// Waits for an invocation to end, and gives its answer if it gave one.
    pub fn outcome(&self, invocation: usize, within_ms: u64) -> Option<Option<Answer>> {
        let index = self.index;
        let poll = move |world: &mut World| match &mut world.deployments[index] {
            Some(deployment) => deployment.outcome(invocation),
            None => Some(None),
        };
        self.timeline.wait(within_ms, poll)
    }

    pub fn remove(&self) {
        let index = self.index;
        self.timeline
            .run(move |world| world.deployments[index] = None);
    }
}
