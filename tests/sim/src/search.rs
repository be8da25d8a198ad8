//! Runs seeds until a checker objects, and then shrinks the history.

use std::fmt;
use std::rc::Rc;

use crate::database::{Backup, Database, EPOCH, configure_for_speed};
use crate::generate::Generator;
use crate::history::Step;
use crate::judge::Checkers;
use crate::mutant::Mutant;
use crate::scripts;
use crate::shrink::shrink;
use crate::tally::Tally;
use crate::world::World;

/// A seed's history starts from an empty database, and ends once this many operations are checked.
const OPERATIONS_PER_SEED: u64 = 500;

pub struct Simulation {
    db: Rc<Database>,
    mutant: Option<&'static Mutant>,
    /// The SQL that puts back the views which it has weakened.
    undo: String,
    empty: Backup,
    checkers: Checkers,
    pub tally: Tally,
}

/// A seed whose history a checker objected to.
pub struct Finding {
    pub seed: u64,
    pub objection: String,
    steps: Vec<Step>,
}

/// The same, shrunk.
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
        configure_for_speed();
        let db = Database::open().expect("the migrations apply");
        let empty = db.backup().expect("the new tables can be read");
        let mut simulation = Self {
            db: db.into(),
            mutant: None,
            undo: String::new(),
            empty,
            checkers,
            tally: Tally::default(),
        };
        mutant
            .into_iter()
            .for_each(|mutant| simulation.weaken(mutant, checkers));
        simulation
    }

    /// Puts `mutant` to `checkers` from now on, in place of any other.
    pub fn weaken(&mut self, mutant: &'static Mutant, checkers: Checkers) {
        let undone = self.db.connection.execute_batch(&self.undo);
        self.undo = (undone.and_then(|()| mutant.weaken_views(&self.db)))
            .expect("the views can be replaced");
        (self.mutant, self.checkers) = (Some(mutant), checkers);
    }

    /// Plays one seed. In an odd one requests arrive together and share batches, and in an even one
    /// each has an isolate to itself.
    pub fn run(&mut self, seed: u64) -> Result<(), Counterexample> {
        self.search(seed).map_err(|finding| self.explain(finding))
    }

    /// The same without shrinking, which takes most of the time.
    pub fn search(&mut self, seed: u64) -> Result<(), Finding> {
        let mut generator = Generator::new(seed, seed % 2 == 1);
        let mut steps = Vec::new();
        let goal = self.tally.operations + OPERATIONS_PER_SEED;
        self.reset();
        let mut world = World::new(&self.db, self.mutant, self.checkers, &mut self.tally);
        let mut played = Ok(());
        while played.is_ok() && world.tally.operations < goal && !world.has_outgrown_model {
            let step = generator.step();
            played = world.play(&step);
            for (call, answer) in world.answered.drain(..) {
                generator.hear(&call, &answer);
            }
            steps.push(step);
        }
        if let Err(objection) = played.and_then(|()| world.finish()) {
            let objection = objection.to_string();
            return Err(Finding {
                seed,
                objection,
                steps,
            });
        }
        generator
            .faults()
            .iter()
            .for_each(|fault| self.tally.fault(fault));
        Ok(())
    }

    /// Plays every script, and gives the first objection with its transcript.
    pub fn run_scripts(&mut self) -> Result<(), String> {
        for steps in scripts::all() {
            self.reset();
            let mut world = World::new(&self.db, self.mutant, self.checkers, &mut self.tally);
            if (steps
                .iter()
                .try_for_each(|step| world.play(step))
                .and_then(|()| world.finish()))
            .is_err()
            {
                drop(world);
                return self.check(&steps);
            }
        }
        Ok(())
    }

    pub fn database(&self) -> &Database {
        &self.db
    }

    /// Plays a given history.
    pub fn check(&mut self, steps: &[Step]) -> Result<(), String> {
        let objection = self.replay(steps, Some(Vec::new()));
        objection.map_or(Ok(()), |(objection, transcript)| {
            Err(format!("{}\n{objection}", transcript.join("\n")))
        })
    }

    pub fn explain(&mut self, Finding { seed, steps, .. }: Finding) -> Counterexample {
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
        let mut world = World::new(&self.db, self.mutant, self.checkers, &mut uncounted);
        world.transcript = transcript;
        let played = steps.iter().try_for_each(|step| world.play(step));
        let objection = played.and_then(|()| world.finish()).err()?;
        Some((objection.to_string(), world.transcript.unwrap_or_default()))
    }

    fn reset(&mut self) {
        let db = &self.db;
        Mutant::reset(db)
            .and_then(|()| db.restore(&self.empty))
            .expect("the tables can be emptied");
        db.set_clock(EPOCH);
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
