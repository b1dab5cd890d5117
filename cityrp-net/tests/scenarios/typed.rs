use super::*;

#[derive(Codec, Clone, Copy, Debug, PartialEq)]
enum Job {
    Baker,
    Police,
}

#[derive(Codec, Clone, Debug, PartialEq)]
struct Warrant {
    #[codec(max_len = 20)]
    crime: String,
    #[codec(bits = 10)]
    fine: u16,
}

fn is_polite(status: &String) -> bool {
    *status != "rude"
}

#[derive(NetVars, Clone, Debug, PartialEq)]
#[netvars(scope = player)]
struct Citizen {
    #[netvar(bits = 7, default = 100, on_change)]
    health: u8,
    job: Job,
    #[netvar(scope = local_player, predictable)]
    money: u32,
    #[netvar(max_len = 32, client_owned, debounce = 1, debounce_ceiling = 4.0, default = "idle", validate = is_polite)]
    status: String,
    #[netvar(send = filter)]
    warrant: Option<Warrant>,
    #[netvar(rename = "spouse")]
    partner: Option<Player>,
}

#[derive(NetVars)]
#[netvars(scope = player, prefix = "")]
struct Signals {
    #[netvar(event)]
    wave: (),
    #[netvar(command)]
    apply_for: Job,
}

fn city() -> Harness {
    harness(|vars| {
        Citizen::register(vars);
        Signals::register(vars);
    })
}

#[test]
fn a_struct_is_written_and_read_whole_and_only_what_changed_travels() {
    let mut city = city();
    let (player, other) = (city.join().unwrap(), city.join().unwrap());
    city.settle().unwrap();
    let mut citizen = Citizen::read(&city.server, player).unwrap();
    assert_eq!(
        citizen,
        Citizen { health: 100, job: Job::Baker, money: 0, status: "idle".into(), warrant: None, partner: None }
    );
    citizen.write(&mut city.server, player).unwrap();
    assert_silent(&mut city);

    (citizen.health, citizen.money, citizen.partner) = (42, 7, Some(other));
    citizen.warrant = Some(Warrant { crime: "bread".into(), fine: 3 });
    citizen.write(&mut city.server, player).unwrap();
    city.settle_with(&mut |query: &Query<'_>| {
        (query.viewer(), query.subject_player()) == (other, Some(player)) && query.value(Citizen::WARRANT).is_some()
    })
    .unwrap();
    let (own, others) = (city.client(player), city.client(other));
    assert_eq!(
        Citizen::read(own, Me),
        Ok(Citizen { warrant: None, partner: own.player(other.index()), ..citizen.clone() })
    );
    let expected = Citizen { money: 0, partner: others.me(), ..citizen.clone() };
    assert_eq!(Citizen::read(others, others.player(player.index()).unwrap()), Ok(expected));

    citizen.job = Job::Police;
    citizen.write(&mut city.server, player).unwrap();
    city.settle().unwrap();
    let sent = ["citizen.health", "citizen.job", "citizen.status"].map(|name| city.server.bytes_sent(name).unwrap());
    assert_eq!(sent, [2, 1, 0]);

    let refused = Citizen { health: 1, status: "rude".into(), ..citizen }.write(&mut city.server, player).unwrap_err();
    assert_eq!((refused.var(), Citizen::get_health(&city.server, player)), ("citizen.status", Ok(42)));
}

#[test]
fn changes_events_and_commands_are_typed() {
    let mut city = city();
    let (player, other) = (city.join().unwrap(), city.join().unwrap());
    Citizen::set_health(&mut city.server, player, 5).unwrap();
    city.server.emit(player, Signals::WAVE, ()).unwrap();
    city.client_mut(player).command(Signals::APPLY_FOR, Job::Police).unwrap();
    Citizen::set_status(city.client_mut(player), Me, "baking".into()).unwrap();
    city.settle().unwrap();

    let heard = events(&mut city, other);
    assert!(
        heard.iter().any(
            |event| matches!(event, ClientEvent::Changed(c) if c.get(Citizen::HEALTH) == Some((Some(5), Some(100))))
        )
    );
    assert!(heard.iter().any(|event| matches!(event, ClientEvent::Event(e) if e.get(Signals::WAVE) == Some(()))));
    let is_application =
        |event: &_| matches!(event, ServerEvent::Command(c) if c.get(Signals::APPLY_FOR) == Some(Job::Police));
    assert!(server_events(&mut city.server).iter().any(is_application));
    assert_eq!(Citizen::get_status(&city.server, player).unwrap(), "baking");

    let client = city.client_mut(other);
    let someone_else = client.player(player.index()).unwrap();
    assert_eq!(Citizen::set_status(client, someone_else, "".into()).unwrap_err().kind(), VarErrorKind::WrongScope);
}

#[test]
fn a_claim_that_the_hosts_type_cannot_hold_is_refused() {
    let mut city = city();
    let player = city.join_with(Client::new(Schema::default())).unwrap();
    city.client_mut(player).set("citizen.status", Value::String(vec![0xff])).unwrap();
    city.settle().unwrap();
    assert_eq!(Citizen::get_status(&city.server, player).unwrap(), "idle");
}

#[test]
fn a_registry_writes_a_schema_file_that_its_keys_work_with() {
    let mut registry = Registry::new();
    Citizen::register(&mut registry);
    let mut server = Server::new(Registry::from_toml(&registry.to_toml()).unwrap().seal().unwrap());
    let names: Vec<_> = server.schema().vars().iter().map(|var| var.name().trim_start_matches("citizen.")).collect();
    assert_eq!(names, ["health", "job", "money", "spouse", "status", "warrant"]);
    assert_eq!(server.schema().var(Citizen::STATUS).unwrap().debounce(), Some((millis(1000), millis(4000))));
    let player = server.join().unwrap();
    Citizen::set_job(&mut server, player, Job::Police).unwrap();
    assert_eq!(
        (server.get(player, "citizen.job"), Citizen::get_health(&server, player)),
        (Ok(Some("Police".into())), Ok(100))
    );
}

/// What a client of another version declares.
mod skewed {
    use super::*;

    #[derive(Codec, Debug, PartialEq)]
    pub enum Job {
        Mayor,
        Police,
        Baker,
    }

    #[derive(Codec, Debug, PartialEq)]
    pub struct Warrant {
        #[codec(bits = 4)]
        pub fine: u32,
        pub judge: Option<u8>,
    }

    #[derive(NetVars, Debug, PartialEq)]
    #[netvars(scope = player)]
    pub struct Citizen {
        #[netvar(default = 3)]
        pub only_here: u8,
        pub warrant: Option<Warrant>,
        #[netvar(max_len = 8, client_owned, debounce = 1.0)]
        pub status: String,
        pub money: bool,
        pub job: Job,
        #[netvar(bits = 4)]
        pub health: i16,
    }
}

#[test]
fn a_client_of_another_version_keeps_working_and_a_clash_costs_only_its_var() {
    let mut city = city();
    let player = city.join_with(Client::new(skewed::Citizen::schema().unwrap())).unwrap();
    let warrant = Some(Warrant { crime: "bread".into(), fine: 999 });
    let status = "longer than eight bytes".to_string();
    Citizen { health: 99, job: Job::Police, money: 1, status: status.clone(), warrant, partner: None }
        .write(&mut city.server, player)
        .unwrap();
    city.settle_with(&mut |_: &Query<'_>| true).unwrap();

    let client = city.client_mut(player);
    let warrant = Some(skewed::Warrant { fine: 999, judge: None });
    let expected =
        skewed::Citizen { only_here: 3, warrant, status, money: false, job: skewed::Job::Police, health: 99 };
    assert_eq!(skewed::Citizen::read(client, Me), Ok(expected));
    assert_eq!(client.schema().clashes().map(Clash::var).collect::<Vec<_>>(), ["citizen.money"]);
    let clash = skewed::Citizen::get_money(client, Me).unwrap_err().to_string();
    assert!(["citizen.money", "uinteger(32)", "bool"].iter().all(|word| clash.contains(word)), "{clash}");
    assert_eq!(client.get(Me, "citizen.money"), Ok(Some(1.into())));

    skewed::Citizen::set_status(client, Me, "short".into()).unwrap();
    city.settle().unwrap();
    assert_eq!(Citizen::get_status(&city.server, player).unwrap(), "short");
}

#[test]
fn a_value_too_large_for_the_clients_type_is_an_error_and_never_wraps() {
    let mut city =
        harness(|vars| ["ammo", "job", "wanted"].into_iter().for_each(|name| _ = vars.var(name).global().ushort()));
    let mut local = Registry::new();
    let (wanted, ammo) =
        (local.var("wanted").global().ushort().key::<u16>(), local.var("ammo").global().ubyte().key::<u8>());
    let player = city.join_with(Client::new(local.seal().unwrap())).unwrap();
    [("ammo", 200), ("job", 2), ("wanted", 3)]
        .into_iter()
        .for_each(|(name, value)| _ = set(&mut city, Globals, name, value));
    city.settle().unwrap();
    assert_eq!(
        (city.client(player).get(Globals, ammo), city.client(player).get(Globals, wanted)),
        (Ok(Some(200)), Ok(Some(3)))
    );
    set(&mut city, Globals, "ammo", 256);
    city.settle().unwrap();
    let error = city.client(player).get(Globals, ammo).unwrap_err().to_string();
    assert!(["ammo", "uinteger(16)", "uinteger(8)"].iter().all(|word| error.contains(word)), "{error}");
}
