//! What the adapters need of renet's configuration.

use std::time::Duration;

use cityrp_net::wire::limits::MESSAGE_BYTES;
use renet::{ChannelConfig, ConnectionConfig, SendType};

/// renet cuts a longer message into slices of this size. It does not export the figure.
const SLICE_BYTES: usize = 1200;
const LEAST_CHANNEL_BYTES: usize = reserved_bytes(MESSAGE_BYTES);
/// What renet puts into one packet, after the two bytes of its length. A slice that is lost would cost a whole datagram.
pub(super) const DATAGRAM_BYTES: usize = SLICE_BYTES - 2;
/// The format allows a flush 32 datagrams.
const FLUSH_BYTES: usize = 32 * DATAGRAM_BYTES;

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

/// Adds a [`renet_channel`] and a channel for datagrams, both ways. Use the result on the server and on its clients.
///
/// The one for datagrams goes before all others, since renet drops unreliable messages once earlier channels have used
/// up `available_bytes_per_tick`. It is an error, which changes nothing, if an id is taken or that figure is too low to
/// leave room for messages after the datagrams of a flush.
///
/// ```
/// use cityrp_transport::{RenetClientAdapter, RenetServerAdapter, add_renet_channels};
///
/// const MESSAGES: u8 = 3;
/// const DATAGRAMS: u8 = 4;
/// let mut config = renet::ConnectionConfig::default();
/// add_renet_channels(&mut config, MESSAGES, DATAGRAMS)?;
/// let on_server = RenetServerAdapter::new(MESSAGES).with_datagrams(DATAGRAMS);
/// let on_client = RenetClientAdapter::new(MESSAGES).with_datagrams(DATAGRAMS);
/// # Ok::<(), cityrp_transport::RenetChannelError>(())
/// ```
pub fn add_renet_channels(
    config: &mut ConnectionConfig,
    messages: impl Into<u8>,
    datagrams: impl Into<u8>,
) -> Result<(), RenetChannelError> {
    let (messages, datagrams, mut added) = (messages.into(), datagrams.into(), config.clone());
    // A full channel drops what is newest, so each holds several ticks' worth.
    for (channels, bytes) in
        [(&mut added.server_channels_config, 128 << 10), (&mut added.client_channels_config, 16 << 10)]
    {
        channels.insert(
            0,
            ChannelConfig { channel_id: datagrams, max_memory_usage_bytes: bytes, send_type: SendType::Unreliable },
        );
        channels.push(renet_channel(messages));
    }
    check_renet_channel(&added, messages)?;
    both_ways(&added, datagrams)?;
    let least = FLUSH_BYTES + SLICE_BYTES;
    if added.available_bytes_per_tick < least as u64 {
        let problem = format!("available_bytes_per_tick is {}, and needs {least}", added.available_bytes_per_tick);
        return Err(RenetChannelError { id: datagrams, problem });
    }
    *config = added;
    Ok(())
}

/// A channel's entry in each list, with the list's name.
fn both_ways(config: &ConnectionConfig, id: u8) -> Result<[(&'static str, &ChannelConfig); 2], RenetChannelError> {
    let find = |list, channels| {
        let found: Vec<_> = <[ChannelConfig]>::iter(channels).filter(|channel| channel.channel_id == id).collect();
        let problem = || format!("it is {} times in {list}, and must be there once", found.len());
        if let [channel] = found[..] { Ok((list, channel)) } else { Err(RenetChannelError { id, problem: problem() }) }
    };
    Ok([
        find("server_channels_config", &config.server_channels_config)?,
        find("client_channels_config", &config.client_channels_config)?,
    ])
}

/// Checks that a channel can carry every message, both ways. renet hides its configuration from the adapters.
pub fn check_renet_channel(config: &ConnectionConfig, id: impl Into<u8>) -> Result<(), RenetChannelError> {
    let id = id.into();
    let refuse = |problem: String| Err(RenetChannelError { id, problem });
    for (list, ChannelConfig { send_type, max_memory_usage_bytes: bytes, .. }) in both_ways(config, id)? {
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

/// Why [`check_renet_channel`] or [`add_renet_channels`] refused a channel.
#[derive(Clone, Debug, thiserror::Error)]
#[error("renet's channel {id} cannot carry every message: {problem}")]
pub struct RenetChannelError {
    id: u8,
    problem: String,
}
