//! Running a job under a branch's lease, and pushing from inside that job.

use clap::Args;
use fencepost::{Client, ClientBuilder, Credentials};
use serde_json::json;

use super::fence::{Branch, Update};
use crate::exit::Failure;
use crate::output::Output;
use crate::repo::identity::Identity;
use crate::repo::notes::{self, Note};
use crate::repo::repository::{Repository, bad_config};
use crate::repo::{guard, handover};
use crate::run::{self, JobArgs, Plan};
use crate::waiting::{Terms, Wanted};

/// Set for the job.
const REMOTE: &str = "FENCEPOST_REMOTE";

#[derive(Args)]
pub struct Target {
    /// The remote's name [default: origin, or else the clone's own name for it]
    #[arg(long)]
    remote: Option<String>,
    #[command(flatten)]
    terms: Terms,
}

/// The branch that this process's job holds.
pub struct Held {
    pub repo: Repository,
    pub name: String,
    client: Client,
    grant: Credentials,
    remote: String,
}

impl Target {
    pub fn hold(
        &self,
        repo: &Repository,
        client: ClientBuilder,
        out: Output,
        name: &str,
        job: &JobArgs,
    ) -> Result<(), Failure> {
        let remote = self.remote.as_deref().or(repo.config.remote());
        let (git, remote) = (&repo.git, remote.unwrap_or("origin"));
        // Any other spelling would be another lease and another fence.
        let spelled_out = ["refs/", &format!("{remote}/")].map(|it| name.starts_with(it));
        let checked = git.read(&["check-ref-format", "--branch", name]);
        if spelled_out.contains(&true) || !checked.is_ok_and(|checked| checked == name) {
            let detail = format!("{name:?} is not a branch's plain name, such as main.");
            return Err(Failure::Usage(detail));
        }
        git.read(&["remote", "get-url", "--", remote])?;
        let client = &repo.connect(client)?;
        notes::prune(repo);
        let wanted = Wanted::new(vec![repo.branch_lease(name)], self.terms.clone());
        let plan = Plan {
            job,
            ttl: self.terms.ttl,
            complete: false,
            variables: vec![(REMOTE, remote.to_owned())],
        };
        run::under(client, out, plan, |inbox| {
            let leases = wanted.obtain(client, false, out, inbox)?;
            let branch = Branch { git, remote, name };
            branch.stamp(leases.token())?;
            known_tip(repo, leases.token()).write(&branch.fetch()?.unwrap_or_default())?;
            Ok(leases)
        })
    }
}

impl Held {
    pub fn here(repo: Repository, client: ClientBuilder) -> Result<Self, Failure> {
        let outside = || {
            let detail = "No branch of this repository is held here. Run `fencepost git land`, or \
                          push from inside `fencepost git run BRANCH -- COMMAND`.";
            bad_config(detail.to_owned())
        };
        let grant = Credentials::from_env().map_err(|_| outside())?;
        let name = grant.lease.strip_prefix(&repo.branch_lease(""));
        Ok(Self {
            name: name.ok_or_else(outside)?.to_owned(),
            remote: std::env::var(REMOTE).map_err(|_| outside())?,
            client: client.build()?,
            repo,
            grant,
        })
    }

    /// The branch's tip when it was fetched, or after this job's last push.
    pub fn known_tip(&self) -> Option<String> {
        let tip = known_tip(&self.repo, self.grant.token).read();
        tip.filter(|it| !it.is_empty())
    }

    /// Says whether the branch had the commit already.
    pub fn push(&self, commit: &str, force: bool, verify: bool) -> Result<bool, Failure> {
        let Self {
            repo,
            client,
            grant,
            name,
            remote,
        } = self;
        let git = &repo.git;
        let branch = Branch { git, remote, name };
        let mut update = Update {
            commit: commit.to_owned(),
            force_over: force.then(|| self.known_tip().unwrap_or_default()),
            verify,
        };
        let mut attempt = || {
            // Anyone can read a token, so the secret has to show that this one is the caller's.
            client.verify(grant)?;
            let tip = branch.tip()?;
            if force && tip.as_ref().is_some_and(|tip| git.is_ancestor(tip, commit)) {
                update.force_over.clone_from(&tip);
            }
            guard::fenced_push(repo, client, name, tip.as_deref(), commit)?;
            branch.push(grant.token, &update)
        };
        let replayed = match attempt() {
            Ok(()) => false,
            // This push, or an earlier one, may have landed without its answer getting back.
            Err(_) if matches!(branch.has(&update), Ok(true)) => true,
            Err(failure) => return Err(failure),
        };
        known_tip(repo, grant.token).write(commit)?;
        Ok(replayed)
    }

    /// After a push to the trunk, releases holds and gives their paths.
    /// The push stands, whatever happens here.
    pub fn release_landed(&self, out: Output, commit: &str, by: Option<&Identity>) -> Vec<String> {
        if self.name != self.repo.trunk().branch {
            return Vec::new();
        }
        let tip = Some(commit.to_owned());
        let released = handover::release_landed(&self.repo, &self.client, tip, by);
        let released = released.unwrap_or_else(|failure| {
            out.report(&failure);
            out.note("Holds may be left. `fencepost repo release` ends them.");
            Vec::new()
        });
        released.iter().map(|it| self.repo.shown(it)).collect()
    }

    pub fn report(
        &self,
        out: Output,
        commit: &str,
        replayed: bool,
        released: &[String],
    ) -> Result<(), Failure> {
        let Self { name, remote, .. } = self;
        let mut sentence = match replayed {
            true => format!("{name} on {remote} already has {commit:.12}."),
            false => format!("Pushed {commit:.12} to {name} on {remote}."),
        };
        if !released.is_empty() {
            sentence += &format!(" Released {}.", released.join(", "));
        }
        let answer = json!({"branch": name, "commit": commit, "token": self.grant.token,
            "replayed": replayed, "released": released});
        out.done(&answer, &sentence)
    }
}

/// Any fetch moves the remote-tracking branch, so that cannot say what the job has seen.
fn known_tip(repo: &Repository, token: u64) -> Note {
    Note::new(repo, "tip", &token.to_string())
}
