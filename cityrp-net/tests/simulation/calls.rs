//! What clients write, and the game's handling of it.

use std::collections::{BTreeMap, VecDeque};

use arbitrary::{Result, Unstructured};
use cityrp_net::*;

use super::checks::{is_exact, serial_of};
use super::game::Game;
use super::model::Serial;
use super::setup::number;

/// What one client has sent, by the number in each value.
#[derive(Default)]
pub struct Sent {
    /// Those that name nothing, so that only the end of their world can stop them.
    pub commands: VecDeque<u32>,
    /// Those that name an entity, with its serial, until they arrive.
    pub aimed: BTreeMap<u32, Serial>,
    pub refusals: usize,
    pub open_requests: BTreeMap<Call, u32>,
    pub last_claims: BTreeMap<&'static str, Option<u32>>,
}

impl Sent {
    /// `client` has taken nothing of a later world since.
    pub fn take_answer(&mut self, answer: &Answer, client: Option<&Client>) {
        let asked = self.open_requests.remove(&answer.call()).expect("a request ended twice");
        match answer.get("e.buy").unwrap() {
            Ok(Value::List(reply)) => {
                assert_eq!(number(&reply[0]), Some(asked), "the reply is to another request");
                let receipt = |client: &Client| number(&client.get_or(Globals, "g.receipt", Value::Nil));
                assert!(client.is_none_or(|client| receipt(client) >= number(&reply[1])), "a reply overtook its state");
            }
            Ok(other) => panic!("{other:?} was never replied"),
            Err(error) => assert_ne!(error, CallError::Unreadable),
        }
    }
}

impl Game {
    pub fn write_as_client(&mut self, u: &mut Unstructured<'_>, player: Player, index: u32) -> Result<()> {
        let (watcher, client) = (self.watchers.get_mut(&player).unwrap(), self.harness.client_mut(player));
        let (choice, small, viewer) = (u.int_in_range(0..=11)?, u.int_in_range(0..=8)?, watcher.serial);
        let target = client.entity(index).filter(|&entity| is_exact(client, Some(entity)));
        let target = target.and_then(|entity| Some((entity, serial_of(client, entity)?)));
        let (has_calls, model) =
            (client.is_ready() && client.features().contains(Features::CALLS), &mut self.referee.model);
        self.last_number += 1;
        let ticket = Value::from(self.last_number);
        let mut value_for = |subject: Serial, name| {
            let value = (small < 8).then_some(subject * 8 + small);
            model.history.extend(value.map(|value| (subject, name, value)));
            value
        };
        match (choice, target.filter(|_| client.is_ready())) {
            (0..3, _) => {
                let name = ["p.typing.slow", "p.mood.slow", "p.money"][choice];
                let value = value_for(viewer, name);
                let outcome = client.set(name, Value::from(value)).unwrap();
                if name != "p.money" && (client.is_unsettled(name) || outcome.deferred()) {
                    watcher.sent.last_claims.insert(name, value);
                }
            }
            (3, _) => {
                watcher.sent.commands.push_back(self.last_number);
                client.command("p.command", ticket).unwrap();
            }
            (4..6, Some((entity, serial))) => {
                let name = ["p.target.slow", "p.ban"][choice - 4];
                self.referee.meant.insert((viewer, name, serial));
                model.history.insert((viewer, name, serial));
                let key = Key::<Entity>::new(name);
                allow_dead(if choice == 4 { client.set(key, entity) } else { client.command(key, entity) });
            }
            // An index inside a value is a plain number, which an engine can show another's entity for.
            (6, Some((entity, serial))) if !self.is_external => {
                let report = Table::from_iter([("number", ticket), ("who", entity.into())]);
                client.command("p.report", Value::Table(report)).unwrap();
                watcher.sent.aimed.insert(self.last_number, serial);
            }
            (7..10, Some((entity, serial))) if has_calls => {
                let call = if choice == 7 {
                    client.call(entity, "e.knock", ticket)
                } else {
                    client.request(entity, "e.buy", ticket)
                };
                let Some(call) = allow_dead(call) else { return Ok(()) };
                self.aims.insert(self.last_number, serial);
                match choice {
                    7 => drop(watcher.sent.aimed.insert(self.last_number, serial)),
                    _ => drop(watcher.sent.open_requests.insert(call, self.last_number)),
                }
                client.predict(call, Me, "p.money", Value::from(value_for(viewer, "p.money"))).unwrap();
            }
            (10.., Some((entity, serial))) => {
                let name = ["e.paint.slow", "e.fuel"][choice - 10];
                let written = client.set_on(entity, name, Value::from(value_for(serial, name)));
                assert_eq!(written.is_ok(), client.owns(entity), "{written:?}");
            }
            _ => {}
        }
        Ok(())
    }

    pub fn take_command(&mut self, command: &Notice) {
        let watcher = self.watchers.get_mut(&command.sender().unwrap()).unwrap();
        let (serials, value) = (&self.referee.serials, command.value());
        match (command.var().name(), &value) {
            ("p.ban", _) => {
                let banned = serials[&command.get(Key::<Entity>::new("p.ban")).unwrap()];
                assert!(
                    self.referee.meant.contains(&(watcher.serial, "p.ban", banned)),
                    "{banned} was banned by mistake"
                );
            }
            ("p.report", Value::Table(report)) => {
                let Some(&Value::Entity(index)) = report.get(&"who".into()) else { panic!("{report:?}") };
                let meant = watcher.sent.aimed.remove(&number(report.get(&"number".into()).unwrap()).unwrap());
                assert_eq!(meant, Some(self.referee.model.live[&index]));
            }
            ("e.knock", _) => {
                assert_eq!(
                    watcher.sent.aimed.remove(&number(&value).unwrap()),
                    Some(serials[&command.entity().unwrap()])
                );
            }
            _ => {
                let position = watcher.sent.commands.iter().position(|&sent| Some(sent) == number(&value));
                let may_have_lost_some = watcher.has_started_over && position.is_some();
                assert!(
                    position == Some(0) || may_have_lost_some,
                    "{command:?} is not next of {:?}",
                    watcher.sent.commands
                );
                watcher.sent.commands.drain(..=position.unwrap());
            }
        }
    }

    pub fn take_request(&mut self, request: Notice) {
        assert_eq!(self.aims[&number(&request.value()).unwrap()], self.referee.serials[&request.entity().unwrap()]);
        self.requests.push(request);
    }

    /// Ends a request, perhaps long after its client has given up or gone. A second try must fail.
    pub fn answer(&mut self, choice: u8) {
        if self.requests.is_empty() {
            return;
        }
        let (request, server) =
            (self.requests.remove(usize::from(choice) % self.requests.len()), &mut self.harness.server);
        self.last_number += 1;
        server.set(Globals, "g.receipt", Value::from(self.last_number)).unwrap();
        let reply = Value::List(vec![request.value(), self.last_number.into()]);
        let ended = if choice < 64 { server.refuse(&request, "no") } else { server.reply(&request, "e.buy", &reply) };
        assert!(ended.is_ok() || ended.unwrap_err().kind() == VarErrorKind::Ended);
        assert_eq!(server.reply(&request, "e.buy", &reply).unwrap_err().kind(), VarErrorKind::Ended);
    }
}

/// An engine can show a player whom the messages no longer have.
fn allow_dead<T>(result: Result<T, VarError>) -> Option<T> {
    result.map_err(|error| assert_eq!(error.kind(), VarErrorKind::DeadReference, "{error}")).ok()
}
