//! `repo install`, `repo uninstall` and `repo doctor`.

use fencepost_support::{Value, json};

use super::Project;

const SETTINGS: [(&str, &str, &str); 3] = [
    ("claude", ".claude/settings.local.json", "PreToolUse"),
    ("codex", ".codex/hooks.json", "PreToolUse"),
    ("gemini", ".gemini/settings.json", "BeforeTool"),
];

const CLAUDE: &str = r#"{
    "permissions": {"allow": ["Bash(ls)"]},
    "hooks": {
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit"}]}
        ]
    },
    "big": 12345678901234567890123
}
"#;

const GEMINI: &str = "{\n  // Easier to read.\n  \"theme\": \"light\"\n}\n";

impl Project {
    /// Every name in the worktrees and their hooks' directories, and every file's checksum.
    fn snapshot(&self) -> String {
        let list =
            "find one two ! -path '*/.git/*' -o -path '*/.git/hooks*' -o -path '*/.git/info/*'";
        let sum = "while read -r name; do [ -f $name ] && cksum $name || echo $name; done";
        self.sh(".", &format!("{list} | sort | {sum}")).ok()
    }

    /// Doctor's row for a worktree and a host.
    fn state(&self, worktree: &str, host: &str) -> Value {
        let report = self.sh(worktree, "fencepost repo doctor --json").json();
        let mut rows = report["hooks"].as_array().unwrap().iter();
        rows.find(|row| row["host"] == host).unwrap().clone()
    }

    fn settings(&self, file: &str) -> Value {
        serde_json::from_str(&self.read(file)).unwrap()
    }
}

#[test]
fn every_worktree_gets_every_hosts_hooks_and_git_sees_no_change() {
    let p = Project::new();
    let before = p.snapshot();
    p.sh(
        "two/src",
        "fencepost repo install; git worktree add -q ../../three",
    )
    .ok();
    for worktree in ["one", "two", "three"] {
        for (host, file, event) in SETTINGS {
            let hooks = &p.settings(&format!("{worktree}/{file}"))["hooks"];
            for event in [event, "SessionEnd"] {
                let hook = &hooks[event][0]["hooks"][0];
                assert_eq!(hook["type"], "command");
                assert_eq!(hook["command"], format!("fencepost repo hook {host}"));
            }
        }
        assert_eq!(p.sh(worktree, "git status --porcelain").ok(), "");
    }
    p.sh("one", "fencepost repo uninstall").ok();
    assert_eq!(p.snapshot(), before);

    p.sh("one", "fencepost repo install --host codex").ok();
    let made = SETTINGS.map(|(_, file, _)| p.stage.path("one").join(file).exists());
    assert_eq!(made, [false, true, false]);
}

#[test]
fn the_users_settings_and_hooks_are_kept_and_come_back_byte_for_byte() {
    let p = Project::new();
    p.sh("one", "mkdir -p .claude .gemini .git/hooks").ok();
    p.stage.write("one/.claude/settings.local.json", CLAUDE);
    p.stage.write("one/.gemini/settings.json", GEMINI);
    p.stage.write(
        "one/.git/hooks/common.sh",
        "echo \"$(basename $0) $1 $(wc -l)\" >> ~/ran; [ ! -e ~/veto ]",
    );
    for hook in ["pre-commit", "pre-push"] {
        p.script(
            &format!("one/.git/hooks/{hook}"),
            ". \"$(dirname $0)/common.sh\"",
        );
    }
    let before = p.snapshot();

    p.sh("one", "fencepost repo install").ok();
    let installed = p.snapshot();
    let again = p.sh("two", "fencepost repo install --json").json();
    assert_eq!(again["changed"], json!([]));
    assert_eq!(p.snapshot(), installed);

    let claude = p.settings("one/.claude/settings.local.json");
    assert_eq!(claude["permissions"]["allow"], json!(["Bash(ls)"]));
    let command = |at: usize| &claude["hooks"]["PreToolUse"][at]["hooks"][0]["command"];
    assert_eq!(
        [command(0), command(1)],
        ["audit", "fencepost repo hook claude"]
    );
    assert!(
        p.read("one/.gemini/settings.json")
            .contains("// Easier to read.")
    );
    p.sh(
        "two",
        "git commit -q --allow-empty -m Empty; git push -q origin two",
    )
    .ok();
    let ran = p.read("ran");
    assert_eq!(
        Vec::from_iter(ran.split_whitespace()),
        ["pre-commit", "0", "pre-push", "origin", "1"]
    );
    p.sh("two", "touch ~/veto; git commit --allow-empty -m Vetoed")
        .exits(1);

    p.sh("two", "fencepost repo uninstall; fencepost repo uninstall")
        .ok();
    assert_eq!(p.read("one/.claude/settings.local.json"), CLAUDE);
    assert_eq!(p.read("one/.gemini/settings.json"), GEMINI);
    assert_eq!(p.snapshot(), before);
}

#[test]
fn no_file_gets_the_key_and_only_the_owner_can_read_the_secrets() {
    let p = Project::new();
    p.sh("one", "fencepost repo install; fencepost repo reserve src")
        .ok();
    p.agent("claude", "1", "two").edit("docs/guide.md").ok();
    p.sh(".", "grep -rF -e \"$FENCEPOST_KEY\" .").exits(1);
    assert!(
        p.sh("one", "ls -ld .git/fencepost")
            .ok()
            .starts_with("drwx------")
    );
}

#[test]
fn settings_that_cannot_be_understood_stop_it_before_any_change() {
    let p = Project::new();
    p.sh("two", "mkdir .gemini").ok();
    for text in ["{\"theme\": ", "[]", "{\"hooks\": {\"BeforeTool\": 1}}"] {
        p.stage.write("two/.gemini/settings.json", text);
        let before = p.snapshot();
        p.sh("one", "fencepost repo install")
            .exits(78)
            .says("two/.gemini/settings.json");
        assert_eq!(p.snapshot(), before);
    }
}

#[test]
fn what_another_tool_owns_or_git_tracks_is_pointed_out() {
    let p = Project::new();
    let script =
        "mkdir .gemini; echo '{}' > .gemini/settings.json; git add .; git commit -qm Settings
        git -C ../two merge -q main; git config core.hooksPath .githooks; fencepost repo install";
    let said = p.sh("one", script).ok();
    assert!(
        said.contains("Git's hooks were NOT set up") && said.contains("Git tracks"),
        "{said}"
    );
    assert!(!p.stage.path("one/.git/hooks/pre-commit").exists());
    assert_eq!(
        p.sh("one", "git status --porcelain").ok(),
        " M .gemini/settings.json\n"
    );
    assert_eq!(p.sh("two", "git status --porcelain").ok(), "");
}

#[test]
fn hooks_that_match_too_few_tools_are_replaced_and_keep_the_users_command() {
    let p = Project::new();
    let command = "/opt/fencepost repo hook claude";
    let narrow =
        json!([{"matcher": "Read|Bash", "hooks": [{"type": "command", "command": command}]}]);
    p.sh("one", "mkdir .claude").ok();
    let file = "one/.claude/settings.local.json";
    p.stage
        .write(file, &json!({"hooks": {"PostToolUse": narrow}}).to_string());
    assert_eq!(p.state("one", "claude")["state"], "outdated");
    p.sh("one", "fencepost repo install").ok();
    let hook = json!({"type": "command", "command": command, "timeout": 30});
    assert_eq!(
        p.settings(file)["hooks"]["PostToolUse"],
        json!([{"matcher": "*", "hooks": [hook]}])
    );
}

#[test]
fn doctor_says_what_is_in_place_and_when_it_last_ran_and_install_ends_with_it() {
    let p = Project::new();
    let states =
        || ["claude", "codex", "gemini", "git"].map(|it| p.state("two", it)["state"].clone());
    assert_eq!(states(), ["missing"; 4]);
    let said = p
        .sh("one", "unset FENCEPOST_URL; fencepost repo install")
        .ok();
    for part in [
        &format!("is called {}", p.stage.lease),
        "LAST RAN",
        "/hooks.",
        "No hold can",
    ] {
        assert!(said.contains(part), "{said}");
    }
    assert_eq!(
        states(),
        ["in place", "not trusted", "at the top only", "in place"]
    );
    p.agent("claude", "1", "two").start();
    assert!(p.state("two", "claude")["last_ran_at"].is_u64());
    assert!(p.state("one", "claude")["last_ran_at"].is_null());
}

#[test]
fn gemini_gets_a_hook_for_subdirectories_and_codex_one_beside_a_bare_repository() {
    let p = Project::new();
    let bare = "mkdir .gemini; echo '{\"theme\": 1}' > .gemini/settings.json
        git clone -q --bare $L.git bare/.git
        git -C bare worktree add -q work; cd bare/work; fencepost repo install";
    p.sh(".", bare).ok();
    assert!(p.read("bare/.codex/hooks.json").contains("repo hook codex"));
    p.sh("one", "fencepost repo reserve src").ok();
    let hook = &p.settings(".gemini/settings.json")["hooks"]["BeforeTool"][0]["hooks"][0];
    p.stage.write("hook", hook["command"].as_str().unwrap());
    // At the top, the project's own hook does the work. `two` is of a clone without hooks.
    for (directory, code) in [
        ("bare/work/src", 2),
        ("bare/work", 0),
        ("two/src", 0),
        ("tmp", 0),
    ] {
        let event = json!({"session_id": "1", "cwd": p.stage.path(directory),
            "hook_event_name": "BeforeTool", "tool_name": "replace", "tool_input": {"file_path": "a.py"}});
        p.sh(directory, &format!("echo '{event}' | sh ~/hook"))
            .exits(code);
    }
    p.sh("bare/work", "fencepost repo uninstall").ok();
    assert!(!p.stage.path("bare/.codex").exists());
    assert_eq!(p.settings(".gemini/settings.json"), json!({"theme": 1}));
}

#[test]
fn pre_commit_and_husky_run_our_hook_once_in_any_order_and_not_after_uninstall() {
    // What each does to install itself. The check with the real hosts uses the real ones.
    let pre_commit = r#"cd .git/hooks; mark='# File generated by pre-commit'
        [ ! -e pre-commit ] || grep -q "$mark" pre-commit || mv pre-commit pre-commit.legacy
        printf '#!/bin/sh\n%s\n%s\n' "$mark" 'echo >> ~/ran; [ ! -x $0.legacy ] || $0.legacy' > pre-commit
        chmod +x pre-commit"#;
    let husky = r#"git config core.hooksPath .husky/_; mkdir -p .husky/_; cd .husky/_
        printf '#!/bin/sh\necho >> ~/ran; [ ! -e .husky/pre-commit ] || sh -e .husky/pre-commit' > pre-commit
        chmod +x pre-commit"#;
    let us = "fencepost repo install";
    for them in [pre_commit, husky] {
        for order in [&[us, them, us][..], &[them, us, them]] {
            let p = Project::new();
            order.iter().for_each(|step| drop(p.sh("one", step).ok()));
            p.sh("two", "fencepost repo reserve src/a.py").ok();
            let commit = |file| {
                p.sh(
                    "one",
                    &format!("echo >> {file}; git commit -qm More {file}"),
                )
            };
            commit("src/b.py").ok();
            assert_eq!(p.read("ran"), "\n");
            commit("src/a.py").exits(1).says("is held by");
            p.sh("one", "fencepost repo uninstall; rm ~/ran").ok();
            commit("src/a.py").ok();
            assert_eq!(p.read("ran"), "\n");
        }
    }
}
