//! From a tree to the model's types: a serde deserializer that is lenient about how a value is
//! spelled and strict about what it means.
//!
//! A fault takes its place from the innermost value being read, and its path on the way out.

use std::cell::RefCell;
use std::fmt::Display;
use std::marker::PhantomData;
use std::path::PathBuf;

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Expected, Visitor};

use super::access::{Entries, Items, Variant};
use super::buffered::Buffered;
use super::diagnostic::Fault;
use super::syntax::{BACKSLASH, comma_in_number, too_deep};
use super::tree::{Node, Spellings, Value};
use crate::base::wording::shorten;
use crate::model::DataPath;

/// Below this, a float holds every whole number exactly.
const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// What one reading of a tree notes on the side.
#[derive(Default)]
pub(super) struct Notes<'a> {
    settled: RefCell<Settled>,
    pub buffered: Buffered<'a>,
}

/// What only the types could tell about a tree.
#[derive(Default)]
pub(super) struct Settled {
    /// How to print the nodes whose meaning they settled.
    pub spellings: Spellings,
    /// Every [`DataPath`].
    pub paths: Vec<PathBuf>,
}

/// Reads a whole tree.
pub(super) fn read<T: DeserializeOwned>(root: &Node) -> Result<(T, Settled), Fault> {
    let notes = Notes::default();
    let value = Reader::new(root, &notes).read(PhantomData)?;
    notes.buffered.refuse_unused(|buffered| {
        let notes = Notes {
            buffered,
            ..Notes::default()
        };
        Reader::new(root, &notes).read(PhantomData::<T>).is_ok()
    })?;
    Ok((value, notes.settled.take()))
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'r, 'a> {
    pub node: &'a Node,
    pub notes: &'r Notes<'a>,
    /// The node's name, until a variant or a newtype has used it up.
    name: Option<&'a str>,
    /// The field of a struct that the node lies in.
    pub field: &'static str,
    /// How many options and newtypes have been opened on this node. A recursive type never ends.
    layers: u8,
}

impl<'r, 'a> Reader<'r, 'a> {
    fn new(node: &'a Node, notes: &'r Notes<'a>) -> Self {
        Self {
            node,
            notes,
            name: node.name.as_deref(),
            field: "",
            layers: 0,
        }
    }

    pub fn on(self, node: &'a Node) -> Self {
        Self {
            field: self.field,
            ..Self::new(node, self.notes)
        }
    }

    /// Reads this node. Faults raised once it is read, as by `try_from`, are placed here too.
    pub fn read<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Fault> {
        seed.deserialize(self)
            .map_err(|fault| match fault.is_placed() {
                true => fault,
                false => self.node.blame(fault),
            })
    }

    pub fn without_name(self) -> Self {
        Self { name: None, ..self }
    }

    /// What the name wraps: the `2` of `Name(2)`, or else the parentheses themselves.
    pub fn payload(self) -> Self {
        match (&self.node.value, self.node.items()) {
            (Value::Tuple(_), [only]) => self.on(only),
            _ => self.without_name(),
        }
    }

    /// The inside of an option or newtype, which may be written with its `name` or bare.
    fn open(self, name: &str) -> Result<Self, Fault> {
        if self.name == Some(name) && !matches!(self.node.value, Value::Name) {
            return Ok(self.payload());
        }
        let layers = self.layers.checked_add(1).ok_or_else(too_deep)?;
        Ok(Self { layers, ..self })
    }

    /// Whether this is `()` or a name alone.
    pub fn is_empty(self) -> bool {
        matches!(self.node.value, Value::Name | Value::Tuple(_)) && self.node.items().is_empty()
    }

    /// Whether this can be read as a struct or a map.
    fn is_keyed(self) -> bool {
        matches!(self.node.value, Value::Fields(_) | Value::Map(_)) || self.is_empty()
    }

    pub fn mismatch(self, expected: impl Display, remedy: impl Display) -> Fault {
        let found = match (&self.node.value, self.node.name.as_deref()) {
            (Value::Malformed(fault), _) => return (**fault).clone(),
            (Value::Tuple(_) | Value::Fields(_), name) => format!("{}(...)", name.unwrap_or("")),
            (Value::List(_), _) => "[...]".to_owned(),
            (Value::Map(_), _) => "{...}".to_owned(),
            // A swept or drawn number stands at its parameter's path.
            (Value::Float(number), _) if self.node.place.text().starts_with('"') => {
                number.to_string()
            }
            _ => self.node.place.text().to_owned(),
        };
        Fault::new(
            format!("expected {expected}, found `{}`", shorten(&found)),
            remedy,
        )
    }

    fn not_a_number(self, expected: impl Display) -> Fault {
        match (&self.node.value, self.node.items()) {
            (Value::Tuple(_), [whole, part])
                if matches!(
                    (&whole.value, &part.value),
                    (Value::Integer(_), Value::Integer(_))
                ) && whole.place.range().end + 1 == part.place.range().start =>
            {
                comma_in_number()
            }
            (Value::Text(_), _) => self.mismatch(expected, "write a number without quotes"),
            _ => self.mismatch(expected, ""),
        }
    }

    fn whole(self) -> Option<i128> {
        match self.node.value {
            Value::Integer(number) => Some(number),
            Value::Float(number) if number.fract() == 0.0 && number.abs() < EXACT => {
                Some(number as i128)
            }
            _ => None,
        }
    }

    fn integer<'de, V: Visitor<'de>>(
        self,
        visitor: V,
        min: i128,
        max: i128,
    ) -> Result<V::Value, Fault> {
        match (self.whole(), &self.node.value) {
            (Some(number), _) if number < min || number > max => {
                Err(self.mismatch(format_args!("a whole number from {min} to {max}"), ""))
            }
            (Some(number), _) if number < 0 => visitor.visit_i64(number as i64),
            (Some(number), _) => visitor.visit_u64(number as u64),
            (None, Value::Float(number)) if number.abs() >= EXACT => {
                let remedy = format!("write it in digits alone, up to {max}");
                Err(self.mismatch("an exact whole number", remedy))
            }
            (None, _) => Err(self.not_a_number("a whole number")),
        }
    }

    fn float(self) -> Result<f64, Fault> {
        match self.node.value {
            Value::Integer(number) => Ok(number as f64),
            Value::Float(number) => Ok(number),
            _ => Err(self.not_a_number("a number")),
        }
    }

    pub fn text(self) -> Result<&'a str, Fault> {
        match (&self.node.value, self.name) {
            _ if self.node.unquoted && self.name == self.node.name.as_deref() => {
                let text = self.node.place.text();
                if self.name != Some(text) {
                    self.spell(text);
                }
                Ok(text)
            }
            (Value::Text(text), _) => Ok(text),
            (Value::Name, Some(name)) => Ok(name),
            _ => Err(self.mismatch("text", "put it in double quotes")),
        }
    }

    fn spell(self, text: &str) {
        let spellings = &mut self.notes.settled.borrow_mut().spellings;
        spellings.insert(self.node.identity(), text.to_owned());
    }

    fn path<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let text = self.text()?;
        if text.is_empty() {
            return Err(Fault::new(
                "the path is empty",
                "name a file or a folder, such as \".\"",
            ));
        } else if text.contains(char::is_control) {
            return Err(Fault::new(
                "the path holds an escape, such as \\n or \\t",
                BACKSLASH,
            ));
        }
        let path = self.node.place.source.folder.join(text);
        self.spell(
            &std::path::absolute(&path)
                .as_ref()
                .unwrap_or(&path)
                .to_string_lossy(),
        );
        self.notes.settled.borrow_mut().paths.push(path.clone());
        match path.to_str() {
            Some(path) => visitor.visit_str(path),
            None => Err(Fault::new(
                "the folder's name is not Unicode",
                "rename the folder",
            )),
        }
    }

    /// Checks the name that may stand before a struct's parentheses.
    fn expect_name(self, name: &str) -> Result<Self, Fault> {
        match self.name {
            Some(found) if found != name => {
                Err(self.mismatch(format_args!("`{name}(...)` or plain `(...)`"), ""))
            }
            _ => Ok(self.without_name()),
        }
    }
}

/// The integer methods, which differ only in their bounds.
macro_rules! integers {
    ($($method:ident $bounds:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            self.integer(visitor, <$bounds>::MIN.into(), <$bounds>::MAX.into())
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_, '_> {
    type Error = Fault;

    integers!(
        deserialize_i8 i8, deserialize_i16 i16, deserialize_i32 i32, deserialize_i64 i64,
        deserialize_u8 u8, deserialize_u16 u16, deserialize_u32 u32, deserialize_u64 u64,
        deserialize_i128 i64, deserialize_u128 u64
    );

    serde::forward_to_deserialize_any!(bytes byte_buf ignored_any);

    /// Serves types that look before they choose. Variants take the form that serde's buffer
    /// knows, and whole numbers come as integers, which floats accept too.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match (&self.node.value, self.name) {
            (Value::Bool(value), _) => visitor.visit_bool(*value),
            (Value::Float(number), _) if self.whole().is_none() => visitor.visit_f64(*number),
            (Value::Integer(_) | Value::Float(_), _) => self.integer(visitor, i128::MIN, i128::MAX),
            (Value::Name, Some("None")) => visitor.visit_none(),
            (Value::Text(_) | Value::Malformed(_), _) | (Value::Name, Some(_)) => {
                self.deserialize_str(visitor)
            }
            (_, Some("Some")) => visitor.visit_some(self.payload()),
            (_, Some(name)) => visitor.visit_map(Variant(Some(name), self)),
            (Value::Fields(_) | Value::Map(_), _) => self.deserialize_map(visitor),
            _ if self.is_empty() && self.node.name.is_some() => self.deserialize_map(visitor),
            _ if self.is_empty() => visitor.visit_unit(),
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.node.value {
            Value::Bool(value) => visitor.visit_bool(value),
            _ => Err(self.mismatch("`true` or `false`", "")),
        }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let number = self.float()?;
        if number.is_finite() && (number as f32).is_infinite() {
            return Err(self.mismatch(format_args!("a number up to {:e}", f32::MAX), ""));
        }
        visitor.visit_f64(number)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_f64(self.float()?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_str(self.text()?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match (&self.node.value, self.name) {
            (Value::Name, Some("None")) => visitor.visit_none(),
            _ => visitor.visit_some(self.open("Some")?),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.is_empty() && self.name.is_none() {
            true => visitor.visit_unit(),
            false => Err(self.mismatch("`()`", "")),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.expect_name(name)?.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let inner = match (&self.node.value, self.name) {
            (Value::Tuple(_), None) if !self.node.unquoted || name != DataPath::NAME => {
                self.payload()
            }
            _ => self,
        };
        match name {
            DataPath::NAME => inner.open(name)?.path(visitor),
            _ => visitor.visit_newtype_struct(inner.open(name)?),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match (&self.node.value, self.name) {
            (Value::List(_) | Value::Tuple(_), None) => Items::visit(self, visitor),
            _ => Err(self.mismatch("a list", "write all of it, as `[first, second, ...]`")),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.node.items().len() == length {
            true => self.deserialize_seq(visitor),
            false => Err(self.mismatch(format_args!("{length} values in parentheses"), "")),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.expect_name(name)?.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        // A struct with a flattened field asks for a map, and only this tells the two apart.
        let expected = (&visitor as &dyn Expected).to_string();
        let flattened = expected.strip_prefix("struct ");
        let reader = flattened.map_or(Ok(self), |name| self.expect_name(name))?;
        let has_fields = flattened.is_some() || matches!(self.node.value, Value::Fields(_));
        if reader.name.is_some() || !self.is_keyed() {
            return Err(self.mismatch(expected, "write `{\"name\": value}` or `(key: value)`"));
        }
        visitor.visit_map(Entries::new(reader, None, has_fields))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let reader = self.expect_name(name)?;
        if !self.is_keyed() {
            let name = self.node.name.as_deref().unwrap_or("");
            let remedy = format!("write `{name}({}: ...)`", fields.join(": ..., "));
            return Err(self.mismatch("named values", remedy));
        }
        visitor.visit_map(Entries::new(reader, Some(fields), false))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match (&self.node.value, self.name) {
            (_, Some(name)) => visitor.visit_enum(Variant(Some(name), self)),
            (Value::Text(name), _) => visitor.visit_enum(StrDeserializer::new(name)),
            (Value::Integer(_) | Value::Float(_), _) if variants.contains(&"Constant") => {
                let remedy = "write `Constant(...)` around it, or give another distribution, such \
                              as `Exponential(mean: ...)`";
                Err(self.mismatch("a distribution", remedy))
            }
            _ => {
                let remedy = format!(
                    "give the whole value, as one of `{}`",
                    variants.join("`, `")
                );
                Err(self.mismatch("a variant", remedy))
            }
        }
    }
}
