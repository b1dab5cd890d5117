//! Where clients come in: TCP, and with `--web` a WebSocket beside the inspector's page.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use cityrp_net::{Goodbye, Player, Server};
use cityrp_transport::{Admission, Applicant, TcpServer, TransportConfig, WebSocketServer};

use super::DEFAULT_ADDRESS;

const DEFAULT_WEB_ADDRESS: &str = "127.0.0.1:7743";
/// Each file's path, type and content. None holds anything of the server's, so they need no token.
const PAGE: [(&str, &str, &str); 3] = [
    ("/", "text/html; charset=utf-8", include_str!("../../pages/inspector/index.html")),
    ("/main.js", "text/javascript; charset=utf-8", include_str!("../../pages/inspector/main.js")),
    ("/style.css", "text/css; charset=utf-8", include_str!("../../pages/inspector/style.css")),
];

#[derive(clap::Args)]
pub(super) struct Addresses {
    /// The address to listen on. With port 0 the system picks one
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Also serve a live inspector at /, and a WebSocket for any client at /ws, on this address or 127.0.0.1:7743
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = DEFAULT_WEB_ADDRESS)]
    web: Option<String>,
    /// Let pages from here connect, such as https://city.example. Those from the server's own IP address always may
    #[arg(long, value_name = "ORIGIN", requires = "web")]
    allow_origin: Vec<String>,
}

pub(super) struct Listeners {
    tcp: TcpServer,
    web: Option<WebSocketServer>,
}

impl Listeners {
    pub(super) fn bind(Addresses { listen, web, allow_origin }: &Addresses) -> Result<Self> {
        let tcp = TcpServer::bind(listen).with_context(|| format!("cannot listen on {listen}"))?;
        let Some(address) = web else { return Ok(Self { tcp, web: None }) };
        let config = allow_origin.iter().fold(TransportConfig::default(), |config, origin| config.allow_origin(origin));
        let mut web =
            WebSocketServer::with_config(address, config).with_context(|| format!("cannot listen on {address}"))?;
        PAGE.into_iter().for_each(|(path, kind, content)| web.set_file(path, kind, content));
        Ok(Self { tcp, web: Some(web) })
    }

    /// A line for each address.
    pub(super) fn announcement(&self) -> String {
        let page = self.web.as_ref().map(|web| format!("the inspector is at http://{}/\n", web.local_addr()));
        format!("listening on {}\n{}", self.tcp.local_addr(), page.unwrap_or_default())
    }

    pub(super) fn are_on_loopback(&self) -> bool {
        let web = self.web.as_ref().map(WebSocketServer::local_addr);
        web.into_iter().chain([self.tcp.local_addr()]).all(|address| address.ip().is_loopback())
    }

    /// Gives those who were turned away.
    pub(super) fn receive(
        &mut self,
        server: &mut Server,
        now: Duration,
        mut decide: impl FnMut(&mut Server, Applicant<SocketAddr>) -> Admission,
    ) -> Vec<(SocketAddr, Goodbye)> {
        let mut turned_away = self.tcp.receive_applicants(server, now, &mut decide);
        self.web.iter_mut().for_each(|web| turned_away.extend(web.receive_applicants(server, now, &mut decide)));
        turned_away
    }

    pub(super) fn send(&mut self, server: &mut Server) {
        self.tcp.send(server);
        self.web.iter_mut().for_each(|web| web.send(server));
    }

    /// `None` for a bot.
    pub(super) fn peer_addr(&self, player: Player) -> Option<SocketAddr> {
        self.tcp.peer_addr(player).or_else(|| self.web.as_ref()?.peer_addr(player))
    }

    pub(super) fn connections(&self) -> usize {
        self.tcp.connections() + self.web.as_ref().map_or(0, WebSocketServer::connections)
    }

    pub(super) fn shut_down(&mut self, server: &mut Server, goodbye: &Goodbye) {
        self.tcp.shut_down(server, goodbye);
        self.web.iter_mut().for_each(|web| web.shut_down(server, goodbye));
    }
}
