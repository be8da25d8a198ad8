//! `npm run chaos`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;
use std::{fs, io};

use clap::Parser;
use fencepost_chaos::check::CHECKS;
use fencepost_chaos::history::History;
use fencepost_chaos::{Plan, report, run};
use fencepost_support::{root, workerd};

/// Runs clients against workerd and D1 under network faults and kills, then checks their history.
#[derive(Parser)]
#[command(bin_name = "npm run chaos --")]
struct Arguments {
    #[command(flatten)]
    plan: Plan,
    /// The Worker's GROUP_COMMIT
    #[arg(long, default_value = "on", value_parser = ["on", "off"])]
    group_commit: String,
    /// Check a history that a failed run saved, in place of running
    #[arg(long, value_name = "FILE")]
    check: Option<PathBuf>,
}

fn main() -> ExitCode {
    match execute(&Arguments::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("The history's file could not be used: {error}");
            ExitCode::from(2)
        }
    }
}

fn execute(arguments: &Arguments) -> io::Result<bool> {
    if let Some(file) = &arguments.check {
        return Ok(judge(&serde_json::from_slice(&fs::read(file)?)?));
    }
    let Arguments {
        plan, group_commit, ..
    } = arguments;
    let server = workerd::builder().var("GROUP_COMMIT", group_commit).start();
    let started = Instant::now();
    let history = run(&server, plan);
    drop(server);
    println!(
        "{plan:?}, group commit {group_commit}, {:.0?}\n",
        started.elapsed()
    );

    let passed = judge(&history);
    if !passed {
        let file = root().join(format!("target/chaos-{}.json", plan.seed));
        fs::create_dir_all(root().join("target"))?;
        fs::write(&file, serde_json::to_vec(&history)?)?;
        println!("\nThe history is in {}", file.display());
    }
    Ok(passed)
}

fn judge(history: &History) -> bool {
    for (name, count) in report(history) {
        println!("{count:>9}  {name}");
    }
    println!();
    let mut passed = true;
    for (promise, check) in CHECKS {
        let violations = check(history);
        if violations.is_empty() {
            println!("ok      {promise}");
            continue;
        }
        passed = false;
        println!("FAILED  {promise}: {} violations", violations.len());
        for violation in violations.iter().take(5) {
            println!("          {violation}");
        }
    }
    passed
}
