//! The flags that describe a network.

use std::time::Duration;

use cityrp_net::harness::Link;

const MOST_MILLIS: f64 = 60_000.0;

/// The network between the server and each client.
#[derive(clap::Args, Clone, Copy, Default)]
pub struct LinkFlags {
    /// The least milliseconds that anything takes, each way [default: 0]
    #[arg(long, value_name = "MS", value_parser = milliseconds, allow_hyphen_values = true)]
    pub latency: Option<Duration>,
    /// Each packet takes up to so many milliseconds longer [default: 0]
    #[arg(long, value_name = "MS", value_parser = milliseconds, allow_hyphen_values = true)]
    pub jitter: Option<Duration>,
    /// The share of packets that are lost, each way. A reliable message is sent again after 300 ms [default: 0]
    #[arg(long, value_name = "FRACTION", value_parser = share, allow_hyphen_values = true)]
    pub loss: Option<f64>,
    /// All jitter and loss follow from this [default: 0]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub seed: Option<u64>,
}

impl LinkFlags {
    /// `None` if no flag was given.
    pub(super) fn link(self) -> Option<Link> {
        let Self { latency, jitter, loss, seed } = self;
        let link = Link::default().latency(latency.unwrap_or_default()).jitter(jitter.unwrap_or_default());
        let is_given = latency.or(jitter).is_some() || loss.is_some() || seed.is_some();
        is_given.then(|| link.loss(loss.unwrap_or_default()).seed(seed.unwrap_or_default()))
    }
}

fn milliseconds(text: &str) -> Result<Duration, String> {
    let millis = text.parse().ok().filter(|millis| (0.0..=MOST_MILLIS).contains(millis));
    let millis: f64 = millis.ok_or_else(|| format!("it must be a number of milliseconds from 0 to {MOST_MILLIS}"))?;
    Ok(Duration::from_nanos((millis * 1e6).round() as u64))
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = text.parse().ok().filter(|share| (0.0..1.0).contains(share));
    share.ok_or("it must be at least 0 and below 1, as 0.05 is for 5%. A link that loses everything never settles")
}
