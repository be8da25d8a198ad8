//! Reading and building JSON in tests.

use serde_json::Value;

/// The object `base` with the fields of `more` added or replaced.
pub fn with(base: &Value, more: Value) -> Value {
    let (Value::Object(mut fields), Value::Object(more)) = (base.clone(), more) else {
        panic!("only objects can be merged");
    };
    fields.extend(more);
    Value::Object(fields)
}

/// The object as JSON text, with `members` added as they are written.
pub fn body_with(object: &Value, members: &str) -> String {
    let text = object.to_string();
    format!("{},{members}}}", text.strip_suffix('}').unwrap())
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not a string: {value}"))
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value
        .as_u64()
        .unwrap_or_else(|| panic!("not a whole number: {value}"))
}

#[track_caller]
pub fn items(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("not an array: {value}"))
}

/// One field of every object in an array.
#[track_caller]
pub fn column(rows: &Value, field: &str) -> Vec<Value> {
    items(rows).iter().map(|row| row[field].clone()).collect()
}

/// One text field of every object in an array.
#[track_caller]
pub fn text_column(rows: &Value, field: &str) -> Vec<String> {
    let rows = items(rows).iter();
    rows.map(|row| text(&row[field]).to_owned()).collect()
}

/// Asserts that `actual` has each field of `expected`, with the same value.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (field, value) in expected.as_object().expect("an object") {
        assert_eq!(&actual[field], value, "`{field}` of {actual}");
    }
}
