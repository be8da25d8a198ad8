//! A caller's value as JSON, unchanged or not at all.

use serde::Serialize;
use serde::ser::{self, Error as _};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Error, Result};

/// As `to_raw_value`, which alone would write NaN and the infinities as `null`.
pub(crate) fn exact(value: &impl Serialize) -> Result<Box<RawValue>> {
    let json = to_raw_value(value)?;
    if json.get().contains("null") {
        value.serialize(Finite)?;
    }
    Ok(json)
}

/// Writes nothing, and fails on a number that JSON does not have.
struct Finite;

macro_rules! accept {
    ($answer:ty = $value:expr; $($method:ident($($argument:ty),*))*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<$answer> {
            Ok($value)
        }
    )*};
}

macro_rules! descend {
    ($($method:ident($($argument:ty),*))*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $(_: $argument,)* value: &T) -> Result<()> {
            value.serialize(self)
        }
    )*};
}

macro_rules! compound {
    ($($kind:ident: $($method:ident($($argument:ty)?))+;)*) => {$(
        impl ser::$kind for Finite {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $argument,)? value: &T) -> Result<()> {
                value.serialize(Self)
            })+

            fn end(self) -> Result<()> {
                Ok(())
            }
        }
    )*};
}

type Name = &'static str;

impl ser::Serializer for Finite {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f64(self, number: f64) -> Result<()> {
        match number.is_finite() {
            true => Ok(()),
            false => Err(Error::custom(format!("it holds the number {number}"))),
        }
    }

    fn serialize_f32(self, number: f32) -> Result<()> {
        self.serialize_f64(number.into())
    }

    accept! { () = ();
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_none() serialize_unit() serialize_unit_struct(Name)
        serialize_unit_variant(Name, u32, Name)
    }

    accept! { Self = Self;
        serialize_seq(Option<usize>) serialize_map(Option<usize>) serialize_tuple(usize)
        serialize_struct(Name, usize) serialize_struct_variant(Name, u32, Name, usize)
        serialize_tuple_struct(Name, usize) serialize_tuple_variant(Name, u32, Name, usize)
    }

    descend! {
        serialize_some() serialize_newtype_struct(Name) serialize_newtype_variant(Name, u32, Name)
    }
}

compound! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key() serialize_value();
    SerializeStruct: serialize_field(Name);
    SerializeStructVariant: serialize_field(Name);
}
