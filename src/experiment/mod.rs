//! Replications, scenarios and sweeps.
