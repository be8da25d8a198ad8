//! Reaching the service on a repository's behalf, and what a hook does when it cannot.

use std::net::UdpSocket;
use std::time::Duration;

use fencepost::{Client, ClientBuilder, Error, Write};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::notes::{Note, fingerprint};
use super::repository::{Repository, bad_config, last_parts, name_at};
use crate::exit::Failure;
use crate::output::Output;

const NAME_IT: &str = "Give every clone the same name with `git config fencepost.name NAME`.";

/// What tells one repository from another. The first to use a name stores it.
#[derive(Serialize, Deserialize)]
struct Marks {
    /// A shallow clone does not know it.
    first_commit: Option<String>,
    /// Of the end of its address, which may have a password in it.
    address: String,
}

#[derive(Deserialize)]
struct Stored {
    value: Marks,
}

impl Repository {
    /// A client, once it is certain that the repository's name is its own.
    pub fn connect(&self, client: ClientBuilder) -> Result<Client, Failure> {
        let client = client.build()?;
        let guessed = self.config.get("fencepost.name").is_none();
        if guessed {
            self.remotes_agree()?;
        }
        let subject = format!("{} {} {guessed}", client.url(), self.prefix);
        let confirmed = Note::new(self, "name", &subject);
        if confirmed.written_at().is_none() {
            let ours = self.marks();
            let first = match self.first_user(&client, &ours) {
                // A key that only reads takes no holds either.
                Err(error) if error.code() == "forbidden" => return Ok(client),
                other => other?,
            };
            if guessed && first.is_some_and(|it| !it.matches(&ours)) {
                let prefix = &self.prefix;
                let detail = format!("Another repository already has the leases under {prefix}.");
                return Err(bad_config(format!("{detail} {NAME_IT}")));
            }
            confirmed.write("")?;
        }
        Ok(client)
    }

    /// A clone with an `origin` may have remotes of any name, except that a fork has an `upstream`.
    fn remotes_agree(&self) -> Result<(), Failure> {
        let mut remotes = self.config.remotes();
        if self.config.remote() == Some("origin") {
            remotes.retain(|(name, _)| matches!(*name, "origin" | "upstream"));
        }
        let differ = |pair: &&[(&str, &str)]| name_at(pair[0].1, 4) != name_at(pair[1].1, 4);
        match remotes.windows(2).find(differ) {
            Some([(one, _), (other, _)]) => Err(bad_config(format!(
                "The remotes {one} and {other} give this repository different names. {NAME_IT}"
            ))),
            _ => Ok(()),
        }
    }

    fn marks(&self) -> Marks {
        let whole = !self.common_dir.join("shallow").exists();
        let first = |tip: String| {
            let roots = ["rev-list", "--first-parent", "--max-parents=0", &tip, "--"];
            self.git.read(&roots).ok()
        };
        let place = self.common_dir.to_string_lossy();
        let remotes = self.config.remotes();
        let address = last_parts(remotes.first().map_or(&place, |(_, url)| url), 2);
        Marks {
            first_commit: self.trunk().tip.filter(|_| whole).and_then(first),
            address: format!("{:016x}", fingerprint(&address)),
        }
    }

    /// The marks of the repository that used this name first. If none did, these are stored.
    fn first_user(&self, client: &Client, ours: &Marks) -> Result<Option<Marks>, Error> {
        let name = format!("{}name", self.prefix);
        let stored = || -> Result<_, Error> {
            let read = client.batch(&[json!({"op": "state", "lease": name, "key": "marks"})])?;
            let found = read.iter().find(|it| it.status != 404);
            found
                .map(|it| Ok(it.outcome::<Stored>()?.value))
                .transpose()
        };
        if let Some(marks) = stored()? {
            return Ok(Some(marks));
        }
        let patience = Duration::from_secs(10);
        let lease = client.lease(&name).ttl(patience).wait(patience).acquire()?;
        let marks = stored()?;
        if marks.is_none() {
            lease.write(Write::new().set("marks", ours))?;
        }
        Ok(marks)
    }

    /// A hook that cannot ask the service refuses, unless the user has said otherwise.
    pub fn unless_failing_open(
        &self,
        out: Output,
        verdict: Result<(), Failure>,
    ) -> Result<(), Failure> {
        let Err(failure @ Failure::Client(error)) = &verdict else {
            return verdict;
        };
        let cause = &error.problem().detail;
        let unasked = matches!(error, Error::Unavailable(_) | Error::Config(_))
            || matches!(error.code(), "not_configured" | "quota_exceeded");
        if unasked && self.fails_open() {
            out.note(&format!("Going on unchecked. {cause}"));
            return Ok(());
        }
        let detail = format!(
            "Fencepost could not check who holds these files. {cause} Try again in a moment. If \
             this lasts, tell the user, who can mend it or set `git config fencepost.failOpen true`."
        );
        match unasked {
            true => Err(Failure::Coded(failure.exit_code(), "unchecked", detail)),
            false => verdict,
        }
    }
}

impl Marks {
    fn matches(&self, other: &Self) -> bool {
        match (&self.first_commit, &other.first_commit) {
            (Some(one), Some(other)) => one == other,
            _ => self.address == other.address,
        }
    }
}

/// Fails at once where the service is certain to be out of reach.
pub fn refuse_in_sandbox() -> Result<(), Failure> {
    // The variable stays set for a command that the user has let out.
    let told = std::env::var_os("CODEX_SANDBOX_NETWORK_DISABLED").is_some();
    if !told || UdpSocket::bind("127.0.0.1:0").is_ok() {
        return Ok(());
    }
    let detail = "Codex's sandbox has no network. Ask for approval to run this command outside \
                  the sandbox, or ask the user to run it.";
    Err(Failure::Coded(69, "sandboxed", detail.to_owned()))
}
