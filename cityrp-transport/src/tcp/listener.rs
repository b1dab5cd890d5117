//! A listening socket that can still take a connection when the process has run out of descriptors.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};

use socket2::{Domain, Socket, Type};

/// The standard library's is too short for a whole server that reconnects at once, and Windows cannot change it later.
const BACKLOG: i32 = 1024;

#[derive(Debug)]
pub(super) struct Listener {
    socket: TcpListener,
    /// Holds a descriptor for the next connection. It is another handle to the same socket.
    spare: Option<TcpListener>,
}

pub(super) struct Arrival {
    pub(super) socket: TcpStream,
    pub(super) peer: SocketAddr,
    /// Why it has taken the last descriptor, if it has. Some connection must then go.
    pub(super) shortage: Option<io::Error>,
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    // So that a server can restart at once. Windows allows that anyway, and there this would let in a second server.
    socket.set_reuse_address(cfg!(unix))?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    socket.set_nonblocking(true)?;
    Ok(socket.into())
}

impl Listener {
    /// Listens on the first of the addresses that it can.
    pub(super) fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        let none = Err(io::Error::new(ErrorKind::InvalidInput, "the name has no address"));
        let socket = address.to_socket_addrs()?.fold(none, |bound, address| bound.or_else(|_| listen(address)))?;
        let mut listener = Self { socket, spare: None };
        listener.take_spare()?;
        Ok(listener)
    }

    pub(super) fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// The next connection, or `None` if nobody is waiting.
    pub(super) fn accept(&mut self) -> io::Result<Option<Arrival>> {
        // Beforehand, since macOS drops the connection for which it finds no descriptor.
        self.spare = None;
        let accepted = self.socket.accept();
        let shortage = self.take_spare().err();
        match accepted {
            Ok((socket, peer)) => Ok(Some(Arrival { socket, peer, shortage })),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn take_spare(&mut self) -> io::Result<()> {
        // Windows has no such limit on sockets.
        self.spare = cfg!(unix).then(|| self.socket.try_clone()).transpose()?;
        Ok(())
    }
}
