//! `cityrp watch`.

mod lines;
mod recording;
mod screen;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use cityrp_net::{Client, ClientConfig, ClientEvent, Features, Goodbye, GoodbyeReason, Schema};
use cityrp_transport::TcpClient;

use self::recording::Recording;
use self::screen::Screen;
use crate::process::{self, Interruptible, StopRequest};
use crate::serve::token::{self, Token};

const FRAME: Duration = Duration::from_millis(10);
/// For the connection, and then again for the manifest.
const PATIENCE: Duration = Duration::from_secs(10);
const CANNOT_RECORD: &str = "cannot write the capture";

#[derive(clap::Args)]
#[command(after_help = token::HELP)]
pub struct Options {
    /// The server's address
    #[arg(value_name = "ADDR", default_value = crate::serve::DEFAULT_ADDRESS)]
    address: String,
    /// Also write what arrives to this capture file. With features, it holds the times too
    #[arg(short = 'o', long, value_name = "CAPTURE")]
    record: Option<PathBuf>,
    /// Print JSON Lines on a terminal too
    #[arg(long)]
    json: bool,
    /// The optional parts of the format to offer: all, or names with commas between them
    #[arg(long, value_name = "NAMES", default_value_t)]
    features: Features,
}

struct Watcher {
    /// `None` for JSON Lines.
    screen: Option<Screen>,
    recording: Option<Recording>,
    goodbye: Option<Goodbye>,
    out: BufWriter<Interruptible>,
    stop: StopRequest,
}

pub fn run(options: &Options) -> Result<()> {
    let token = Token::from_environment()?;
    let mut tcp = connect(&options.address).with_context(|| format!("cannot connect to {}", options.address))?;
    // Opening a named pipe can wait for ever, so a signal must still end the process here.
    let file = options.record.as_deref().map(recording::open).transpose()?;
    let stop = StopRequest::listen()?;
    process::detach_log();
    let recording =
        file.map(|file| Recording::new(file, options.features, &stop)).transpose().context(CANNOT_RECORD)?;
    let out = BufWriter::new(Interruptible::new(io::stdout(), &stop));
    let screen = (!options.json && io::stdout().is_terminal()).then(|| Screen::new(&options.address));
    let mut watcher = Watcher { screen, recording, goodbye: None, out, stop };
    let config = ClientConfig::default().without_engine(true).report_all_changes(true).features(options.features);
    let config = config.credentials(token.as_ref().map(Token::as_bytes).unwrap_or_default());
    let mut client = Client::with_config(Schema::default(), config);

    let followed = watcher.follow(&mut tcp, &mut client);
    client.close(Goodbye::new(GoodbyeReason::Shutdown, "the watcher has stopped"));
    tcp.send(&mut client);
    followed?;
    match watcher.goodbye {
        Some(goodbye) if goodbye.reason() != GoodbyeReason::Shutdown => bail!("the connection has ended: {goodbye}"),
        _ => Ok(()),
    }
}

fn connect(address: &str) -> io::Result<TcpClient> {
    let mut connected = Err(io::Error::other("the name has no address"));
    for address in address.to_socket_addrs()? {
        connected = connected.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    TcpClient::from_stream(connected?)
}

impl Watcher {
    fn follow(&mut self, tcp: &mut TcpClient, client: &mut Client) -> Result<()> {
        let started = Instant::now();
        while !client.is_closed() && !self.stop.has_come() && !process::is_output_closed() {
            let (mut taken, mut was_idle) = (Ok(()), true);
            tcp.receive_with(client, |client, message| {
                was_idle = false;
                if taken.is_ok() {
                    taken = self.take_message(client, started.elapsed(), message);
                }
            });
            taken?;
            if client.me().is_none() && started.elapsed() > PATIENCE {
                client.close(Goodbye::new(GoodbyeReason::Timeout, "the server has sent no manifest"));
            }
            client.flush(started.elapsed());
            tcp.send(client);
            self.report_events(client)?;
            self.recording.iter_mut().try_for_each(Recording::flush).context(CANNOT_RECORD)?;
            if let Some(screen) = &mut self.screen {
                screen.draw(client, &mut self.out)?;
            }
            if was_idle {
                std::thread::sleep(FRAME);
            }
        }
        Ok(())
    }

    fn take_message(&mut self, client: &mut Client, now: Duration, message: &[u8]) -> Result<()> {
        self.recording.iter_mut().try_for_each(|recording| recording.write(now, message)).context(CANNOT_RECORD)?;
        Ok(self.report_events(client)?)
    }

    /// Called after each message, while the entities that its events name are still there.
    fn report_events(&mut self, client: &mut Client) -> io::Result<()> {
        while let Some(event) = client.poll_event() {
            if let Some(screen) = &mut self.screen {
                screen.note(&event);
            } else {
                lines::write(client, &event, &mut self.out)?;
            }
            if let ClientEvent::Closed(goodbye) = event {
                self.goodbye = Some(goodbye);
            }
        }
        self.out.flush()
    }
}
