//! Accumulators and intervals.
