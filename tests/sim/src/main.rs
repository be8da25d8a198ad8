//! `npm run sim` and `npm run mutants`.

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use clap::Parser;
use fencepost_sim::mutant::MUTANTS;
use fencepost_sim::{Checkers, Simulation, Tally};

#[derive(Parser)]
enum Command {
    /// Check seeded histories against the model and the guarantees.
    Run(Run),
    /// Weaken the guard in one way at a time, and show that each checker catches it.
    Mutants {
        /// Print each shrunk history.
        #[arg(long)]
        histories: bool,
        /// Only the mutants whose names contain this.
        #[arg(default_value = "")]
        name: String,
    },
}

#[derive(clap::Args)]
struct Run {
    /// The first seed. In odd seeds requests share batches, and in even ones they do not.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Go on to further seeds until this many operations have been checked.
    #[arg(long, default_value_t = 10_000_000)]
    operations: u64,
    /// Stop after this many seconds, even with fewer operations checked.
    #[arg(long)]
    seconds: Option<u64>,
    /// How many seeds to play at once. By default, one for each core.
    #[arg(long)]
    threads: Option<NonZeroUsize>,
}

fn main() -> ExitCode {
    let passed = match Command::parse() {
        Command::Run(plan) => run(&plan),
        Command::Mutants { histories, name } => mutants(histories, &name),
    };
    if passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn run(plan: &Run) -> bool {
    let started = Instant::now();
    let (next_seed, done, has_failed) = (
        AtomicU64::new(plan.seed),
        AtomicU64::new(0),
        AtomicBool::new(false),
    );
    let progress = || {
        let (first, last) = (plan.seed, next_seed.load(Relaxed) - 1);
        let (done, seconds) = (done.load(Relaxed), started.elapsed().as_secs_f64());
        format!(
            "Seeds {first} to {last}: {done} operations in {seconds:.0} s, {:.0} a second",
            done as f64 / seconds
        )
    };
    let play = || {
        let mut simulation = Simulation::new(None, Checkers::Both);
        let has_time = || {
            plan.seconds
                .is_none_or(|seconds| started.elapsed().as_secs() < seconds)
        };
        while done.load(Relaxed) < plan.operations && has_time() && !has_failed.load(Relaxed) {
            let (seed, before) = (next_seed.fetch_add(1, Relaxed), simulation.tally.operations);
            if let Err(finding) = simulation.search(seed)
                && !has_failed.swap(true, Relaxed)
            {
                println!(
                    "{}To repeat it: npm run sim -- --seed {seed} --operations 1",
                    simulation.explain(finding)
                );
            }
            done.fetch_add(simulation.tally.operations - before, Relaxed);
            if seed % 1000 == 999 {
                eprintln!("{}", progress());
            }
        }
        simulation.tally
    };
    let threads =
        (plan.threads.or(thread::available_parallelism().ok())).map_or(1, NonZeroUsize::get);
    let mut tally = Tally::default();
    thread::scope(|scope| {
        let threads: Vec<_> = (0..plan.operations)
            .take(threads)
            .map(|_| scope.spawn(play))
            .collect();
        for thread in threads {
            tally.add(thread.join().expect("no thread panics"));
        }
    });
    let passed = !has_failed.load(Relaxed);
    if passed {
        println!("{tally}{}, and no objection", progress());
    }
    passed
}

fn mutants(histories: bool, name: &str) -> bool {
    let (mut all_caught, mut simulation) = (true, Simulation::new(None, Checkers::Both));
    for mutant in MUTANTS.iter().filter(|mutant| mutant.name.contains(name)) {
        println!("{}", mutant.name);
        for checkers in [Checkers::Model, Checkers::Only(mutant.breaks)] {
            let Some(objection) = mutant.objection(&mut simulation, checkers) else {
                println!("  NOT CAUGHT by {checkers:?}");
                all_caught = false;
                continue;
            };
            println!("  caught on {objection}");
            if let Some(history) = histories.then(|| mutant.catch(checkers)).flatten() {
                println!("{history}");
            }
        }
    }
    all_caught
}
