//! Many operations in one round trip.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::http::call::Call;
use crate::{Client, Error, Result, Secret, wire};

/// The answer to one operation of a batch.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BatchResult {
    /// The HTTP status that the operation would have had alone.
    pub status: u16,
    /// Its answer or its refusal, as JSON text.
    pub body: Box<RawValue>,
    /// It was refused, but an earlier attempt's outcome is unknown.
    #[serde(default)]
    pub may_have_applied: bool,
}

#[derive(Deserialize)]
pub(crate) struct Results {
    pub results: Vec<BatchResult>,
}

type Op = BTreeMap<String, Box<RawValue>>;

impl BatchResult {
    /// The answer as a `T`, or the refusal as an [`Error`].
    pub fn outcome<T: DeserializeOwned>(&self) -> Result<T> {
        let unfit = |_| Error::bad_answer("A result of the batch is not of the expected shape.");
        if self.status == 200 {
            return serde_json::from_str(self.body.get()).map_err(unfit);
        }
        let problem = serde_json::from_str(self.body.get()).map_err(unfit)?;
        Err(Error::from_refusal(problem).in_doubt(self.may_have_applied))
    }
}

impl Client {
    /// Runs up to 100 operations in order. Each is an object as the API takes it, such as
    /// `json!({"op": "check", "lease": "board", "token": 7})`. An `acquire` or `claim` without a
    /// secret is given one, so that resending is safe. Nothing renews the grants that result.
    pub fn batch(&self, ops: &[impl Serialize]) -> Result<Vec<BatchResult>> {
        let ops: Vec<Op> = ops.iter().map(with_secret).collect::<Result<_>>()?;
        let texts = ops.iter().map(to_raw_value).collect::<Result<_, _>>();
        let texts = texts.map_err(|error| Error::invalid(format!("{error}.")))?;
        let call = Call::of(&wire::Batch { ops: texts })?;
        let answer = self.transport.json::<Results>(&call)?;
        let mut results = answer.body.results;
        for (result, op) in results.iter_mut().zip(&ops) {
            let reads = is_one_of(op, &["check", "lease", "state"]);
            result.may_have_applied = answer.doubt && result.status != 200 && !reads;
        }
        Ok(results)
    }
}

fn is_one_of(op: &Op, names: &[&str]) -> bool {
    let name = op.get("op").map(|name| serde_json::from_str(name.get()));
    name.is_some_and(|name| name.is_ok_and(|name: String| names.contains(&name.as_str())))
}

fn with_secret(op: &impl Serialize) -> Result<Op> {
    let invalid = |error| Error::invalid(format!("An operation must be a JSON object: {error}."));
    let text = crate::state::json::exact(op).map_err(invalid)?;
    let mut op: Op = serde_json::from_str(text.get()).map_err(invalid)?;
    let lacks_secret = op.get("secret").is_none_or(|it| it.get() == "null");
    if lacks_secret && is_one_of(&op, &["acquire", "claim"]) {
        let secret = to_raw_value(&Secret::random()?).map_err(invalid)?;
        op.insert("secret".to_owned(), secret);
    }
    Ok(op)
}
