//! What a model says when its parameters are well formed but make no sense.

use std::fmt::{self, Display};

use crate::base::wording::{by_likeness, list, quote};

/// A refusal of a model's parameters: where, why, and what to do about it.
///
/// The path leads from the model's parameters to the value at fault, by field names, map keys and
/// list indices. Variant names are no part of it. The reader of scenario files turns it into a
/// file and a line.
///
/// ```
/// use evenfall::model::Invalid;
///
/// let idle = Invalid::new(["servers"], "there are no servers", "give at least 1");
/// assert_eq!(idle.within(["stations", "front"]).path(), ["stations", "front", "servers"]);
///
/// let lost = Invalid::unknown(["to"], "station", "bakc", ["front", "back"]);
/// assert_eq!(lost.to_string(), "to: unknown station `bakc`; did you mean `back`?");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    path: Vec<String>,
    cause: String,
    remedy: String,
}

impl Invalid {
    /// Refuses the value at `path`.
    pub fn new(
        path: impl IntoIterator<Item: Display>,
        cause: impl Display,
        remedy: impl Display,
    ) -> Self {
        Self {
            path: path.into_iter().map(|step| step.to_string()).collect(),
            cause: cause.to_string(),
            remedy: remedy.to_string(),
        }
    }

    /// Refuses `name`, which is no known `kind` of thing, and offers the nearest of `known`.
    pub fn unknown(
        path: impl IntoIterator<Item: Display>,
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item: AsRef<str>>,
    ) -> Self {
        let remedy = match by_likeness(name, known) {
            (known, true) => format!("did you mean `{}`?", known[0]),
            (known, _) if known.is_empty() => "there are none to choose from".to_owned(),
            (known, _) => format!("use one of {}", list(&known)),
        };
        Self::new(path, format!("unknown {kind} {}", quote(name)), remedy)
    }

    /// Puts `outer` in front of the path, for a check that knows only its own part of the model.
    #[must_use]
    pub fn within(mut self, outer: impl IntoIterator<Item: Display>) -> Self {
        let outer = outer.into_iter().map(|step| step.to_string());
        self.path.splice(..0, outer);
        self
    }

    /// The steps from the model's parameters to the value at fault.
    pub fn path(&self) -> &[String] {
        &self.path
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// What to do about it.
    pub fn remedy(&self) -> &str {
        &self.remedy
    }
}

impl Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path.join("."))?;
        }
        f.write_str(&self.cause)?;
        if !self.remedy.is_empty() {
            write!(f, "; {}", self.remedy)?;
        }
        Ok(())
    }
}

impl std::error::Error for Invalid {}
