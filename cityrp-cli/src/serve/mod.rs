//! `cityrp serve`.

mod feed;
mod listeners;
mod replay;
mod saves;
mod schema_watcher;
mod slots;
pub(crate) mod token;
mod town;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cityrp_net::harness::{Op, Script};
use cityrp_net::{Goodbye, GoodbyeReason, Notice, Player, Registry, Server, ServerConfig, ServerEvent, Session, Value};
use cityrp_store::RecordId;

use self::feed::{Entry, Feed};
use self::listeners::{Addresses, Listeners};
use self::replay::{Replay, Scene};
use self::saves::Saves;
use self::schema_watcher::SchemaWatcher;
use self::slots::Slots;
use self::token::Token;
use self::town::Town;
use crate::process::{self, Interruptible, StopRequest, log, log_error};
use crate::{city, input, json, trace};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7744";
const TICK: Duration = Duration::from_millis(15);
/// Ops get this much of a tick even when the clients have taken all of it.
const LEAST_TIME_FOR_OPS: Duration = Duration::from_millis(5);
const MOST_DROPPED_VALUES_SHOWN: usize = 100;

#[derive(clap::Args)]
#[command(after_help = token::HELP)]
pub struct Options {
    /// The schema file [default: the demo city, with its citizens]
    #[arg(long)]
    schema: Option<PathBuf>,
    /// A trace to play in real time: JSON Lines, gzipped if its name ends in .gz
    #[arg(long, requires = "schema")]
    trace: Option<PathBuf>,
    /// A capture to play in real time, once the first client has joined. It needs no schema
    #[arg(long, value_name = "CAPTURE", conflicts_with_all = ["schema", "store"])]
    replay: Option<PathBuf>,
    /// Keep the vars that are declared persist in this file, which is created if need be, or at this postgres:// URL
    #[arg(long, value_name = "DB")]
    store: Option<PathBuf>,
    /// Tells servers that share a database apart, and is the key under which this one's globals are saved
    #[arg(long, value_name = "NAME", requires = "store")]
    server_name: Option<String>,
    /// Reload the schema when it, or a file that it includes, changes
    #[arg(long, requires = "schema")]
    watch: bool,
    #[command(flatten)]
    addresses: Addresses,
}

struct Service {
    server: Server,
    script: Script,
    listeners: Listeners,
    token: Option<Token>,
    slots: Slots,
    saves: Saves,
    town: Option<Town>,
    /// Until a client joins.
    replay: Option<Replay>,
    watcher: Option<SchemaWatcher>,
    started: Instant,
}

pub fn run(options: &Options) -> Result<()> {
    process::detach_log();
    let mut service = Service::start(options)?;
    let feed = Feed::start(options.trace.as_deref(), service.started)?;
    // Until here there is nothing to save, and opening a file can wait for ever.
    let stop = StopRequest::listen()?;
    Interruptible::new(io::stdout(), &stop).write_all(service.listeners.announcement().as_bytes())?;
    if !service.listeners.are_on_loopback() {
        log(match service.token {
            Some(_) => "warning: TCP is not encrypted, so whoever can read the wire learns the token",
            None => {
                "warning: there is no authentication without CITYRP_TOKEN, so whoever can reach this address can join"
            }
        });
    }

    let mut next_tick = Instant::now();
    while !stop.has_come() {
        next_tick = (next_tick + TICK).max(Instant::now() + LEAST_TIME_FOR_OPS);
        while let Some(entry) = feed.next_before(next_tick) {
            match entry {
                Entry::Op(position, op, record) => log_failure(service.apply(&op, record), &position),
                Entry::Scene(scene) => service.show(*scene),
            }
        }
        service.tick();
        service.take_awaited_replay().into_iter().for_each(|replay| feed.play_capture(replay));
    }
    service.shut_down()
}

impl Service {
    fn start(options: &Options) -> Result<Self> {
        let token = Token::from_environment()?;
        let mut watcher = options.schema.as_deref().filter(|_| options.watch).map(SchemaWatcher::new).transpose()?;
        let replay = options.replay.as_deref().map(Replay::open).transpose()?;
        let registry = match (&mut watcher, &options.schema, &replay) {
            (Some(watcher), ..) => watcher.load()?,
            (None, Some(path), _) => input::load_schema(path)?.0,
            (None, None, Some((_, registry, _))) => registry.clone(),
            (None, None, None) => city::registry(),
        };
        let mut server = Server::with_config(registry.seal()?, ServerConfig::default().session(Session::start()));
        let listeners = Listeners::bind(&options.addresses)?;
        let is_demo = options.schema.is_none() && replay.is_none();
        let town = is_demo.then(|| Town::populate(&mut server)).transpose()?;
        let saves = Saves::open(options.store.as_deref(), options.server_name.as_deref(), &mut server)?;
        let (script, slots) = (Script::new(registry), Slots::default());
        let mut service = Self {
            server,
            script,
            listeners,
            token,
            slots,
            saves,
            town,
            replay: None,
            watcher,
            started: Instant::now(),
        };
        if let Some((replay, _, opening)) = replay {
            // The recorded player takes its slot before a client can.
            service.show(opening);
            service.replay = Some(replay);
            log("the capture will play once a client has joined");
        }
        Ok(service)
    }

    /// Gives the capture once there is a client that will miss none of it.
    fn take_awaited_replay(&mut self) -> Option<Replay> {
        let is_ready = |player| self.server.connection(player).is_ok_and(|it| it.is_bootstrapped);
        self.replay.take_if(|_| self.server.players().any(is_ready))
    }

    fn show(&mut self, Scene { position, registry, ops, .. }: Scene) {
        log_failure(registry.map_or(Ok(()), |registry| self.reload(registry)), &position);
        ops.iter().for_each(|op| log_failure(self.apply(op, None), &position));
    }

    /// One op of the trace or of standard input.
    fn apply(&mut self, op: &Op, record: Option<RecordId>) -> Result<()> {
        match op.unhidden() {
            Op::Join { slot, .. } => self.evict_client(*slot, "the server needs the slot for a bot")?,
            Op::Leave { slot } if self.client_in(*slot).is_some() => {
                return self.evict_client(*slot, "the server has removed the player");
            }
            Op::Claim { slot, vars } => return self.claim_for_bot(*slot, *slot, vars),
            Op::ClaimOn { slot, entity, vars } => return self.claim_for_bot(*slot, *entity, vars),
            _ => {}
        }
        self.script.apply(&mut self.server, op)?;
        self.saves.follow(&mut self.server, op, record)
    }

    fn tick(&mut self) {
        let now = self.started.elapsed();
        if let Some(registry) = self.watcher.as_mut().and_then(SchemaWatcher::poll)
            && let Err(error) = registry.and_then(|registry| self.reload(registry))
        {
            log_error(&error);
            log("the schema was not reloaded, and the old one keeps serving");
        }
        let turned_away = self.listeners.receive(&mut self.server, now, |server, applicant| {
            let allowed = self.token.as_ref().map_or(Ok(()), |token| token.check(applicant.credentials()));
            let joined = allowed.and_then(|()| self.slots.admit(server)).inspect(|&player| {
                self.saves.admit_guest(server, player);
                log(format_args!("{} has joined in slot {}", applicant.peer(), player.index()));
            });
            joined.into()
        });
        turned_away.iter().for_each(|(peer, why)| log(format_args!("{peer} was turned away: {why}")));
        self.handle_events();
        if let Some(town) = &mut self.town {
            town.live(&mut self.server, now);
        }
        self.script.flush(&mut self.server, now);
        self.listeners.send(&mut self.server);
        self.saves.update(&mut self.server);
    }

    fn shut_down(mut self) -> Result<()> {
        self.tick();
        // Clients can be slow to go, and a second signal would not wait.
        self.saves.sync(&mut self.server).ok();
        self.listeners.shut_down(&mut self.server, &Goodbye::new(GoodbyeReason::Shutdown, "the server has stopped"));
        while self.listeners.connections() > 0 {
            std::thread::sleep(TICK);
            self.tick();
        }
        self.saves.sync(&mut self.server).context("the last changes were not saved")?;
        log("stopped");
        Ok(())
    }

    fn handle_events(&mut self) {
        while let Some(event) = self.server.poll_event() {
            match event {
                // The player is still there, until the transport sends.
                ServerEvent::Closed(player, why) => {
                    let peer = self.listeners.peer_addr(player).map_or("a client".into(), |peer| peer.to_string());
                    log(format_args!("{peer} has left slot {}: {why}", player.index()));
                }
                ServerEvent::Command(command) => log(describe_call("command", &command)),
                ServerEvent::Request(request) => {
                    log(format_args!("{}, which is refused", describe_call("request", &request)));
                    trace::refuse_request(&mut self.server, &request);
                }
                _ => {}
            }
        }
    }

    fn reload(&mut self, registry: Registry) -> Result<()> {
        let dropped = self.script.reload(&mut self.server, registry)?;
        // A var that returns must load before an op can set it. The next update reports a failure.
        self.saves.sync(&mut self.server).ok();
        for lost in dropped.iter().take(MOST_DROPPED_VALUES_SHOWN) {
            let place = lost.entity.map_or("the globals".into(), |entity| format!("entity {}", entity.index()));
            let value = serde_json::to_string(&lost.value).unwrap_or_default();
            log(format_args!("warning: {value} was dropped from {place}: {}", lost.error));
        }
        let vars = self.server.schema().vars().len();
        log(format_args!("reloaded the schema: {vars} vars, {} values dropped", dropped.len()));
        Ok(())
    }

    fn client_in(&self, slot: u32) -> Option<Player> {
        self.server.player(slot).filter(|&player| self.listeners.peer_addr(player).is_some())
    }

    /// Ops name players by slot, so a bot cannot be moved to another. A client can, by joining again.
    fn evict_client(&mut self, slot: u32, why: &str) -> Result<()> {
        if let Some(player) = self.client_in(slot) {
            self.server.close(player, Goodbye::new(GoodbyeReason::Other, why))?;
            self.handle_events();
            // Leaving would drop the Goodbye from the queue.
            self.listeners.send(&mut self.server);
            self.script.apply(&mut self.server, &Op::Leave { slot })?;
        }
        Ok(())
    }

    /// A bot has no client, so its claims are set for it. Its predictions, commands and requests change no state.
    fn claim_for_bot(&mut self, slot: u32, index: u32, vars: &[(String, Value)]) -> Result<()> {
        ensure!(self.client_in(slot).is_none(), "slot {slot} has a real client, which makes its own claims");
        let player = self.server.player(slot).with_context(|| format!("there is no player in slot {slot}"))?;
        let entity = self.server.entity(index).filter(|&entity| self.server.exists_for(player, entity));
        let entity = entity.with_context(|| format!("there is no entity {index} for slot {slot}"))?;
        let is_owner = self.server.owner(entity) == Some(player);
        for (name, value) in vars {
            let var = self.server.schema().var(name).with_context(|| format!("var {name:?}: there is no such var"))?;
            ensure!(var.is_client_owned() || var.is_predictable(), "var {name:?}: a client cannot set it");
            ensure!(is_owner || var.is_no_sync(), "var {name:?}: slot {slot} does not own entity {index}");
            if var.is_client_owned() && !var.is_no_sync() {
                self.server.set(entity, name, value)?;
            }
        }
        Ok(())
    }
}

fn log_failure(result: Result<()>, position: &str) {
    result.with_context(|| position.to_owned()).unwrap_or_else(|error| log_error(&error));
}

fn describe_call(kind: &str, call: &Notice) -> String {
    let (slot, var) = (call.sender().map_or(0, Player::index), call.var());
    let target = call.entity().map(|entity| entity.index()).filter(|&index| index != slot);
    let target = target.map(|index| format!(" to entity {index}")).unwrap_or_default();
    format!("slot {slot} sent the {kind} {} = {}{target}", var.name(), json::value(&call.value(), var.codec()))
}
