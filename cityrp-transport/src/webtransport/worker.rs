//! The thread on which QUIC resends, acknowledges and keeps alive, whatever the game is doing.

use std::io;
use std::net::UdpSocket;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use quinn_proto::RandomConnectionIdGenerator;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use wtransport::quinn::{Endpoint, EndpointConfig, TokioRuntime};

use super::http3::NO_ERROR;

/// Enough to send the packets that close what is still open.
const PARTING: Duration = Duration::from_millis(10);

/// Dropping it ends every connection and the thread.
#[derive(Debug)]
pub(super) struct Worker {
    endpoint: Endpoint,
    runtime: Handle,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Worker {
    pub(super) fn start(socket: UdpSocket) -> io::Result<Self> {
        // Every connection's packets wait here. The system may give less.
        socket2::SockRef::from(&socket).set_recv_buffer_size(2 << 20).ok();
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (handle, (stop, stopped)) = (runtime.handle().clone(), oneshot::channel());
        // The default ids have 24 random bits, and a handshake whose id is another connection's times out.
        let mut config = EndpointConfig::default();
        config.cid_generator(|| Box::new(RandomConnectionIdGenerator::new(8)));
        let endpoint = {
            let _inside = handle.enter();
            Endpoint::new(config, None, socket, Arc::new(TokioRuntime))?
        };
        let closing = endpoint.clone();
        let run = async move {
            stopped.await.ok();
            closing.close(NO_ERROR, b"");
            tokio::time::timeout(PARTING, closing.wait_idle()).await.ok();
        };
        let thread = thread::Builder::new().name("webtransport".into()).spawn(move || runtime.block_on(run))?;
        Ok(Self { endpoint, runtime: handle, running: Some((stop, thread)) })
    }

    pub(super) fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub(super) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(task);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}
