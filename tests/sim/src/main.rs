//! `npm run sim` and `npm run mutants`.

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use fencepost_sim::mutant::MUTANTS;
use fencepost_sim::{Checkers, Simulation};

/// Also replaces SQLite's `malloc`, which the simulation keeps busy.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
enum Command {
    /// Check seeded histories against the model and the guarantees.
    Run {
        /// The first seed. In odd seeds requests share batches, and in even ones they do not.
        #[arg(long, default_value_t = 0)]
        seed: u64,
        /// Go on to further seeds until this many operations have been checked.
        #[arg(long, default_value_t = 10_000_000)]
        operations: u64,
        /// Stop after this many seconds, even with fewer operations checked.
        #[arg(long)]
        seconds: Option<u64>,
    },
    /// Weaken the guard in one way at a time, and show that each checker catches it.
    Mutants {
        /// Print each shrunk history.
        #[arg(long)]
        histories: bool,
    },
}

fn main() -> ExitCode {
    let passed = match Command::parse() {
        Command::Run {
            seed,
            operations,
            seconds,
        } => run(seed, operations, seconds),
        Command::Mutants { histories } => mutants(histories),
    };
    if passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn run(first: u64, operations: u64, seconds: Option<u64>) -> bool {
    let started = Instant::now();
    let mut simulation = Simulation::new(None, Checkers::Both);
    for seed in first..=u64::MAX {
        if let Err(counterexample) = simulation.run(seed) {
            print!("{}", simulation.tally);
            println!("{counterexample}\nTo repeat it: npm run sim -- --seed {seed} --operations 1");
            return false;
        }
        let done = simulation.tally.operations;
        let progress = || {
            format!(
                "Seeds {first} to {seed}: {done} operations, no objection, {:.0} s",
                started.elapsed().as_secs_f64()
            )
        };
        if done >= operations
            || seconds.is_some_and(|seconds| started.elapsed().as_secs() >= seconds)
        {
            println!("{}{}", simulation.tally, progress());
            break;
        }
        if seed % 200 == 199 {
            eprintln!("{}", progress());
        }
    }
    true
}

fn mutants(histories: bool) -> bool {
    let mut all_caught = true;
    for mutant in &MUTANTS {
        println!("{}", mutant.name);
        for checkers in [Checkers::Model, Checkers::Guarantees] {
            let Some(finding) = mutant.find(checkers) else {
                println!("  NOT CAUGHT by {checkers:?}");
                all_caught = false;
                continue;
            };
            let objection = finding.objection.lines().next().unwrap_or_default();
            println!("  caught on seed {} by {objection}", finding.seed);
            if histories {
                println!(
                    "{}",
                    Simulation::new(Some(mutant), checkers).explain(finding)
                );
            }
        }
    }
    all_caught
}
