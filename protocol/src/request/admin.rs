//! Scoped keys, and recovery.

use super::read::{AFTER, LIMIT};
use super::{Mint, Page, Request};
use crate::access::{Claims, Role, Scope};
use crate::fields::Fields;
use crate::input::{
    Defaulted, Input, Label, List, Optional, Prefix, Required, Text, Type, Whole, Word, fields,
};
use crate::limits;
use crate::refusal::{Refusal, Unit};

fields! {
    /// The principal on the key's grants and events.
    NAME: Required<Label> = ("name", Label::HOLDER);
    /// Each role may do all that the ones before it may.
    ROLE: Required<Word<Role>> = ("role", Word(&[Role::Read, Role::Write, Role::Admin]));
    /// The starts of the names that the key may use. `[""]` is every lease.
    PREFIXES: Required<Prefixes> = ("prefixes", Prefixes);
    /// How long the key lasts. By default, as long as the key that mints it.
    TTL_MS: Optional<Whole> = ("ttl_ms", Whole(limits::KEY_TTL_MS));
    /// The key's `id`.
    ID: Required<Text> = ("id", Text::ANY);
    /// Every later token is above this.
    TOKEN_FLOOR: Defaulted<Whole> = ("token_floor", Whole(limits::TOKEN_FLOOR), 0);
}

pub const CREATE_KEY: Input = Input::of(&[&NAME, &ROLE, &PREFIXES, &TTL_MS]);
pub const KEYS: Input = Input::of(&[&LIMIT, &AFTER]);
pub const DELETE_KEY: Input = Input::of(&[&ID]);
pub const RECOVER: Input = Input::of(&[&TOKEN_FLOOR]);

#[derive(Clone)]
pub struct NewKey {
    pub claims: Claims,
    /// Absent, the key lasts as long as the one that mints it.
    pub ttl_ms: Option<u64>,
    /// The signed key. It is worth nothing until its digest is stored.
    pub key: String,
}

pub fn create_key(fields: &Fields, mint: &dyn Mint) -> Result<Request, Refusal> {
    let claims = Claims {
        name: NAME.read(fields)?.to_string(),
        role: ROLE.read(fields)?,
        scope: PREFIXES.read(fields)?,
    };
    Ok(Request::CreateKey(NewKey {
        ttl_ms: TTL_MS.read(fields)?,
        key: mint.key(&claims),
        claims,
    }))
}

pub fn keys(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    Page::parse(fields).map(Request::Keys)
}

pub fn delete_key(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    ID.read(fields).map(|id| Request::DeleteKey { id })
}

pub fn recover(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    let token_floor = TOKEN_FLOOR.read(fields)?;
    Ok(Request::Recover { token_floor })
}

/// The prefixes of a key.
struct Prefixes;

impl Prefixes {
    const NONE: &str = "must list at least one prefix. [\"\"] stands for every lease.";
    const LIST: List<Prefix> = List::not_empty(Prefix, limits::PREFIXES_PER_KEY, Self::NONE);
}

impl Type for Prefixes {
    type Value = Scope;

    fn parse(&self, field: &str, json: &str) -> Result<Scope, Refusal> {
        let (prefixes, max) = (Self::LIST.parse(field, json)?, limits::PREFIX_BYTES_PER_KEY);
        if prefixes.iter().map(String::len).sum::<usize>() > max {
            let problem = format!("are over the limit of {max} bytes in all.");
            return Err(Refusal::invalid(field, problem).at_most(max, Unit::TotalBytes));
        }
        Ok(Scope::new(prefixes))
    }

    fn missing(&self, field: &str) -> Refusal {
        Refusal::invalid(field, Self::NONE)
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> serde_json::Value {
        let limit = format!("At most {} bytes in all.", limits::PREFIX_BYTES_PER_KEY);
        crate::input::schema::with(Self::LIST.schema(), "description", limit)
    }
}
