//! A connected TCP socket.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};

use crate::stream::Duct;

impl Duct for TcpStream {
    fn end_writing(&mut self, has_peer_ended: bool) -> bool {
        self.shutdown(Shutdown::Write).ok();
        // Dropping a socket with unread data would reset the connection, and could cost the peer its Goodbye.
        has_peer_ended
    }
}

pub(crate) fn prepare(socket: &TcpStream, stall_timeout: Duration) -> io::Result<()> {
    socket.set_nonblocking(true)?;
    // macOS refuses options once the peer has gone, and what it sent must still be read. Old Windows lacks one.
    socket.set_nodelay(true).ok();
    watch(socket, stall_timeout).ok();
    Ok(())
}

/// Has the system probe an idle connection, and give up on one whose data is not taken. The protocol has no heartbeat.
#[cfg_attr(not(any(target_os = "android", target_os = "linux")), allow(unused_variables))]
fn watch(socket: &TcpStream, stall_timeout: Duration) -> io::Result<()> {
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
