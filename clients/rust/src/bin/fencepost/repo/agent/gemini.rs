//! What only Gemini CLI needs: its tools correct paths, and its shell turns git's hooks off.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::exit::{Failure, REFUSED};
use crate::repo::names::resolve;
use crate::repo::notes::{self, Note};
use crate::repo::repository::Repository;

/// The files that a tool may take `typed` to mean. Only `replace` searches for one.
pub fn meanings(repo: &Repository, cwd: &Path, typed: &str, searches: bool) -> Vec<PathBuf> {
    let typed = typed.replace('\0', "");
    let mut typed = typed.strip_prefix("file://").unwrap_or(&typed);
    let first = typed.split('/').next().unwrap_or_default();
    if let Some(rest) = typed
        .strip_prefix('@')
        .filter(|_| !cwd.join(first).exists())
    {
        typed = rest.trim_start_matches('/');
    }
    // It decodes a path at each of several steps.
    let mut spellings = vec![typed.to_owned()];
    while let Some(last) = spellings.last()
        && let Ok(decoded) = percent_decode_str(last).decode_utf8()
        && decoded != *last
    {
        spellings.push(decoded.into_owned());
    }
    let paths = Vec::from_iter(spellings.iter().map(|it| resolve(cwd, it)));
    let mut found = Vec::from_iter(paths.iter().filter(|it| it.exists()).cloned());
    let cwd = resolve(cwd, ".");
    if let Some(top) = repo
        .worktree_of(&cwd)
        .filter(|_| searches && found.is_empty())
    {
        let files = repo.files_of(top).iter().map(|file| top.join(file));
        let named = |file: &PathBuf| {
            file.file_name() == Path::new(typed).file_name()
                && file.to_string_lossy().ends_with(typed)
        };
        let files = files.filter(|file| file.starts_with(&cwd) && named(file));
        found.extend(files.map(|file| resolve(&cwd, file)));
    }
    // Of a name that is spelled in several ways, a new file may get any.
    if found.is_empty() || paths.len() > 1 {
        [found, paths].concat()
    } else {
        found
    }
}

/// Refuses a `git push` that no hook would check, and names one that only ours does.
pub fn refuse_unchecked_push(repo: &Repository, command: &str) -> Result<(), Failure> {
    let hooks = notes::directory(repo).join("hooks");
    let place = hooks.to_string_lossy();
    let setting = format!(
        "core.hooksPath={}",
        shlex::try_quote(&place).unwrap_or_default()
    );
    // The setting may have spaces in it.
    let command = command.replace(&setting, "CHECKED");
    let separates = |c: char| c.is_whitespace() || "|;&()`'\"".contains(c);
    let words = Vec::from_iter(command.split(separates).filter(|it| !it.is_empty()));
    let mut unchecked = false;
    for (at, word) in words.iter().enumerate() {
        if word.rsplit('/').next() != Some("git") || words[..at].last().is_some_and(is_us) {
            continue;
        }
        let (mut rest, mut checked) = (words[at + 1..].iter(), false);
        while let Some(&word) = rest.next() {
            match word {
                "-c" | "-C" => checked |= rest.next() == Some(&"CHECKED"),
                option if option.starts_with('-') => {}
                _ => {
                    unchecked |= word == "push" && !checked;
                    break;
                }
            }
        }
    }
    if unchecked || command.contains("CHECKED") {
        Note(hooks.join("pre-push")).change(|path| {
            if !path.exists() {
                fs::write(path, "#!/bin/sh\nexec fencepost repo hook pre-push\n")?;
            }
            fs::set_permissions(path, Permissions::from_mode(0o755))
        })?;
    }
    let detail = format!(
        "This shell turns git's hooks off, so nothing would check this push for files that others \
         hold. No part of the command ran. To land your commits, run `fencepost git land`. For \
         any other push, write `git -c {setting} push` in place of `git push`."
    );
    match unchecked {
        true => Err(Failure::Coded(REFUSED, "unchecked", detail)),
        false => Ok(()),
    }
}

fn is_us(word: &&str) -> bool {
    word.rsplit('/').next() == Some("fencepost")
}
