//! Rust types as vars: the derives, and keys whose codec is not their var's.

mod defaults;
mod filter_reads;
mod open_enums;
mod spelling;
mod whole_writes;

use cityrp_net::{Entity, NetVars, Registry, Server, Table, Value};

/// A server with the vars of `T` as `amend` leaves them, and an entity in it.
fn server<T: NetVars>(amend: impl FnOnce(&mut Registry)) -> (Server, Entity) {
    let mut registry = Registry::new();
    T::register(&mut registry);
    amend(&mut registry);
    let mut server = Server::new(registry.seal().unwrap());
    let entity = server.spawn().unwrap();
    (server, entity)
}

fn table<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Table::from_iter(fields).into()
}

fn codecs<T: NetVars>() -> Vec<String> {
    T::schema().unwrap().vars().iter().map(|var| var.codec().to_string()).collect()
}
