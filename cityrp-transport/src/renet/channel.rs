//! What the adapters need of renet's configuration.

use std::time::Duration;

use cityrp_net::wire::limits::MESSAGE_BYTES;
use renet::{ChannelConfig, ConnectionConfig, SendType};

/// renet cuts a longer message into slices of this size. It does not export the figure.
const SLICE_BYTES: usize = 1200;
const LEAST_CHANNEL_BYTES: usize = reserved_bytes(MESSAGE_BYTES);

/// The most that a message takes of the receiver's channel, which reserves whole slices.
pub(super) const fn reserved_bytes(length: usize) -> usize {
    if length > SLICE_BYTES { length.next_multiple_of(SLICE_BYTES) } else { length }
}

/// A channel for the adapters: reliable and ordered, with 4 MiB of memory and a resend after 150 ms.
///
/// Add it to both lists of the [`ConnectionConfig`], and use that on the server and on its clients.
///
/// ```
/// use cityrp_transport::{check_renet_channel, renet_channel};
///
/// const NETVARS: u8 = 3;
/// let mut config = renet::ConnectionConfig::default();
/// config.server_channels_config.push(renet_channel(NETVARS));
/// config.client_channels_config.push(renet_channel(NETVARS));
/// check_renet_channel(&config, NETVARS)?;
/// # Ok::<(), cityrp_transport::RenetChannelError>(())
/// ```
pub fn renet_channel(id: impl Into<u8>) -> ChannelConfig {
    ChannelConfig {
        channel_id: id.into(),
        max_memory_usage_bytes: 4 << 20,
        send_type: SendType::ReliableOrdered { resend_time: Duration::from_millis(150) },
    }
}

/// Checks that a channel can carry every message, both ways. renet hides its configuration from the adapters.
pub fn check_renet_channel(config: &ConnectionConfig, id: impl Into<u8>) -> Result<(), RenetChannelError> {
    let id = id.into();
    let refuse = |problem: String| Err(RenetChannelError { id, problem });
    let lists = [
        ("server_channels_config", &config.server_channels_config),
        ("client_channels_config", &config.client_channels_config),
    ];
    for (list, channels) in lists {
        let found: Vec<_> = channels.iter().filter(|channel| channel.channel_id == id).collect();
        let [ChannelConfig { send_type, max_memory_usage_bytes: bytes, .. }] = found[..] else {
            return refuse(format!("it is {} times in {list}, and must be there once", found.len()));
        };
        if !matches!(send_type, SendType::ReliableOrdered { .. }) {
            return refuse(format!("it is not ReliableOrdered in {list}"));
        }
        if *bytes < LEAST_CHANNEL_BYTES {
            return refuse(format!("it has {bytes} bytes of memory in {list}, and needs {LEAST_CHANNEL_BYTES}"));
        }
    }
    if config.available_bytes_per_tick < SLICE_BYTES as u64 {
        return refuse(format!("available_bytes_per_tick is less than one slice of {SLICE_BYTES} bytes"));
    }
    Ok(())
}

/// Why [`check_renet_channel`] refused a channel.
#[derive(Clone, Debug, thiserror::Error)]
#[error("renet's channel {id} cannot carry every message: {problem}")]
pub struct RenetChannelError {
    id: u8,
    problem: String,
}
