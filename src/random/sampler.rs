//! A distribution joined to the stream that it is drawn from.

use serde::{Deserialize, Serialize};

use super::{Dist, Stream};

/// Successive values of one distribution on one stream, such as the gaps between arrivals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sampler {
    dist: Dist,
    stream: Stream,
}

impl Sampler {
    /// The next value.
    #[inline]
    pub fn draw(&mut self) -> f64 {
        self.dist.sample(&mut self.stream)
    }
}

impl Dist {
    /// Draws this distribution's values in turn from `stream`.
    pub fn on(&self, stream: Stream) -> Sampler {
        let dist = self.clone();
        Sampler { dist, stream }
    }
}
