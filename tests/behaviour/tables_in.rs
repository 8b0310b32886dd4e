//! Tables_in.
