//! The arguments that several commands share. This file imports no command.

use std::sync::LazyLock;
use std::time::Duration;

use clap::Args;
use fencepost::{Credentials, Reservation};

pub static DEFAULT_TTL: LazyLock<String> =
    LazyLock::new(|| format!("{}s", fencepost::DEFAULT_TTL_MS / 1000));

#[derive(Args)]
pub struct LeaseName {
    /// The lease's name
    #[arg(value_name = "LEASE", env = "FENCEPOST_LEASE")]
    pub name: String,
}

#[derive(Args)]
pub struct Proof {
    /// The grant's token
    #[arg(long, env = "FENCEPOST_TOKEN")]
    token: u64,
    /// The grant's secret. Prefer the variable: other users can see a command line
    #[arg(
        long,
        env = "FENCEPOST_SECRET",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    secret: String,
}

impl Proof {
    pub fn of(&self, lease: &str) -> Credentials {
        Credentials::new(lease, self.token, &self.secret)
    }
}

#[derive(Args)]
pub struct Successor {
    /// Keep the lease for this holder, ahead of the queue
    #[arg(long, value_name = "HOLDER")]
    reserve_for: Option<String>,
    /// How long to keep it [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "reserve_for")]
    reserve: Option<Duration>,
}

impl Successor {
    pub fn reservation(&self) -> Option<Reservation> {
        let reservation = Reservation::new(self.reserve_for.as_ref()?);
        Some(match self.reserve {
            Some(duration) => reservation.lasting(duration),
            None => reservation,
        })
    }
}

pub fn ttl(text: &str) -> Result<Duration, String> {
    match duration(text)? {
        // The service would refuse it too, but in terms of its own fields.
        ttl if ttl < Duration::from_secs(1) => Err("the shortest is 1s".to_owned()),
        ttl => Ok(ttl),
    }
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text)
        .map_err(|_| "give a number and a unit, such as 500ms, 30s, 5m, 2h or 1d")?;
    if duration.as_secs() > u32::MAX.into() {
        return Err("that is over a century".to_owned());
    }
    Ok(duration)
}
