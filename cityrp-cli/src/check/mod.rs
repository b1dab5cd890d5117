//! `cityrp check`.

mod reshaping;

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use cityrp_net::{Audience, CodecChange, Schema, Scope, Var};

use crate::input::load_schema;

pub fn describe(path: &Path, out: &mut dyn Write) -> Result<()> {
    let (_, schema) = load_schema(path)?;
    let (layout, vars) = (schema.layout(), schema.vars());
    let width = vars.iter().map(|var| var.name().chars().count()).max().unwrap_or(0).max(4);
    writeln!(out, "{:>5}  {:width$}  {:12}  {:9}  {:>9}  codec", "id", "name", "scope", "send", "max bits")?;
    for var in vars {
        let id = var.id().map_or("-".into(), |id| id.to_string());
        let bits = var.codec().max_bits(layout).map_or("unbounded".into(), |bits| bits.to_string());
        let (name, scope, send) = (var.name(), var.scope().name(), audience(var.audience()));
        writeln!(out, "{id:>5}  {name:width$}  {scope:12}  {send:9}  {bits:>9}  {}", var.codec())?;
    }
    let (ids, entities, players) = (schema.format().id_bits, layout.entity_bits(), layout.player_bits());
    Ok(writeln!(out, "{} vars; ids take {ids} bits, entities {entities} and players {players}", vars.len())?)
}

fn audience(audience: &Audience) -> String {
    match audience {
        Audience::Group(name) => format!("group {name:?}"),
        Audience::ServerOnly => "none".into(),
        other => format!("{other:?}").to_lowercase(),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Fine,
    BreaksClients,
    BreaksSaves,
}

pub fn compare(old: &Path, new: &Path, out: &mut dyn Write) -> Result<()> {
    let effects = effects(&load_schema(old)?.1, &load_schema(new)?.1);
    for (verdict, subject, effect) in &effects {
        let label = ["ok", "breaks clients", "breaks saved data"][*verdict as usize];
        writeln!(out, "{label}: {subject}: {effect}")?;
    }
    let breaking = effects.iter().filter(|(verdict, ..)| *verdict != Verdict::Fine).count();
    ensure!(
        breaking == 0,
        "the new schema breaks existing clients or saved data in {breaking} of {} ways",
        effects.len()
    );
    Ok(writeln!(out, "existing clients and saved data keep working")?)
}

fn effects(old: &Schema, new: &Schema) -> Vec<(Verdict, String, String)> {
    let mut effects = Vec::new();
    let mut add = |subject: &str, found: Vec<(Verdict, String)>| {
        effects.extend(found.into_iter().map(|(verdict, effect)| (verdict, subject.into(), effect)));
    };
    if old.layout() != new.layout() {
        add("layout", vec![(Verdict::Fine, "clients follow it, but the server must restart".into())]);
    }
    if old.lifecycle() != new.lifecycle() {
        add(
            "lifecycle",
            vec![(Verdict::BreaksClients, format!("{:?} becomes {:?}", old.lifecycle(), new.lifecycle()))],
        );
    }
    for class in old.classes().iter().filter(|class| new.classes().binary_search(class).is_err()) {
        add(&format!("class {class}"), vec![(Verdict::Fine, "removed; no entity will have it".into())]);
    }
    for var in old.vars() {
        let successor = new.var(var);
        add(var.name(), for_clients(var, successor));
        add(var.name(), for_saves(var, successor));
    }
    for var in new.vars().iter().filter(|var| old.var(*var).is_none()) {
        add(var.name(), vec![(Verdict::Fine, "added; existing clients can read it by name, or ignore it".into())]);
    }
    effects
}

fn for_clients(old: &Var, new: Option<&Var>) -> Vec<(Verdict, String)> {
    use Verdict::{BreaksClients, Fine};
    let new = match (old.id(), new.filter(|new| new.id().is_some())) {
        (None, None) => return Vec::new(),
        (None, Some(_)) => return vec![(Fine, "now sent to clients".into())],
        (Some(_), None) => return vec![(BreaksClients, "no longer sent, so they only ever read its default".into())],
        (Some(_), Some(new)) => new,
    };
    let codecs = format!("{} becomes {}", old.codec(), new.codec());
    let scopes = format!("scope {} becomes {}", old.scope().name(), new.scope().name());
    let is_global = |var: &Var| var.scope() == Scope::Global;
    let reading = CodecChange::between(new.codec(), old.codec());
    let is_harder_to_claim = old.is_client_owned()
        && reading != CodecChange::Clash
        && CodecChange::between(old.codec(), new.codec()) >= CodecChange::Narrowing;
    let is_on_fewer_classes = !new.classes().is_empty()
        && (old.classes().is_empty() || old.classes().iter().any(|class| !new.classes().contains(class)));
    let checks = [
        (reading == CodecChange::Clash, BreaksClients, format!("{codecs}, which they cannot read")),
        (reading == CodecChange::Narrowing, Fine, format!("{codecs}; they read whatever their own type holds")),
        (reading == CodecChange::Widening, Fine, format!("{codecs}; they can read every value")),
        (is_harder_to_claim, BreaksClients, format!("{codecs}, so some of what they set is refused or rounded")),
        (is_global(old) != is_global(new), BreaksClients, scopes.clone()),
        (is_global(old) == is_global(new) && old.scope() != new.scope(), Fine, scopes),
        (old.is_no_sync() != new.is_no_sync(), BreaksClients, "changes between state and event".into()),
        (old.is_client_owned() && !new.is_client_owned(), BreaksClients, "they can no longer set it".into()),
        (old.is_request() && !new.is_request(), BreaksClients, "no longer a request, so they get no reply".into()),
        (
            old.is_client_owned() && !old.is_request() && new.is_request(),
            BreaksClients,
            "now a request, which they do not send as one".into(),
        ),
        (old.is_client_owned() && is_on_fewer_classes, BreaksClients, "they can set it on fewer classes".into()),
        (old.is_predictable() && !new.is_predictable(), BreaksClients, "they can no longer predict it".into()),
        (
            old.is_input() && !new.is_input(),
            BreaksClients,
            "no longer the input, so they cannot send it each tick".into(),
        ),
        (
            old.is_client_owned() && !old.is_input() && new.is_input(),
            BreaksClients,
            "now the input, which they do not send as one".into(),
        ),
        (
            old.smooth().is_some() && new.smooth().is_none(),
            Fine,
            "no longer smooth, so they sample its latest value".into(),
        ),
        (new.smooth().is_some() && old.smooth() != new.smooth(), Fine, "now smooth, or blended another way".into()),
        (
            !old.rides_datagrams() && new.rides_datagrams(),
            Fine,
            "now goes by datagram, so they may miss some values".into(),
        ),
        (old.rides_datagrams() && !new.rides_datagrams(), Fine, "no longer goes by datagram".into()),
        (old.priority() != new.priority(), Fine, format!("priority {} becomes {}", old.priority(), new.priority())),
        (
            old.audience() != new.audience(),
            Fine,
            format!("send {} becomes {}", audience(old.audience()), audience(new.audience())),
        ),
        (old.default() != new.default(), Fine, "its default changes".into()),
    ];
    checks.into_iter().filter(|(applies, ..)| *applies).map(|(_, verdict, effect)| (verdict, effect)).collect()
}

fn for_saves(old: &Var, new: Option<&Var>) -> Vec<(Verdict, String)> {
    use Verdict::{BreaksSaves, Fine};
    let effect = match (old.is_persistent(), new.filter(|new| new.is_persistent())) {
        (false, None) => return Vec::new(),
        (false, Some(_)) => (Fine, "now saved".into()),
        (true, None) => {
            (BreaksSaves, "saved values are kept but no longer loaded; if it was renamed, declare a migration".into())
        }
        (true, Some(new)) if (old.scope() == Scope::Global) != (new.scope() == Scope::Global) => {
            (BreaksSaves, "saved values belong to other records now".into())
        }
        (true, Some(new)) => match CodecChange::between(old.codec(), new.codec()) {
            CodecChange::Same => return Vec::new(),
            CodecChange::Widening => (Fine, "every saved value fits the new codec".into()),
            _ if reshaping::loads_every_value(old, new) => {
                (Fine, "saved values load with the new fields, and the old ones are set aside at the next set".into())
            }
            _ => (BreaksSaves, format!("a saved {} may not fit {}: declare a migration", old.codec(), new.codec())),
        },
    };
    vec![effect]
}
