//! Settings, help, and what is said when they are wrong.

use fencepost_support::{Rule, root};

use crate::stage::Stage;

#[test]
fn a_missing_setting_is_named() {
    for variable in ["FENCEPOST_URL", "FENCEPOST_KEY"] {
        let ran = Stage::new().sh(&format!("unset {variable}; fencepost ls"));
        ran.exits(78).says(variable);
    }
}

#[test]
fn settings_may_end_in_a_slash_or_a_line_break() {
    let script = r#"FENCEPOST_URL=$FENCEPOST_URL/ FENCEPOST_KEY=$(printf '%s\r' $FENCEPOST_KEY) \
        fencepost whoami --json"#;
    assert_eq!(Stage::new().sh(script).json()["root"], true);
}

#[test]
fn a_wrong_path_in_the_url_is_not_taken_for_a_missing_value() {
    Stage::new()
        .sh("fencepost get $L k --url $FENCEPOST_URL/v1")
        .exits(65);
}

#[test]
fn an_unreachable_service_is_unavailable_and_named() {
    let (s, proxy) = Stage::proxied();
    proxy.rule(Rule::new("drop_request").always());
    s.sh("fencepost ls").exits(69).says(proxy.url());
}

#[test]
fn a_duration_needs_its_unit() {
    Stage::new()
        .sh("fencepost acquire $L --ttl 30")
        .exits(2)
        .says("30s");
}

#[test]
fn the_servers_reason_for_a_refusal_is_shown() {
    Stage::new()
        .sh("fencepost acquire ' padded'")
        .exits(65)
        .says("invalid_request");
}

#[test]
fn errors_name_the_flag() {
    let s = Stage::new();
    let too_long = s.sh("fencepost acquire $L --ttl 8d");
    too_long.exits(65).says("The flag for `ttl_ms` is --ttl.");
    s.rival();
    let held = s.sh("fencepost acquire $L --wait 0");
    held.exits(75).says(" --wait.");
}

#[test]
fn help_does_not_show_the_secret() {
    let help = Stage::new()
        .sh("FENCEPOST_SECRET=hush-hush fencepost put --help")
        .ok();
    assert!(help.contains("FENCEPOST_SECRET") && !help.contains("hush-hush"));
}

#[test]
fn bash_completes_flags_without_any_setting() {
    let script = r#"env -u FENCEPOST_URL fencepost completions bash > completions
        bash -c '. ./completions; COMP_WORDS=(fencepost run --max); COMP_CWORD=2
            _fencepost fencepost --max run; echo $COMPREPLY'"#;
    assert_eq!(Stage::new().sh(script).ok(), "--max-hold\n");
}

#[test]
fn the_manual_has_every_command_and_exit_code() {
    let manual = std::fs::read_to_string(root().join("docs/reference/cli.md")).unwrap();
    let help = Stage::new().sh("fencepost --help").ok();
    let commands = help.split_once("Run jobs and queues:\n  run ").unwrap().1;
    let commands = commands.split_once("Options:").unwrap().0;
    let codes = help.split_once("Exit codes:\n").unwrap().1;
    for (list, shape) in [(commands, "`{}"), (codes, "| {} ")] {
        for line in list.lines().skip(1).filter(|line| line.starts_with(' ')) {
            let name = line.split_whitespace().next().unwrap();
            assert!(
                manual.contains(&shape.replace("{}", name)),
                "{name} is missing"
            );
        }
    }
}
