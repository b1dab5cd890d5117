//! The codec of a struct, a tuple or a variant's fields, and their dynamic values.

use crate::{Descriptor, Field, Items};
#[cfg(feature = "alloc")]
use crate::{Table, Value};

/// The fields of a Rust type. Those that take no bits, such as a `PhantomData`, are no part of its codec.
pub struct Shape<const N: usize> {
    /// Those that take bits come first, in their order.
    fields: [Field; N],
    sent: usize,
    is_tuple: bool,
}

impl<const N: usize> Shape<N> {
    /// From every field, in the order of declaration.
    pub const fn new(mut fields: [Field; N], is_tuple: bool) -> Self {
        let (mut sent, mut next) = (0, 0);
        while next < N {
            if !matches!(fields[next].codec(), Descriptor::Nil) {
                fields.swap(sent, next);
                sent += 1;
            }
            next += 1;
        }
        Self { fields, sent, is_tuple }
    }

    /// The codec, unless it has a [plainer](Self::plainer_or) one.
    pub const fn structure(&'static self) -> Descriptor {
        Descriptor::Struct(Items::fixed(self.fields.split_at(self.sent).0))
    }

    /// Nil if there is nothing to send, and the codec of a tuple's only field.
    pub const fn plainer_or(&'static self, structure: &'static Descriptor) -> &'static Descriptor {
        match self.sent {
            0 => &Descriptor::Nil,
            1 if self.is_tuple => self.fields[0].codec(),
            _ => structure,
        }
    }
}

#[cfg(feature = "alloc")]
impl<const N: usize> Shape<N> {
    /// The part of `value` that the field `name` is read from. One that is missing is nil.
    pub fn field<'v>(&self, value: &'v Value, name: &str) -> Option<&'v Value> {
        match value {
            _ if !self.is_sent(name) => Some(&Value::Nil),
            _ if self.is_tuple && self.sent == 1 => Some(value),
            Value::Table(fields) => Some(fields.get(&name.into()).unwrap_or(&Value::Nil)),
            _ => None,
        }
    }

    /// The value with these fields.
    pub fn value(&self, fields: [(&str, Value); N]) -> Value {
        let mut sent = fields.into_iter().filter(|(name, _)| self.is_sent(name));
        if self.sent == 0 || (self.is_tuple && self.sent == 1) {
            return sent.next().map(|(_, only)| only).unwrap_or_default();
        }
        sent.collect::<Table>().into()
    }

    fn is_sent(&self, name: &str) -> bool {
        !self.fields[self.sent..].iter().any(|field| field.name() == name)
    }
}
