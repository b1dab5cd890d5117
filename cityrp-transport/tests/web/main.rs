//! WebSocket and WebTransport, over loopback. The game's clock is simulated, and QUIC's is not.
#![cfg(all(feature = "renet", feature = "websocket", feature = "webtransport"))]

mod alike;
mod certificates;
mod net;
#[path = "../support/mod.rs"]
mod support;
mod together;
mod websocket;
mod webtransport;
