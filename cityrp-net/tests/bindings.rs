//! What bindings to engines and other languages rest on.

use cityrp_net::harness::Harness;
use cityrp_net::{
    Client, ClientConfig, ClientEvent, Entity, Field, FieldVisitor, MappedField, NetVars, Registry, Server, World,
};

#[derive(Debug, PartialEq)]
struct EngineId(u8);

#[derive(NetVars, Debug, PartialEq)]
#[netvars(prefix = "door")]
struct FrontDoor {
    #[netvar(default = 150)]
    price: u32,
    sign: Option<String>,
    #[netvar(mapped)]
    twin: Option<EngineId>,
    #[netvar(event)]
    knocked_by: Option<Entity>,
    #[netvar(skip)]
    creaks: u8,
}

fn door() -> FrontDoor {
    FrontDoor { price: 7, sign: Some("shut".into()), twin: Some(EngineId(3)), knocked_by: None, creaks: 9 }
}

type Step<'a> = &'a dyn Fn(&mut Server, Entity);

fn events(config: ClientConfig, steps: &[Step<'_>]) -> (Client, Vec<ClientEvent>) {
    let mut registry = Registry::new();
    FrontDoor::register(&mut registry);
    let mut city = Harness::new(registry).unwrap();
    let player = city.join_with(Client::with_config(FrontDoor::schema().unwrap(), config)).unwrap();
    let entity = city.server.spawn().unwrap();
    for step in steps {
        step(&mut city.server, entity);
        city.settle().unwrap();
    }
    let mut client = std::mem::replace(city.client_mut(player), Client::new(Default::default()));
    let events = std::iter::from_fn(|| client.poll_event()).collect();
    (client, events)
}

#[test]
fn a_visitor_fills_each_stored_field_from_its_var() {
    struct Reader<'a>(&'a World, Entity, FrontDoor, Vec<String>);

    impl FieldVisitor<FrontDoor> for Reader<'_> {
        fn field<T>(&mut self, field: Field<FrontDoor, T>) {
            assert!(field.get(&self.2).is_some());
            let var = self.0.schema().var(field.key()).unwrap();
            assert!(field.is_alike(var, &self.2, &door()));
            field.set(&mut self.2, self.0.get(self.1, field.key()).unwrap()).unwrap();
            assert_eq!(field.is_optional(), field.get(&self.2).is_none());
            assert!(!field.is_alike(var, &self.2, &door()));
            self.3.push(var.name().into());
        }

        fn mapped_field<E>(&mut self, field: MappedField<FrontDoor, E>) {
            assert!(field.get(&self.2).is_some());
            *field.get_mut(&mut self.2) = None;
            self.3.push(self.0.schema().var(field.key()).unwrap().name().into());
        }
    }

    let mut server = Server::new(FrontDoor::schema().unwrap());
    let entity = server.spawn().unwrap();
    let mut reader = Reader(&server, entity, door(), Vec::new());
    FrontDoor::visit_fields(&mut reader);
    assert_eq!(reader.2, FrontDoor { price: 150, sign: None, twin: None, ..door() });
    assert_eq!(reader.3, ["door.price", "door.sign", "door.twin"]);
    assert_eq!(FrontDoor::PREFIX, "door");
}

#[test]
fn a_whole_write_leaves_a_mapped_var() {
    let mut server = Server::new(FrontDoor::schema().unwrap());
    let (entity, twin) = (server.spawn().unwrap(), server.spawn().unwrap());
    FrontDoor::set_twin(&mut server, entity, Some(twin)).unwrap();
    door().write(&mut server, entity).unwrap();
    assert_eq!(FrontDoor::get_twin(&server, entity), Ok(Some(twin)));
    assert_eq!(FrontDoor::read(&server, entity), Ok(FrontDoor { twin: None, creaks: 0, ..door() }));
}

#[test]
fn handles_and_vars_are_found_again_by_their_numbers() {
    let mut server = Server::new(FrontDoor::schema().unwrap());
    let entity = server.spawn().unwrap();
    assert_eq!(Entity::from_bits(entity.to_bits()), Some(entity));
    assert_eq!(Entity::from_bits(entity.index().into()), None);
    assert!(!server.contains(Entity::from_bits(u64::MAX).unwrap()));
    for var in server.schema().vars() {
        assert_eq!(server.schema().by_hash(var.name_hash()).map(|found| found.name()), Some(var.name()));
    }
}

#[test]
fn setting_a_default_is_a_change_only_to_a_client_that_asks() {
    for (asks, expected) in [(false, 0), (true, 2)] {
        let (_, events) = events(
            ClientConfig::default().report_all_changes(true).report_presence(asks),
            &[&|server, door| _ = server.set(door, FrontDoor::PRICE, 150), &|server, door| {
                _ = server.clear(door, FrontDoor::PRICE)
            }],
        );
        assert_eq!(events.iter().filter(|event| matches!(event, ClientEvent::Changed(_))).count(), expected);
    }
}

#[test]
fn a_referent_is_not_the_next_at_its_index() {
    let (client, events) = events(
        ClientConfig::default().report_all_changes(true),
        &[
            &|server, door| {
                let visitor = server.spawn_at(500, None).unwrap();
                server.set(door, FrontDoor::TWIN, visitor).unwrap();
                server.emit(door, FrontDoor::KNOCKED_BY, visitor).unwrap();
            },
            &|server, _| {
                server.despawn(server.entity(500).unwrap()).unwrap();
                server.spawn_at(500, None).unwrap();
            },
        ],
    );
    let referents: Vec<Entity> = (events.iter())
        .filter_map(|event| match event {
            ClientEvent::Changed(change) => change.referents().0.or(change.referents().1),
            ClientEvent::Event(notice) => notice.referent(),
            _ => None,
        })
        .collect();
    assert_eq!(referents.len(), 3);
    assert!(referents.iter().all(|&gone| gone.index() == 500 && !client.contains(gone)));
}
