//! How serde steps through the items, entries and variants of a tree.

use serde::de::value::{BytesDeserializer, StrDeserializer};
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use super::buffered::{SPOILED, is_buffer, shape};
use super::diagnostic::Fault;
use super::reader::Reader;

/// The items of a list or tuple.
pub(super) struct Items<'r, 'a> {
    parent: Reader<'r, 'a>,
    next: usize,
}

impl<'r, 'a> Items<'r, 'a> {
    pub fn visit<'de, V: Visitor<'de>>(
        parent: Reader<'r, 'a>,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let mut items = Self { parent, next: 0 };
        let value = visitor.visit_seq(&mut items)?;
        match parent.node.items().get(items.next) {
            Some(extra) => {
                Err(Fault::new("there are too many values", "remove this one").at(&extra.place))
            }
            None => Ok(value),
        }
    }
}

impl<'de> SeqAccess<'de> for Items<'_, '_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let index = self.next;
        let Some(item) = self.parent.node.items().get(index) else {
            return Ok(None);
        };
        self.next += 1;
        let item = self.parent.on(item).read(seed);
        item.map(Some)
            .map_err(|fault| fault.within(&index.to_string()))
    }
}

/// The entries of a struct or map.
pub(super) struct Entries<'r, 'a> {
    parent: Reader<'r, 'a>,
    next: usize,
    /// The keys that are allowed, where the type tells.
    fields: Option<&'static [&'static str]>,
    /// Set for what looks like a struct but does not tell its fields.
    shape: Option<u64>,
}

impl<'r, 'a> Entries<'r, 'a> {
    pub fn new(
        parent: Reader<'r, 'a>,
        fields: Option<&'static [&'static str]>,
        hides_fields: bool,
    ) -> Self {
        let shape = hides_fields.then(|| shape(parent.field, parent.node));
        Self {
            parent,
            next: 0,
            fields,
            shape,
        }
    }
}

impl<'de> MapAccess<'de> for Entries<'_, '_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let Some((key, _)) = self.parent.node.entries().get(self.next) else {
            return Ok(None);
        };
        if let Some(fields) = self.fields {
            let name = key.label();
            let field = fields.iter().find(|field| **field == name);
            self.parent.field =
                field.ok_or_else(|| Fault::unknown_field(&name, fields).at(&key.place))?;
        }
        self.parent.on(key).read(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        let (key, value) = &self.parent.node.entries()[self.next];
        self.next += 1;
        if let Some(shape) = self.shape
            && is_buffer::<S::Value>()
            && self.parent.notes.buffered.note(shape, self.next, key)
        {
            return seed.deserialize(BytesDeserializer::new(SPOILED));
        }
        self.parent
            .on(value)
            .read(seed)
            .map_err(|fault| fault.within(&key.label()))
    }
}

/// A variant's name, until it is read, and the node that bears it.
pub(super) struct Variant<'r, 'a>(pub Option<&'a str>, pub Reader<'r, 'a>);

impl<'de> EnumAccess<'de> for Variant<'_, '_> {
    type Error = Fault;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Fault> {
        let name = seed.deserialize(StrDeserializer::<Fault>::new(self.0.unwrap_or("")));
        Ok((name.map_err(|fault| fault.at(&self.1.node.place))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_, '_> {
    type Error = Fault;

    fn unit_variant(self) -> Result<(), Fault> {
        match self.1.is_empty() {
            true => Ok(()),
            false => Err(self
                .1
                .mismatch("the name alone", "this variant takes no values")),
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Fault> {
        self.1.payload().read(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Fault> {
        self.1.without_name().deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.1
            .without_name()
            .deserialize_struct("", fields, visitor)
    }
}

/// A variant as a map of one entry, which is how serde buffers it.
impl<'de> MapAccess<'de> for Variant<'_, '_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let name = self.0.take().map(StrDeserializer::new);
        name.map(|name| seed.deserialize(name)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        self.1.payload().read(seed)
    }
}
