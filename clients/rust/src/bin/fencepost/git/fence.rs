//! A branch's fence: the ref `refs/fences/BRANCH` on the remote, whose commit has the subject
//! `TOKEN SEQ`.
//!
//! A new holder moves the fence to its token before it fetches the branch. Each push then moves
//! the branch and the fence in one ref transaction, on condition that the fence is still the commit
//! that the pusher saw, which had the pusher's token. So a push either lands before the successor's
//! stamp, and the successor fetches it, or it does not land at all.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use crate::exit::{FENCED, Failure, REFUSED};
use crate::repo::git::Git;
use crate::repo::names::FENCES;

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
    /// The branch may lose commits, but only while this is its tip.
    pub force_over: Option<String>,
    /// Git's pre-push hook is run.
    pub verify: bool,
}

impl Branch<'_> {
    /// Moves the fence up to `token`. From then on no earlier holder can push.
    pub fn stamp(&self, token: u64) -> Result<(), Failure> {
        let mut seen = self.fence()?;
        if seen.is_none() {
            self.clear_way()?;
        }
        for _ in 0..STAMP_ATTEMPTS {
            match &seen {
                Some(fence) if fence.token > token => return Err(self.overtaken(fence)),
                Some(fence) if fence.token == token => return Ok(()),
                _ => {}
            }
            let mut push = self.moving_fence(seen.as_ref(), token, 0, &["--no-verify".into()])?;
            let Err(failure) = Git::output(&mut push) else {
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

    /// Git cannot have both `a` and `a/b`, so this removes such a fence whose branch is gone.
    fn clear_way(&self) -> Result<(), Failure> {
        let (remote, fences) = (self.remote, format!("{FENCES}*"));
        for line in self
            .git
            .read(&["ls-remote", "--", remote, &fences])?
            .lines()
        {
            let (commit, fence) = line.split_once('\t').unwrap_or_default();
            let Some(name) = fence
                .strip_prefix(FENCES)
                .filter(|it| self.clashes_with(it))
            else {
                continue;
            };
            if (Branch { name, ..*self }).tip()?.is_some() {
                let detail = format!("{remote} has {name}, so it cannot have {}.", self.name);
                return Err(Failure::Coded(REFUSED, "git", detail));
            }
            let unmoved = format!("--force-with-lease={fence}:{commit}");
            let flags = ["push", "--no-verify", "--no-follow-tags", &unmoved];
            self.git
                .read(&[&flags[..], &["--delete", "--", remote, fence]].concat())?;
        }
        Ok(())
    }

    fn clashes_with(&self, other: &str) -> bool {
        let above = |outer: &str, inner: &str| inner.starts_with(&format!("{outer}/"));
        above(self.name, other) || above(other, self.name)
    }

    /// Brings the remote-tracking branch up to date and gives its tip, if the remote has it.
    pub fn fetch(&self) -> Result<Option<String>, Failure> {
        let tracking = format!("refs/remotes/{}/", self.remote);
        let list = ["for-each-ref", "--format=%(refname)", &tracking];
        for stale in self.git.read(&list)?.lines() {
            if self.clashes_with(stale.trim_start_matches(&tracking)) {
                self.git.read(&["update-ref", "-d", stale])?;
            }
        }
        let Some(tip) = self.tip()? else {
            return Ok(None);
        };
        let refspec = format!("+{}:{tracking}{}", self.head_ref(), self.name);
        self.git
            .read(&["fetch", "-q", "--", self.remote, &refspec])?;
        Ok(Some(tip))
    }

    /// The commit that the remote has now, which is then in this clone too.
    pub fn tip(&self) -> Result<Option<String>, Failure> {
        let tip = self.advertised(&self.head_ref())?;
        tip.iter().try_for_each(|tip| self.download(tip))?;
        Ok(tip)
    }

    /// Moves the branch, if the fence still has `token` at the moment when the branch moves.
    pub fn push(&self, token: u64, update: &Update) -> Result<(), Failure> {
        let (seen, head) = (self.own_fence(token)?, self.head_ref());
        let verify = if update.verify {
            "--verify"
        } else {
            "--no-verify"
        };
        let mut flags = vec!["--porcelain".to_owned(), verify.to_owned()];
        // The flag --force would also override the condition on the fence.
        let force = |tip| format!("--force-with-lease={head}:{tip}");
        flags.extend(update.force_over.as_ref().map(force));
        let mut push = self.moving_fence(Some(&seen), token, seen.seq + 1, &flags)?;
        push.arg(format!("{}:{head}", update.commit));
        let ran = push.stderr(Stdio::inherit()).output();
        let ran = ran.map_err(Failure::io("run git"))?;
        if ran.status.success() {
            return Ok(());
        }
        let _ = io::stderr().write_all(&ran.stdout);
        self.own_fence(token)?;
        let (name, remote) = (self.name, self.remote);
        let said = String::from_utf8_lossy(&ran.stdout);
        let (code, detail) = if said.contains("\t[remote rejected]") {
            let advice = "If the branch is protected, push another and open a pull request.";
            let detail = format!("{remote} refused the push to {name}, and says why above.");
            ("rejected", format!("{detail} {advice}"))
        } else if said.contains("\t[rejected]") {
            let advice = "Run `fencepost git land`, or start a new `git run` and rebase.";
            let detail = format!("{name} on {remote} has commits that this push would lose.");
            ("behind", format!("{detail} {advice}"))
        } else {
            let detail = "git did not push, and says why above. It is safe to push again.";
            ("git", detail.to_owned())
        };
        Err(Failure::Coded(REFUSED, code, detail))
    }

    /// Whether the remote is already as `update` would leave it, or has built on that.
    pub fn has(&self, update: &Update) -> Result<bool, Failure> {
        let builds_on = |tip: &str| self.git.is_ancestor(&update.commit, tip);
        Ok(self.tip()?.is_some_and(|tip| {
            tip == update.commit || (update.force_over.is_none() && builds_on(&tip))
        }))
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
        flags: &[String],
    ) -> Result<Command, Failure> {
        let (tree, subject) = (self.git.read(&["mktree"])?, format!("{token} {seq}"));
        let commit_tree = ["commit-tree", "--no-gpg-sign", "-m", &subject, &tree];
        let mut commit_tree = self.git.command(&commit_tree);
        for role in ["AUTHOR", "COMMITTER"] {
            commit_tree.env(format!("GIT_{role}_NAME"), "Fencepost");
            commit_tree.env(format!("GIT_{role}_EMAIL"), "fencepost@invalid");
        }
        let (commit, fence) = (Git::output(&mut commit_tree)?, self.fence_ref());
        let seen = seen.map_or("", |fence| &fence.commit);
        let mut push = self
            .git
            .command(&["push", "--quiet", "--atomic", "--no-follow-tags"]);
        push.arg(format!("--force-with-lease={fence}:{seen}"))
            .args(flags);
        push.args(["--", self.remote, &format!("{commit}:{fence}")]);
        Ok(push)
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
