//! A parameter that names a file or a folder.

use std::any::type_name;
use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// A path among a model's parameters.
///
/// Written in a scenario file, it is relative to that file. Given on the command line, it is
/// relative to the working directory. Either way it arrives ready to open, which a plain
/// [`PathBuf`] does not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct DataPath(PathBuf);

impl DataPath {
    /// The newtype name by which the reader of scenario files knows a path.
    pub(crate) const NAME: &str = "DataPath";

    /// Takes a path as it stands.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }
}

impl Deref for DataPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for DataPath {
    fn as_ref(&self) -> &Path {
        self
    }
}

impl<'de> Deserialize<'de> for DataPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(Self::NAME, PathVisitor)
    }
}

struct PathVisitor;

impl<'de> Visitor<'de> for PathVisitor {
    type Value = DataPath;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a path")
    }

    /// The reader of scenario files comes this way, with the path resolved.
    fn visit_str<E: Error>(self, path: &str) -> Result<DataPath, E> {
        Ok(DataPath::new(path))
    }

    /// Other formats come this way. So does serde's buffer of a scenario file, which keeps that
    /// reader's error type but has lost the folder that the path is relative to.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<DataPath, D::Error> {
        let path = PathBuf::deserialize(inner)?;
        if path.is_relative() && type_name::<D::Error>().contains("::model::scenario::") {
            return Err(Error::custom(format_args!(
                "the relative path {path:?} cannot be resolved inside a flattened, untagged or \
                 internally tagged type; give it in full, or make it an ordinary field"
            )));
        }
        Ok(DataPath(path))
    }
}
