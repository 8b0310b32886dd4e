//! Stations and routing.
