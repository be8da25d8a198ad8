use super::{Defaulted, Input, Label, List, Nested, Optional, Required, Whole, fields};
use crate::fields::Fields;
use crate::refusal::Refusal;

type Item = (String, u64);

const ITEM: Nested<Item> = Nested(Input::of(&[&ID, &SIZE]), |fields| {
    Ok((ID.read(fields)?.to_string(), SIZE.read(fields)?))
});

fields! {
    /// A name.
    ID: Required<Label> = ("id", Label(8));
    /// A number.
    SIZE: Defaulted<Whole> = ("size", Whole(1..=9), 5);
    /// One item.
    FIRST: Optional<Nested<Item>> = ("first", ITEM);
    /// Several.
    ITEMS: Required<List<Nested<Item>>> = ("items", List::not_empty(ITEM, 2, "is empty."));
}

fn read(json: &str) -> Result<Vec<Item>, String> {
    let read = || -> Result<_, Refusal> {
        let fields = Fields::from_json("The body", json)?;
        Ok(FIRST
            .read(&fields)?
            .into_iter()
            .chain(ITEMS.read(&fields)?)
            .collect())
    };
    read().map_err(|refusal| refusal.detail)
}

#[test]
fn nested_objects_are_read_as_leniently_as_a_body() {
    let items =
        read(r#"{"first": {"id": "a", "size": null}, "items": [{"id": "b", "size": "7"}]}"#);
    assert_eq!(items, Ok(vec![("a".into(), 5), ("b".into(), 7)]));
}

#[test]
fn a_fault_in_a_nested_object_says_where_it_is() {
    for (json, detail) in [
        (r#"{"first": {}}"#, "`id` is required. This is in `first`."),
        (
            r#"{"first": 1}"#,
            "`first` must be a JSON object, from `{` to `}`.",
        ),
        (r#"{"items": []}"#, "`items` is empty."),
        (
            r#"{"items": [null]}"#,
            "Each of `items` must be a JSON object, from `{` to `}`.",
        ),
        (
            r#"{"items": [{"id": "a"}, {"id": "b", "size": 0}]}"#,
            "`size` must be a whole number from 1 to 9. This is in `items[1]`.",
        ),
        (
            r#"{"items": [{"id": "a", "x": 1}]}"#,
            "Unknown field \"x\". The fields here are: id, size. This is in `items[0]`.",
        ),
    ] {
        assert_eq!(read(json), Err(detail.into()));
    }
}
