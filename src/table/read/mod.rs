//! Rows in.
