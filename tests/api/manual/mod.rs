//! The commands in the manual give the answers that it shows.

mod compare;
mod transcript;

use fencepost_support::*;
use transcript::{Session, steps};

fn run_page(path: &str) {
    let steps = steps(&std::fs::read_to_string(root().join(path)).unwrap());
    assert!(
        steps.iter().any(|step| step.command.contains("curl")),
        "{path} has no curl line to run"
    );
    let server = workerd::start();
    let mut session = Session::new(&server);
    for step in &steps {
        if let Err(difference) = session.run(step) {
            panic!("{path}:\n$ {}\n{difference}", step.command);
        }
    }
}

#[test]
fn readme() {
    run_page("README.md");
}

#[test]
fn api() {
    run_page("docs/reference/api.md");
}

#[test]
fn mcp() {
    run_page("docs/guides/mcp.md");
}

#[test]
fn swarms() {
    run_page("docs/guides/swarms.md");
}

#[test]
fn tasks() {
    run_page("docs/guides/tasks.md");
}

#[test]
fn keys() {
    run_page("docs/guides/keys.md");
}

#[test]
fn history() {
    run_page("docs/guides/history.md");
}

#[test]
fn operations() {
    run_page("docs/guides/operations.md");
}

#[test]
fn backup() {
    run_page("docs/guides/backup.md");
}

#[test]
fn a_page_that_shows_a_wrong_answer_fails() {
    let run = |shown: &str| {
        let page = format!(
            "```console\n$ curl -s $FENCEPOST_URL/v1/acquire -H \"Authorization: Bearer $FENCEPOST_KEY\" \\\n\
             -d '{}'\n{shown}\n```\n",
            one(&unique("lease"), "a")
        );
        Session::new(workerd::shared()).run(&steps(&page)[0])
    };
    assert_eq!(run(r#"{"holder": "a", "token": 7, …}"#), Ok(()));
    for wrong in [
        r#"{"holder": "b", …}"#,
        r#"{"owner": null, …}"#,
        r#"{"holder": "a"}"#,
        r#"{"token": "7", …}"#,
        "ok",
    ] {
        assert!(run(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn the_architecture_page_shows_the_two_guards_as_they_are() {
    let read = |path: &str| std::fs::read_to_string(root().join(path)).unwrap();
    for path in ["src/store/leases/grant.sql", "src/store/state/write.sql"] {
        let file = read(path);
        let (_, rest) = file.split_once("-- @statement decide").unwrap();
        let guard = &rest[rest.find('\n').unwrap()..rest.find(";\n").unwrap()];
        assert!(
            read("docs/internals/architecture.md").contains(guard),
            "{path}"
        );
    }
}
