//! Tables_out.
