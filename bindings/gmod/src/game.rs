//! The server of one map, and what Lua can ask of it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cityrp_net::{Entity, Layout, Player, Server, ServerConfig, ServerEvent};

use crate::atoms::{Reply, Request};
use crate::declarations::{Declaration, Declarations};
use crate::host::{Ask, Gamemode};
use crate::pacing::Window;
use crate::saving::Saving;
use crate::session;

/// Past its window a client gets marks, and later the current values, rather than a long queue of old ones.
const BACKLOG_BYTES: usize = 16 * 1024;

pub struct Game {
    server: Server,
    declarations: Declarations,
    /// By the player's index.
    windows: BTreeMap<u32, Window>,
    saving: Option<Saving>,
}

fn read_entity(server: &Server, request: &mut Request) -> Result<Entity> {
    let index = request.whole()?;
    server.entity(index).with_context(|| format!("there is no entity {index}"))
}

fn read_player(server: &Server, request: &mut Request) -> Result<Player> {
    let index = request.whole()?;
    server.player(index).with_context(|| format!("there is no player {index}"))
}

/// `None` is the globals.
pub fn read_place(server: &Server, request: &mut Request) -> Result<Option<Entity>> {
    request.optional(|request| read_entity(server, request))
}

impl Game {
    pub fn start(mut request: Request, reply: &mut Reply) -> Result<Self> {
        let declarations = Declarations::new(Layout::new(request.whole()?, request.whole()?)?);
        let (process_start, session) = (session::process_start(request.number()?), session::next());
        reply.push(session.world() as f64).push(process_start as f64);
        let config = ServerConfig::default().session(session).backlog_bytes(BACKLOG_BYTES);
        let server = Server::with_config(declarations.seal()?, config);
        Ok(Self { server, declarations, windows: BTreeMap::new(), saving: None })
    }

    pub fn run(&mut self, name: &str, mut request: Request, ask: Ask<'_>, reply: &mut Reply) -> Result<()> {
        let (server, request) = (&mut self.server, &mut request);
        match name {
            "declare" => self.declare(request, reply)?,
            "spawn" => _ = server.spawn_at(request.whole()?, None)?,
            "join" => {
                let player = server.join_at(request.whole()?, request.whole()?)?;
                self.windows.insert(player.index(), Window::default());
            }
            "remove" => {
                let entity = read_entity(server, request)?;
                server.despawn(entity)?;
                self.windows.remove(&entity.index());
            }
            "set" => {
                let (place, name) = (read_place(server, request)?, request.text()?);
                let outcome = server.set(place, &name, request.value()?)?;
                reply.push(outcome.truncated()).value(&server.get(place, &name)?.unwrap_or_default());
            }
            "get" => _ = reply.value(&server.get(read_place(server, request)?, &request.text()?)?.unwrap_or_default()),
            "latest" => {
                reply.value(&server.latest(read_place(server, request)?, &request.text()?)?.unwrap_or_default());
            }
            "emit" => {
                let (place, name, value) = (read_place(server, request)?, request.text()?, request.value()?);
                let recipients = request.rest(|request| read_player(server, request))?;
                server.emit_to(recipients, place, &name, value)?;
            }
            "invalidate" => {
                let player = request.optional(|request| read_player(server, request))?;
                server.invalidate(player, read_place(server, request)?, &request.text()?)?;
            }
            "see" => {
                self.set_range(request, |server, player, entity, is_in| server.set_visible(player, entity, is_in))?
            }
            "hear" => {
                self.set_range(request, |server, player, entity, is_in| server.set_audible(player, entity, is_in))?
            }
            // A bad message closes its connection, which the next flush reports.
            "receive" => _ = server.receive(read_player(server, request)?, &request.bytes()?),
            "acknowledge" => {
                let window = self.windows.get_mut(&request.whole()?).context("there is no such player")?;
                window.acknowledge(request.whole()? as usize);
            }
            "flush" => self.flush(Duration::try_from_secs_f64(request.number()?)?, ask, reply)?,
            "debounces" => {
                for window in server.debounce_windows() {
                    reply.push(window.entity).push(window.var.name()).push(window.interval.as_secs_f64());
                    reply.push(window.has_pending).push(window.dispatches as f64);
                }
            }
            "dump" => _ = reply.push(server.dump()),
            "open" if self.saving.is_some() => bail!("a store is open already"),
            "open" => self.saving = Some(Saving::open(server, request)?),
            "store" => self.saving.as_mut().context("no store is open")?.run(server, request, reply)?,
            _ => bail!("there is no call {name:?}"),
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        self.saving.as_mut().map_or(Ok(()), |saving| saving.sync(&mut self.server))
    }

    /// Replies with each `problem`, and with the `id` of every var that clients know.
    fn declare(&mut self, request: &mut Request, reply: &mut Reply) -> Result<()> {
        let mut declarations = self.declarations.clone();
        for declaration in request.rest(Declaration::read)? {
            if let Err(mistake) = declarations.put(declaration) {
                reply.push("problem").push(mistake.to_string());
            }
        }
        let dropped = self.server.reload(declarations.seal()?)?;
        self.declarations = declarations;
        if let Some(first) = dropped.first() {
            let text = format!("a reload has dropped {} of the values. The first: {}", dropped.len(), first.error);
            reply.push("problem").push(text);
        }
        for (var, id) in self.server.schema().vars().iter().filter_map(|var| Some((var, var.id()?))) {
            reply.push("id").push(var.name()).push(u32::from(id));
        }
        Ok(())
    }

    /// The request is an entity, and then all the players that are in its range.
    fn set_range(
        &mut self,
        request: &mut Request,
        set: fn(&mut Server, Player, Entity, bool) -> Result<(), cityrp_net::LifecycleError>,
    ) -> Result<()> {
        let (entity, in_range) = (read_entity(&self.server, request)?, request.rest(Request::whole)?);
        for player in self.server.players().collect::<Vec<_>>() {
            set(&mut self.server, player, entity, in_range.contains(&player.index()))?;
        }
        Ok(())
    }

    /// Replies with each `message` to send, and then with what the gamemode is to hear of.
    fn flush(&mut self, now: Duration, ask: Ask<'_>, reply: &mut Reply) -> Result<()> {
        let server = &mut self.server;
        server.flush(now, &mut Gamemode::new(ask));
        for (&index, window) in &mut self.windows {
            while let Some(message) = server.player(index).and_then(|player| window.next_message(server, player)) {
                reply.push("message").push(index).push(&message[..]);
            }
        }
        while let Some(event) = server.poll_event() {
            match event {
                ServerEvent::Changed(change) if change.entity().is_none_or(|entity| server.contains(entity)) => {
                    reply.push("changed").push(change.entity()).push(change.var().name());
                }
                ServerEvent::Bootstrapped(player) if server.contains(player) => {
                    let messages = server.connection(player)?.messages_sent;
                    self.windows.entry(player.index()).or_default().end_bootstrap_after(messages);
                }
                ServerEvent::Closed(player, goodbye) if server.contains(player) => {
                    reply.push("closed").push(player.index()).push(goodbye.to_string());
                }
                _ => {}
            }
        }
        for (&index, window) in &mut self.windows {
            if window.take_bootstrap_end() {
                reply.push("ready").push(index);
            }
        }
        Ok(())
    }
}
