//! Runs seeds until a checker objects, and then shrinks the history.

use std::fmt;

use crate::database::{Backup, Database, EPOCH};
use crate::generate::Generator;
use crate::history::Step;
use crate::mutant::Mutant;
use crate::service::Service;
use crate::shrink::shrink;
use crate::tally::Tally;
use crate::world::{Checkers, World};

/// How many requests a seed's history has, from an empty database.
const CALLS_PER_SEED: usize = 500;

pub struct Simulation {
    service: Service,
    empty: Backup,
    checkers: Checkers,
    pub tally: Tally,
}

/// A seed whose history a checker objected to.
#[derive(Debug)]
pub struct Counterexample {
    pub seed: u64,
    /// How many steps led to the objection, and how many are left of them.
    pub steps: (usize, usize),
    pub transcript: Vec<String>,
    pub objection: String,
}

impl Simulation {
    pub fn new(mutant: Option<&'static Mutant>, checkers: Checkers) -> Self {
        let service = Service::open(mutant).expect("the migrations apply");
        let empty = service.db.backup().expect("the new tables can be read");
        Self {
            service,
            empty,
            checkers,
            tally: Tally::default(),
        }
    }

    /// Plays one seed. An odd one joins requests into batches as group commit does, an even one sends
    /// each alone.
    pub fn run(&mut self, seed: u64) -> Result<(), Counterexample> {
        let mut generator = Generator::new(seed, seed % 2 == 1);
        let (mut steps, mut calls) = (Vec::new(), 0);
        self.reset();
        let mut world = World::new(&mut self.service, self.checkers, &mut self.tally);
        while calls < CALLS_PER_SEED {
            let step = generator.step();
            let played = world.play(&step);
            if let (Step::Send(batch), Ok(answers)) = (&step, &played) {
                generator.hear(batch, answers);
                calls += batch.calls.len();
            }
            steps.push(step);
            if played.is_err() {
                return Err(self.explain(seed, steps));
            }
        }
        generator
            .faults()
            .iter()
            .for_each(|fault| self.tally.fault(fault));
        Ok(())
    }

    pub fn database(&self) -> &Database {
        &self.service.db
    }

    /// Plays a given history.
    pub fn check(&mut self, steps: &[Step]) -> Result<(), String> {
        let objection = self.replay(steps, Some(Vec::new()));
        objection.map_or(Ok(()), |(objection, transcript)| {
            Err(format!("{}\n{objection}", transcript.join("\n")))
        })
    }

    fn explain(&mut self, seed: u64, steps: Vec<Step>) -> Counterexample {
        let length = steps.len();
        let shrunk = shrink(steps, |steps| self.replay(steps, None).is_some());
        let (objection, transcript) = self
            .replay(&shrunk, Some(Vec::new()))
            .expect("a history plays the same every time");
        Counterexample {
            seed,
            steps: (length, shrunk.len()),
            transcript,
            objection,
        }
    }

    /// The first objection to `steps`, with the transcript up to it.
    fn replay(
        &mut self,
        steps: &[Step],
        transcript: Option<Vec<String>>,
    ) -> Option<(String, Vec<String>)> {
        self.reset();
        let mut uncounted = Tally::default();
        let mut world = World::new(&mut self.service, self.checkers, &mut uncounted);
        world.transcript = transcript;
        let objection = steps.iter().find_map(|step| world.play(step).err())?;
        Some((objection.to_string(), world.transcript.unwrap_or_default()))
    }

    fn reset(&mut self) {
        let db = &self.service.db;
        Mutant::reset(db)
            .and_then(|()| db.restore(&self.empty))
            .expect("the tables can be emptied");
        db.set_clock(EPOCH);
        self.service.rewind();
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            seed,
            steps: (played, left),
            transcript,
            objection,
        } = self;
        writeln!(
            f,
            "Seed {seed} failed at step {played}. Shrunk to {left} steps, from the instant {EPOCH}:"
        )?;
        writeln!(f, "{}\n{objection}", transcript.join("\n"))
    }
}
