//! The only code that touches D1.
//!
//! It never uses the Sessions API, so every query goes to the primary.

use wasm_bindgen::prelude::*;
use worker::js_sys::{Array, Error, JSON, JsString, Promise};
use worker::wasm_bindgen_futures::JsFuture;

use super::{Edge, js};
use crate::service::failure::Failure;
use crate::store::sql::{Param, Statement, Yield};
use crate::store::{Results, Trip};

// Bound directly: the `worker` crate's wrappers would convert every row field
// by field, and copy each statement's text into JavaScript on every call.
#[wasm_bindgen]
extern "C" {
    type Database;
    #[wasm_bindgen(method, catch)]
    fn prepare(this: &Database, sql: &JsString) -> Result<Prepared, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn batch(this: &Database, statements: &Array) -> Result<Promise, JsValue>;

    type Prepared;
    #[wasm_bindgen(method, catch, variadic)]
    fn bind(this: &Prepared, values: &Array) -> Result<Prepared, JsValue>;

    type Returned;
    #[wasm_bindgen(method, getter, catch)]
    fn results(this: &Returned) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, getter, catch)]
    fn meta(this: &Returned) -> Result<Meta, JsValue>;

    type Meta;
    #[wasm_bindgen(method, getter, catch)]
    fn size_after(this: &Meta) -> Result<Option<f64>, JsValue>;
}

pub async fn transact(edge: &Edge, trip: &Trip<'_>) -> Result<Results, Failure> {
    let database: Database = edge.binding("DB").ok_or(Failure::UNBOUND)?.unchecked_into();
    run(&database, trip).await.map_err(classify)
}

async fn run(database: &Database, trip: &Trip<'_>) -> Result<Results, JsValue> {
    let statements: Array = trip
        .statements()
        .map(|statement| prepare(database, statement))
        .collect::<Result<_, _>>()?;
    let returned: Array = JsFuture::from(database.batch(&statements)?)
        .await?
        .dyn_into()?;
    let nth = |index| returned.get(index).unchecked_into::<Returned>();
    let rows = trip
        .statements()
        .zip(0..)
        .map(|(statement, index)| match statement.yields {
            Yield::Nothing => Ok(String::new()),
            _ => Ok(JSON::stringify(&nth(index).results()?)?
                .as_string()
                .unwrap_or_default()),
        });
    let size = nth(0).meta().and_then(|meta| meta.size_after());
    Ok(Results {
        rows: rows.collect::<Result<_, JsValue>>()?,
        database_bytes: size.ok().flatten().map(|bytes| bytes as u64),
    })
}

fn prepare(database: &Database, statement: &Statement) -> Result<Prepared, JsValue> {
    let values = statement.params.iter().map(|param| match param {
        Param::Null => JsValue::NULL,
        Param::Number(number) => JsValue::from_f64(*number),
        Param::Text(text) => JsValue::from_str(text),
    });
    database
        .prepare(&js::interned(statement.sql.text()))?
        .bind(&values.collect())
}

fn classify(error: JsValue) -> Failure {
    let message = |error: &JsValue| {
        error
            .dyn_ref::<Error>()
            .map_or(error.as_string(), |error| error.message().as_string())
    };
    let cause = error
        .dyn_ref::<Error>()
        .and_then(|error| message(&error.cause()));
    Failure::classify(&format!(
        "{} {}",
        message(&error).unwrap_or_default(),
        cause.unwrap_or_default()
    ))
}
