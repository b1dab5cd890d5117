//! Noticing a peer that has vanished. The protocol has no heartbeat, so the system has to.

use std::io;
use std::net::TcpStream;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};

/// Has the system probe an idle connection, and give up on one whose data is not taken.
#[cfg_attr(not(any(target_os = "android", target_os = "linux")), allow(unused_variables))]
pub(super) fn watch(socket: &TcpStream, stall_timeout: Duration) -> io::Result<()> {
    let socket = SockRef::from(socket);
    let keepalive = TcpKeepalive::new().with_time(Duration::from_secs(30));
    #[cfg(any(
        target_os = "android",
        target_os = "freebsd",
        target_os = "ios",
        target_os = "linux",
        target_os = "macos",
        windows
    ))]
    let keepalive = keepalive.with_interval(Duration::from_secs(5)).with_retries(6);
    socket.set_tcp_keepalive(&keepalive)?;
    // A connection with data in flight is not probed, and Linux would resend for a quarter of an hour.
    #[cfg(any(target_os = "android", target_os = "linux"))]
    socket.set_tcp_user_timeout(Some(stall_timeout.min(Duration::from_millis(i32::MAX as u64))))?;
    Ok(())
}
