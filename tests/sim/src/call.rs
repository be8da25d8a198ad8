//! What a simulated client can ask, in the simulation's own terms.

/// A lease name, key, holder or principal. All come from small fixed sets, so that clients collide.
pub type Name = &'static str;

/// The principal of the root key.
pub const ROOT: Name = "root";

/// A secret, by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Secret(pub u32);

impl Secret {
    pub fn text(self) -> String {
        format!("secret-{:09}", self.0)
    }
}

/// A token, named by the secret it was granted to, so that a history still makes sense with steps
/// taken out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token {
    pub of: Secret,
    /// Not zero for a mistyped or made-up token.
    pub offset: i64,
    /// Filled in when the call is sent.
    pub value: i64,
}

impl Token {
    pub fn of(secret: Secret) -> Self {
        Self {
            of: secret,
            offset: 0,
            value: 0,
        }
    }
}

/// Whether a request says `lease` or `leases`, and for the latter whether it wants all or any one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    One,
    Several,
    Claim,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Acquire {
    pub form: Form,
    pub leases: Vec<Name>,
    pub holder: Name,
    pub secret: Secret,
    pub ttl_ms: i64,
    pub meta: Option<u32>,
    /// If it is not 0, a refused attempt takes or keeps a place in the queue.
    pub wait_ms: i64,
    /// Not the first attempt of its request, so it ends if its place is gone. The Worker sets this.
    pub has_waited: bool,
    pub takeover: bool,
    pub if_token: Option<Token>,
}

/// A grant as its holder, or someone posing as its holder, presents it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Presented {
    pub form: Form,
    pub leases: Vec<Name>,
    pub token: Token,
    pub secret: Secret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Then {
    Renew,
    Release,
    Complete,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Write {
    pub lease: Name,
    pub token: Token,
    pub secret: Secret,
    pub seq: i64,
    /// In key order. `None` deletes.
    pub changes: Vec<(Name, Option<u32>)>,
    pub then: Option<Then>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reserve {
    pub holder: Name,
    pub ms: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ask {
    Acquire(Acquire),
    Renew {
        grant: Presented,
        ttl_ms: Option<i64>,
    },
    Release {
        grant: Presented,
        complete: bool,
        reserve: Option<Reserve>,
    },
    Write(Write),
    Check {
        lease: Name,
        token: Token,
    },
    Revoke {
        lease: Name,
        token: Token,
        reserve: Option<Reserve>,
    },
    Reopen {
        lease: Name,
        token: Token,
    },
    Leave {
        secret: Secret,
    },
    Lease {
        lease: Name,
    },
    Leases {
        prefix: Name,
        status: Option<Name>,
        holder: Option<Name>,
    },
    State {
        lease: Name,
        key: Name,
    },
    Entries {
        lease: Name,
    },
    /// The next page of events for the one watcher, who follows `next`.
    Watch {
        wait_ms: i64,
    },
    Stats,
    Whoami,
    MintKey {
        name: Name,
        ttl_ms: Option<i64>,
        /// An earlier attempt of this request made the name's latest key.
        is_repeat: bool,
    },
    DeleteKey {
        name: Name,
    },
    Keys,
    Recover {
        token_floor: Option<i64>,
    },
    CleanUp,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub by: Name,
    pub ask: Ask,
}

impl Ask {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Acquire(Acquire {
                form: Form::Claim, ..
            }) => "claim",
            Self::Acquire(_) => "acquire",
            Self::Renew { .. } => "renew",
            Self::Release { .. } => "release",
            Self::Write(_) => "write",
            Self::Check { .. } => "check",
            Self::Revoke { .. } => "revoke",
            Self::Reopen { .. } => "reopen",
            Self::Leave { .. } => "leave",
            Self::Lease { .. } => "lease",
            Self::Leases { .. } => "leases",
            Self::State { .. } => "state",
            Self::Entries { .. } => "entries",
            Self::Watch { .. } => "events",
            Self::Stats => "stats",
            Self::Whoami => "whoami",
            Self::MintKey { .. } => "mint-key",
            Self::DeleteKey { .. } => "delete-key",
            Self::Keys => "keys",
            Self::Recover { .. } => "recover",
            Self::CleanUp => "clean-up",
        }
    }

    /// Whether a success that is not a replay has changed something.
    pub fn changes_data(&self) -> bool {
        use Ask::*;
        match self {
            Acquire(_)
            | Renew { .. }
            | Release { .. }
            | Write(_)
            | Revoke { .. }
            | Reopen { .. } => true,
            Leave { .. } | MintKey { .. } | DeleteKey { .. } | Recover { .. } | CleanUp => true,
            Check { .. } | Lease { .. } | Leases { .. } | State { .. } | Entries { .. } => false,
            Watch { .. } | Stats | Whoami | Keys => false,
        }
    }

    /// The leases that the request names.
    pub fn leases(&self) -> &[Name] {
        match self {
            Self::Acquire(Acquire { leases, .. }) => leases,
            Self::Renew { grant, .. } | Self::Release { grant, .. } => &grant.leases,
            Self::Write(Write { lease, .. })
            | Self::Check { lease, .. }
            | Self::Revoke { lease, .. }
            | Self::Reopen { lease, .. }
            | Self::Lease { lease }
            | Self::State { lease, .. }
            | Self::Entries { lease } => std::slice::from_ref(lease),
            _ => &[],
        }
    }

    pub fn token_mut(&mut self) -> Option<&mut Token> {
        match self {
            Self::Acquire(acquire) => acquire.if_token.as_mut(),
            Self::Renew { grant, .. } | Self::Release { grant, .. } => Some(&mut grant.token),
            Self::Write(Write { token, .. })
            | Self::Check { token, .. }
            | Self::Revoke { token, .. }
            | Self::Reopen { token, .. } => Some(token),
            _ => None,
        }
    }
}

/// Whether two lease names conflict: they are equal, or one is a directory above the other.
pub fn overlap(a: &str, b: &str) -> bool {
    let covers =
        |directory: &str, name: &str| directory.ends_with('/') && name.starts_with(directory);
    a == b || covers(a, b) || covers(b, a)
}
