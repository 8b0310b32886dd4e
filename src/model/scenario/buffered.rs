//! Unknown keys inside flattened, untagged and internally tagged types.
//!
//! Serde copies such a type's entries into a buffer and silently drops those that it has no use
//! for. To find them, the tree is read again with one value spoiled: if that goes unnoticed, the
//! key is unknown. Structs of the same shape are tried once, so a file of many takes few readings.

use std::any::type_name;
use std::cell::RefCell;
use std::hash::{Hash, Hasher};

use indexmap::IndexMap;
use rustc_hash::FxHasher;

use super::diagnostic::Fault;
use super::tree::Node;
use crate::base::wording::shorten;

/// A value that no ordinary type accepts.
pub(super) const SPOILED: &[u8] = &[0xff];

/// The most readings spent on one tree, which keeps the time linear.
const MAX_TRIALS: usize = 1000;

/// Whether `T` is serde's private buffer. `ron` knows it by its name too.
pub(super) fn is_buffer<T>() -> bool {
    type_name::<T>().starts_with("serde") && type_name::<T>().contains("::Content")
}

/// What structs of one type that are written alike have in common.
pub(super) fn shape(field: &str, node: &Node) -> u64 {
    let mut hasher = FxHasher::default();
    (field, &node.name).hash(&mut hasher);
    for (key, _) in node.entries() {
        key.label().hash(&mut hasher);
    }
    hasher.finish()
}

/// The keys whose values went into a buffer.
#[derive(Default)]
pub(super) struct Buffered<'a> {
    keys: RefCell<IndexMap<(u64, usize), &'a Node>>,
    on_trial: Option<&'a Node>,
}

impl<'a> Buffered<'a> {
    /// Notes a buffered key, and says whether its value is to be spoiled.
    pub fn note(&self, shape: u64, position: usize, key: &'a Node) -> bool {
        self.keys
            .borrow_mut()
            .entry((shape, position))
            .or_insert(key);
        self.on_trial.is_some_and(|tried| std::ptr::eq(tried, key))
    }

    /// Refuses the first key for which the tree `still_reads` with its value spoiled.
    pub fn refuse_unused(&self, still_reads: impl Fn(Self) -> bool) -> Result<(), Fault> {
        let keys = self.keys.take();
        if let Some((_, key)) = keys.get_index(MAX_TRIALS) {
            let cause =
                format!("flattened and untagged types hold over {MAX_TRIALS} different keys");
            let remedy = "give the model a plain map or plain structs for them";
            return Err(Fault::new(cause, remedy).at(&key.place));
        }
        let unused = keys.into_values().find(|key| {
            still_reads(Self {
                on_trial: Some(key),
                ..Self::default()
            })
        });
        unused.map_or(Ok(()), |key| {
            let cause = format!("unknown key `{}`", shorten(&key.label()));
            let remedy = "check its spelling; if it is right, the model's untagged enum needs \
                          `deny_unknown_fields` to tell its variants apart";
            Err(Fault::new(cause, remedy).at(&key.place))
        })
    }
}
