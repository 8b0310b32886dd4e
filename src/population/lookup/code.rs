//! Turning the user's typed keys into whole numbers, through serde.
//!
//! A key is a category (an enum without data), a whole number, a flag, or a tuple of those. Once
//! inlined, walking a derived `Serialize` costs what a cast does.

use serde::Serialize;
use serde::ser::{Error, Impossible, SerializeTuple, Serializer};

/// Calls `visit` with the code of each part of the key, and with its name unless it is a number.
#[inline]
pub(super) fn walk<K: Serialize>(
    key: &K,
    visit: impl FnMut(i64, Option<&'static str>),
) -> Result<(), NotAKey> {
    key.serialize(&mut Walk(visit))
}

/// The code of each part of a key, and how a message shows it.
pub(crate) fn parts<K: Serialize>(key: &K) -> Result<Vec<(i64, String)>, NotAKey> {
    let mut parts = Vec::new();
    walk(key, |code, name| {
        parts.push((code, name.map_or_else(|| code.to_string(), str::to_owned)))
    })?;
    Ok(parts)
}

#[derive(Debug, thiserror::Error)]
#[error("a key must be an enum without data, a whole number, a bool, or a tuple of those")]
pub(crate) struct NotAKey;

impl Error for NotAKey {
    fn custom<T>(_: T) -> Self {
        Self
    }
}

struct Walk<F>(F);

macro_rules! whole_numbers {
    ($($method:ident $type:ty,)*) => {$(
        #[inline]
        fn $method(self, number: $type) -> Result<(), NotAKey> {
            self.serialize_i64(number.into())
        }
    )*};
}

macro_rules! refused {
    ($($method:ident $(<$generic:ident>)? ($($argument:ty),*) -> $output:ty,)*) => {$(
        fn $method$(<$generic: Serialize + ?Sized>)?(self, $(_: $argument),*) -> Result<$output, NotAKey> {
            Err(NotAKey)
        }
    )*};
}

type Never = Impossible<(), NotAKey>;
type Name = &'static str;

impl<F: FnMut(i64, Option<Name>)> Serializer for &mut Walk<F> {
    type Ok = ();
    type Error = NotAKey;
    type SerializeTuple = Self;
    type SerializeSeq = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStruct = Never;
    type SerializeStructVariant = Never;

    whole_numbers! {
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32,
    }

    #[inline]
    fn serialize_i64(self, number: i64) -> Result<(), NotAKey> {
        (self.0)(number, None);
        Ok(())
    }

    #[inline]
    fn serialize_u64(self, number: u64) -> Result<(), NotAKey> {
        self.serialize_i64(number.try_into().map_err(|_| NotAKey)?)
    }

    #[inline]
    fn serialize_bool(self, flag: bool) -> Result<(), NotAKey> {
        self.serialize_unit_variant("bool", flag.into(), if flag { "true" } else { "false" })
    }

    #[inline]
    fn serialize_unit_variant(self, _: Name, index: u32, name: Name) -> Result<(), NotAKey> {
        (self.0)(index.into(), Some(name));
        Ok(())
    }

    #[inline]
    fn serialize_unit(self) -> Result<(), NotAKey> {
        Ok(())
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: Name,
        key: &T,
    ) -> Result<(), NotAKey> {
        key.serialize(self)
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Self, NotAKey> {
        Ok(self)
    }

    refused! {
        serialize_f32(f32) -> (),
        serialize_f64(f64) -> (),
        serialize_char(char) -> (),
        serialize_str(&str) -> (),
        serialize_bytes(&[u8]) -> (),
        serialize_none() -> (),
        serialize_some<T>(&T) -> (),
        serialize_unit_struct(Name) -> (),
        serialize_newtype_variant<T>(Name, u32, Name, &T) -> (),
        serialize_seq(Option<usize>) -> Never,
        serialize_tuple_struct(Name, usize) -> Never,
        serialize_tuple_variant(Name, u32, Name, usize) -> Never,
        serialize_map(Option<usize>) -> Never,
        serialize_struct(Name, usize) -> Never,
        serialize_struct_variant(Name, u32, Name, usize) -> Never,
    }
}

impl<F: FnMut(i64, Option<Name>)> SerializeTuple for &mut Walk<F> {
    type Ok = ();
    type Error = NotAKey;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, part: &T) -> Result<(), NotAKey> {
        part.serialize(&mut **self)
    }

    #[inline]
    fn end(self) -> Result<(), NotAKey> {
        Ok(())
    }
}
