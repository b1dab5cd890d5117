//! The game's loop, and its two transports.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cityrp_net::{Goodbye, GoodbyeReason, Server, ServerConfig, Session};
use cityrp_transport::{Admission, Applicant, Certificate, WebSocketServer, WebTransportServer};

use super::{Game, TICKS_PER_SECOND, vars};
use crate::process::{self, StopRequest, log};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7745";
/// Well within the days that a browser trusts one for.
const CERTIFICATE_LIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const FILES: [(&str, &str, &str); 3] = [
    ("/", "text/html; charset=utf-8", include_str!("../../pages/city/index.html")),
    ("/main.js", "text/javascript; charset=utf-8", include_str!("../../pages/city/main.js")),
    ("/style.css", "text/css; charset=utf-8", include_str!("../../pages/city/style.css")),
];

struct Host {
    server: Server,
    game: Game,
    web: WebSocketServer,
    quic: WebTransportServer,
    started: Instant,
    certified: Instant,
}

pub fn run(address: &str) -> Result<()> {
    process::detach_log();
    let (mut host, stop) = (Host::start(address)?, StopRequest::listen()?);
    let bound = host.web.local_addr();
    // No browser opens 0.0.0.0.
    let shown = if bound.ip().is_unspecified() { format!("localhost:{}", bound.port()) } else { bound.to_string() };
    writeln!(io::stdout(), "Open http://{shown}/ to play. A second tab is a second player.")?;
    if !bound.ip().is_loopback() {
        log("warning: whoever can reach this address can play, and WebSocket is not encrypted");
    }
    host.tick_until(|_| stop.has_come())?;

    let goodbye = Goodbye::new(GoodbyeReason::Shutdown, "the server has stopped");
    host.web.shut_down(&mut host.server, &goodbye);
    host.quic.shut_down(&mut host.server, &goodbye);
    host.tick_until(|host| host.web.connections() + host.quic.connections() == 0)
}

impl Host {
    fn start(address: &str) -> Result<Self> {
        let config = ServerConfig::default().session(Session::start()).inputs_per_second(TICKS_PER_SECOND);
        let mut server = Server::with_config(vars::registry().seal()?, config);
        let game = Game::new(&mut server)?;

        let mut web = WebSocketServer::bind(address).with_context(|| format!("cannot listen on {address}"))?;
        FILES.into_iter().for_each(|(path, kind, body)| web.set_file(path, kind, body));
        let (address, certificate) = (web.local_addr(), Certificate::self_signed()?);
        let quic = WebTransportServer::bind(address, &certificate);
        let quic = quic.with_context(|| format!("cannot listen on {address} for UDP"))?;
        let mut host = Self { server, game, web, quic, started: Instant::now(), certified: Instant::now() };
        host.certify(&certificate);
        Ok(host)
    }

    /// The page trusts the certificate whose hash it is served.
    fn certify(&mut self, certificate: &Certificate) {
        self.quic.set_certificate(certificate);
        self.web.set_file("/certificate-hash", "text/plain", certificate.hash().to_string());
        self.certified = Instant::now();
    }

    fn tick_until(&mut self, is_done: impl Fn(&Self) -> bool) -> Result<()> {
        let period = Duration::from_secs(1) / TICKS_PER_SECOND;
        let mut due = Instant::now();
        while !is_done(self) {
            // The time for which a tick was due is steadier than the time at which it ran.
            self.tick(due - self.started)?;
            due += period;
            if due.elapsed() > 8 * period {
                due = Instant::now();
            }
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
        }
        Ok(())
    }

    fn tick(&mut self, now: Duration) -> Result<()> {
        if self.certified.elapsed() > CERTIFICATE_LIFE {
            self.certify(&Certificate::self_signed()?);
        }
        let mut admit =
            |server: &mut Server, applicant: Applicant<_>| match self.game.join(server, applicant.credentials()) {
                Ok(player) => Admission::Admit(player),
                Err(reason) => Admission::TurnAway(Goodbye::new(GoodbyeReason::Other, reason.to_string())),
            };
        let mut turned_away = self.web.receive_applicants(&mut self.server, now, &mut admit);
        turned_away.extend(self.quic.receive_applicants(&mut self.server, now, &mut admit));
        turned_away.iter().for_each(|(peer, why)| log(format_args!("{peer} was turned away: {why}")));

        self.game.tick(&mut self.server)?;

        self.server.flush(now, &mut ());
        self.web.send(&mut self.server);
        self.quic.send(&mut self.server);
        Ok(())
    }
}
