//! Queueing networks: sources, stations, pools and the routes between them.
//!
//! A [`Layout`] describes a network, as a scenario file does. Checking it gives a [`Plan`], which
//! adds the network to any number of simulations. Handlers of your own reach it through [`Queues`].
//!
//! ```
//! use evenfall::{prelude::*, queueing::*};
//!
//! let mut layout = Layout::default();
//! let user = Source {
//!     times: Some(vec![0.0, 1.0]),
//!     to: Route::Station("desk".into()),
//!     ..Source::default()
//! };
//! layout.sources.insert("user".into(), user);
//! layout.stations.insert("desk".into(), Station::new(Delay::new(Law::Constant(3.0))?));
//!
//! let mut sim = Simulation::new(Seed::new(1));
//! sim.add_plugin(layout.plan(&mut Setup::default())?)?;
//! sim.run()?;
//! assert_eq!(sim.results()?["desk.wait"], Some(1.0));
//! # Ok::<(), BevyError>(())
//! ```

mod layout;
mod plan;
mod queues;
mod run;

pub use layout::*;
pub use plan::{Link, Place, Plan};
pub use queues::{Granted, Queues, record_visits, snapshot};
pub use run::{Customer, Left, Outcome, QueueError, Visit};
