//! Regressions: coefficients from a sheet, bound by name to the model's regressors at load.
//!
//! A model names its regressors once, in the order in which it will supply them. Scoring is then a
//! dot product over a plain array, summed in that order, so a result depends neither on the order
//! of the sheet's rows nor on the CPU.
//!
//! ```
//! use evenfall::population::regression::Coefficients;
//! use evenfall::table::Source;
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("divorce.csv");
//! std::fs::write(&path, "REGRESSOR,COEFFICIENT\nchildren,0.5\nConstant,-1")?;
//! let divorce = Coefficients::read(&Source::file(path))?.logit(["Constant", "children"])?;
//! assert_eq!(divorce.probability(&[1.0, 2.0]), 0.5);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod binding;
mod coefficients;
mod covariance;
mod equations;
mod link;

pub use coefficients::Coefficients;
pub use equations::{Binary, Choice, Linear, dummy};
pub use link::{Link, logistic};
