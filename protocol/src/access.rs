//! Who is calling, and what that caller may see and do.

use serde::{Deserialize, Serialize};

use super::refusal::{Code, Refusal, quote};

/// The id and name of the root key.
pub const ROOT: &str = "root";

/// Each role may do all that the ones before it may.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Read,
    Write,
    Admin,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Admin => "admin",
        }
    }
}

impl AsRef<str> for Role {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

/// What a request needs of its caller's scope, besides the leases that it names.
pub enum Needs<'a> {
    NothingMore,
    /// Something in scope starts with this prefix.
    Overlap(&'a str),
    /// Each of these names or prefixes is wholly in scope.
    Each(Vec<&'a str>),
    Root,
}

/// Prefixes of lease names, sorted, with none inside another.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(inline, description = ""))]
pub struct Scope(Vec<String>);

impl Scope {
    pub fn new(mut prefixes: Vec<String>) -> Self {
        prefixes.sort();
        prefixes.dedup_by(|later, earlier| later.starts_with(earlier.as_str()));
        Self(prefixes)
    }

    pub fn prefixes(&self) -> &[String] {
        &self.0
    }

    /// Whether `name`, and so all that starts with it, is in scope.
    pub fn covers(&self, name: &str) -> bool {
        self.0.iter().any(|prefix| name.starts_with(prefix))
    }

    /// The part of the scope that starts with `prefix`.
    pub fn within<'a>(&'a self, prefix: &'a str) -> Vec<&'a str> {
        if self.covers(prefix) {
            return vec![prefix];
        }
        self.0
            .iter()
            .map(String::as_str)
            .filter(|own| own.starts_with(prefix))
            .collect()
    }
}

/// What a key says of its bearer, under the service's signature.
#[derive(Clone, Debug)]
pub struct Claims {
    pub name: String,
    pub role: Role,
    pub scope: Scope,
}

/// The bearer of a well-signed key. Whether the key still exists is a condition
/// in each statement, so that deleting it takes effect at once.
#[derive(Clone, Debug)]
pub struct Caller {
    pub key_id: String,
    pub claims: Claims,
}

impl Caller {
    pub fn root() -> Self {
        let claims = Claims {
            name: ROOT.into(),
            role: Role::Admin,
            scope: Scope::new(vec![String::new()]),
        };
        Self {
            key_id: ROOT.into(),
            claims,
        }
    }

    pub fn is_root(&self) -> bool {
        self.key_id == ROOT
    }

    /// The principal on this caller's grants and events.
    pub fn name(&self) -> &str {
        &self.claims.name
    }

    pub fn scope(&self) -> &Scope {
        &self.claims.scope
    }

    pub fn require_role(&self, role: Role) -> Result<(), Refusal> {
        if self.claims.role >= role {
            return Ok(());
        }
        let (needed, own) = (role.as_str(), self.claims.role.as_str());
        Err(Refusal::new(
            Code::Forbidden,
            format!("This needs a key with the role `{needed}`, and this key's role is `{own}`."),
        ))
    }

    /// `action` is the operation's name, for the refusal.
    pub fn require(&self, needs: Needs, action: &str) -> Result<(), Refusal> {
        match needs {
            Needs::NothingMore => Ok(()),
            Needs::Overlap(prefix) => self.require_overlap(prefix),
            Needs::Each(names) => names.iter().try_for_each(|name| self.require_name(name)),
            Needs::Root if self.is_root() => Ok(()),
            Needs::Root => Err(Refusal::new(
                Code::Forbidden,
                format!("Only the root key, ADMIN_KEY, may {action}."),
            )),
        }
    }

    pub fn require_name(&self, name: &str) -> Result<(), Refusal> {
        if self.scope().covers(name) {
            Ok(())
        } else {
            Err(self.outside(name))
        }
    }

    /// Requires that something in scope starts with `prefix`.
    pub fn require_overlap(&self, prefix: &str) -> Result<(), Refusal> {
        if self.scope().within(prefix).is_empty() {
            Err(self.outside(prefix))
        } else {
            Ok(())
        }
    }

    fn outside(&self, name: &str) -> Refusal {
        let own: Vec<_> = self
            .scope()
            .prefixes()
            .iter()
            .map(|prefix| quote(prefix))
            .collect();
        let detail = format!(
            "{} is outside this key's scope. Use a name that starts with {}.",
            quote(name),
            own.join(" or ")
        );
        Refusal::new(Code::Forbidden, detail)
    }
}
