//! A branch's fence: the ref `refs/fences/BRANCH` on the remote, whose commit has the subject
//! `TOKEN SEQ`.
//!
//! A new holder moves the fence to its token before it fetches the branch. Each push then moves
//! the branch and the fence in one ref transaction, on condition that the fence is still the commit
//! that the pusher saw, which had the pusher's token. So a push either lands before the successor's
//! stamp, and the successor fetches it, or it does not land at all.

use std::io;
use std::process::Command;

use super::process::{self, Git};
use crate::exit::{FENCED, Failure, REFUSED};

pub const FENCES: &str = "refs/fences/";

/// How often a stamp may lose the race for the fence to the pushes of an earlier holder.
const STAMP_ATTEMPTS: u32 = 20;

/// A branch on a remote.
pub struct Branch<'a> {
    pub git: &'a Git,
    pub remote: &'a str,
    pub name: &'a str,
}

#[derive(PartialEq)]
struct Fence {
    commit: String,
    token: u64,
    seq: u64,
}

/// What a holder wants the branch to be.
pub struct Update {
    pub commit: String,
    /// The branch may lose commits.
    pub force: bool,
    /// Git's pre-push hook is run.
    pub verify: bool,
}

impl Branch<'_> {
    /// Moves the fence up to `token`. From then on no earlier holder can push.
    pub fn stamp(&self, token: u64) -> Result<(), Failure> {
        let mut seen = self.fence()?;
        for _ in 0..STAMP_ATTEMPTS {
            match &seen {
                Some(fence) if fence.token > token => return Err(self.overtaken(fence)),
                Some(fence) if fence.token == token => return Ok(()),
                _ => {}
            }
            let mut push = self.moving_fence(seen.as_ref(), token, 0, false)?;
            let Err(failure) = process::read(&mut push) else {
                return Ok(());
            };
            let now = self.fence()?;
            if now == seen {
                return Err(failure);
            }
            seen = now;
        }
        let detail = format!("{} keeps moving. Try again.", self.fence_ref());
        Err(Failure::Coded(REFUSED, "fence_busy", detail))
    }

    /// Brings the remote-tracking branch up to date, unless the remote has no such branch yet.
    pub fn fetch(&self) -> Result<(), Failure> {
        if self.advertised(&self.head_ref())?.is_some() {
            let (head, remote, name) = (self.head_ref(), self.remote, self.name);
            let refspec = format!("+{head}:refs/remotes/{remote}/{name}");
            self.git.read(&["fetch", "-q", "--", remote, &refspec])?;
        }
        Ok(())
    }

    /// Moves the branch, if the fence still has `token` at the moment when the branch moves.
    pub fn push(&self, token: u64, update: &Update) -> Result<(), Failure> {
        let seen = self.own_fence(token)?;
        let mut push = self.moving_fence(Some(&seen), token, seen.seq + 1, update.verify)?;
        // The flag --force would also override the condition on the fence. A + is for one ref.
        let plus = if update.force { "+" } else { "" };
        push.arg(format!("{plus}{}:{}", update.commit, self.head_ref()));
        let status = push.stdout(io::stderr()).status();
        if status.map_err(Failure::io("run git"))?.success() {
            return Ok(());
        }
        self.own_fence(token)?;
        let detail = "git did not push, and says why above. It is safe to push again.";
        Err(Failure::Coded(REFUSED, "git", detail.to_owned()))
    }

    /// Whether the remote is already as `update` would leave it, or has built on that.
    pub fn has(&self, update: &Update) -> Result<bool, Failure> {
        Ok(match self.advertised(&self.head_ref())? {
            Some(tip) if tip == update.commit => true,
            Some(tip) if !update.force => {
                self.download(&tip)?;
                let is_ancestor = ["merge-base", "--is-ancestor", &update.commit, &tip];
                self.git.succeeds(&is_ancestor)
            }
            _ => false,
        })
    }

    fn own_fence(&self, token: u64) -> Result<Fence, Failure> {
        match self.fence()? {
            Some(fence) if fence.token == token => Ok(fence),
            Some(fence) if fence.token > token => Err(self.overtaken(&fence)),
            _ => {
                let (fence, name) = (self.fence_ref(), self.name);
                let detail = format!(
                    "{fence} does not have this grant's token. Push from inside \
                     `fencepost git run {name} -- COMMAND`, which stamps it."
                );
                Err(Failure::Coded(REFUSED, "not_stamped", detail))
            }
        }
    }

    fn fence(&self) -> Result<Option<Fence>, Failure> {
        let Some(commit) = self.advertised(&self.fence_ref())? else {
            return Ok(None);
        };
        self.download(&commit)?;
        let object = self.git.read(&["cat-file", "commit", &commit])?;
        let numbers = || {
            let subject = object.split_once("\n\n")?.1.lines().next()?;
            let (token, seq) = subject.split_once(' ')?;
            Some((token.parse().ok()?, seq.parse::<u32>().ok()?.into()))
        };
        let (token, seq) = numbers().ok_or_else(|| {
            let (fence, remote) = (self.fence_ref(), self.remote);
            let detail = format!("{fence} on {remote} is no fence: its subject is not TOKEN SEQ.");
            Failure::Coded(REFUSED, "bad_fence", detail)
        })?;
        Ok(Some(Fence { commit, token, seq }))
    }

    /// A push that moves the fence only from `seen`, and to which more refs can be added. Git
    /// leaves out a ref that does not change, and its condition with it, so each has a new `seq`.
    fn moving_fence(
        &self,
        seen: Option<&Fence>,
        token: u64,
        seq: u64,
        verify: bool,
    ) -> Result<Command, Failure> {
        let (tree, subject) = (self.git.read(&["mktree"])?, format!("{token} {seq}"));
        let commit_tree = ["commit-tree", "--no-gpg-sign", "-m", &subject, &tree];
        let mut commit_tree = self.git.command(&commit_tree);
        for role in ["AUTHOR", "COMMITTER"] {
            commit_tree.env(format!("GIT_{role}_NAME"), "Fencepost");
            commit_tree.env(format!("GIT_{role}_EMAIL"), "fencepost@invalid");
        }
        let (commit, fence) = (process::read(&mut commit_tree)?, self.fence_ref());
        let seen = seen.map_or("", |fence| &fence.commit);
        Ok(self.git.command(&[
            "push",
            "--quiet",
            "--atomic",
            "--no-follow-tags",
            if verify { "--verify" } else { "--no-verify" },
            &format!("--force-with-lease={fence}:{seen}"),
            "--",
            self.remote,
            &format!("{commit}:{fence}"),
        ]))
    }

    /// The commit that the remote has under exactly this name.
    fn advertised(&self, name: &str) -> Result<Option<String>, Failure> {
        let listed = self.git.read(&["ls-remote", "--", self.remote, name])?;
        let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
        let found = refs.find(|(_, listed)| *listed == name);
        Ok(found.map(|(commit, _)| commit.to_owned()))
    }

    fn download(&self, commit: &str) -> Result<(), Failure> {
        if !self.git.succeeds(&["cat-file", "-e", commit]) {
            let fetch = [
                "fetch",
                "-q",
                "--no-write-fetch-head",
                "--",
                self.remote,
                commit,
            ];
            self.git.read(&fetch)?;
        }
        Ok(())
    }

    fn overtaken(&self, fence: &Fence) -> Failure {
        let (name, remote, token) = (self.name, self.remote, fence.token);
        let detail = format!("A later holder has fenced {name} on {remote}, with token {token}.");
        Failure::Coded(FENCED, "stale_token", detail)
    }

    fn fence_ref(&self) -> String {
        format!("{FENCES}{}", self.name)
    }

    fn head_ref(&self) -> String {
        format!("refs/heads/{}", self.name)
    }
}
