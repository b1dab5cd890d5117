use super::*;

fn chat_room() -> (Harness, Player, Player) {
    let mut city = harness(|vars| {
        vars.var("typing")
            .player()
            .uinteger(4)
            .client_owned()
            .debounce(1.0)
            .on_change()
            .validate(|level| *level != 9.into());
        vars.var("ammo").local_player().uint().predictable().on_change();
        vars.var("money").player().uint();
        vars.var("buy").player().uinteger(4).no_sync().client_owned().validate(|item| *item != 9.into());
    });
    let (owner, other) =
        (city.join_with(Client::with_config(Schema::default(), reporting())).unwrap(), city.join().unwrap());
    city.settle().unwrap();
    (city, owner, other)
}

fn reporting() -> ClientConfig {
    ClientConfig::default().report_all_changes(true)
}

fn claim(city: &mut Harness, player: Player, name: &str, value: i32) {
    city.client_mut(player).set(name, Value::from(value)).unwrap();
}

#[test]
fn the_owner_never_flickers_back_and_everyone_ends_on_the_last_claim() {
    let (mut city, owner, other) = chat_room();
    city.set_latency(Some(owner), millis(200), Duration::ZERO);
    for level in 1..=3 {
        claim(&mut city, owner, "typing", level);
        (0..10).for_each(|_| city.tick(TICK).unwrap());
    }
    city.settle().unwrap();
    assert_eq!((changes(&mut city, owner), changes(&mut city, other)), (ints([1, 2, 3]).into(), ints([1, 3]).into()));
    assert!(city.server.get(owner, "typing") == Ok(Some(3.into())) && !city.client(owner).is_unsettled("typing"));
    claim(&mut city, owner, "typing", 3);
    assert_silent(&mut city);
}

struct Moderator;

impl Host for Moderator {
    fn judge(&mut self, claim: &Query<'_>) -> Verdict {
        match claim.value(Key::<u8>::new("typing")) {
            Some(7) => Verdict::Refuse("muted".into()),
            Some(8) => Verdict::Rewrite(2.into()),
            Some(10) => Verdict::Rewrite(99.into()),
            _ => Verdict::Accept,
        }
    }
}

#[test]
fn a_claim_is_accepted_rewritten_or_undone_with_a_reason() {
    let (mut city, owner, other) = chat_room();
    for (claimed, outcome, reason) in
        [(1, 1, ""), (7, 1, "muted"), (9, 1, "validator"), (10, 1, "out of range"), (8, 2, "")]
    {
        claim(&mut city, owner, "typing", claimed);
        assert_eq!(seen(&city, owner, owner, "typing"), claimed.into());
        city.settle_with(&mut Moderator).unwrap();
        assert_eq!([owner, other].map(|viewer| seen(&city, viewer, owner, "typing")), ints([outcome; 2]));
        let refusal = events(&mut city, owner).into_iter().find_map(|event| match event {
            ClientEvent::Refused { reason, .. } => Some(reason),
            _ => None,
        });
        assert!(
            refusal.as_ref().map_or(reason.is_empty(), |text| !reason.is_empty() && text.contains(reason)),
            "{refusal:?}"
        );
    }
}

#[test]
fn a_prediction_ends_on_a_change_on_a_verdict_or_on_its_timeout() {
    let (mut city, owner, _) = chat_room();
    set(&mut city, owner, "ammo", 30);
    city.settle().unwrap();
    events(&mut city, owner);
    let received = city.server.connection(owner).unwrap().bytes_received;

    claim(&mut city, owner, "ammo", 29);
    assert!(matches!(&events(&mut city, owner)[..], [ClientEvent::Changed(change)] if change.is_predicted()));
    set(&mut city, owner, "ammo", 29);
    city.tick(TICK).unwrap();
    assert!(changes(&mut city, owner).is_empty() && !city.client(owner).is_unsettled("ammo"));

    claim(&mut city, owner, "ammo", 28);
    city.server.settle(owner, "ammo").unwrap();
    city.tick(TICK).unwrap();
    assert_eq!(changes(&mut city, owner), ints([28, 29]));

    claim(&mut city, owner, "ammo", 27);
    [TICK, millis(1990)].into_iter().for_each(|elapsed| city.tick(elapsed).unwrap());
    assert_eq!(changes(&mut city, owner), ints([27]));
    city.tick(TICK).unwrap();
    assert_eq!(changes(&mut city, owner), ints([29]));
    assert_eq!(city.server.connection(owner).unwrap().bytes_received, received);
}

#[test]
fn what_is_written_before_the_manifest_is_held_and_commands_keep_their_order() {
    let (mut city, ..) = chat_room();
    for local in [city.server.schema().clone(), Schema::default()] {
        let mut client = Client::new(local);
        assert!(client.set("typing", Value::from(4)).unwrap().deferred());
        ints([5, 5, 6]).iter().for_each(|item| _ = client.command("buy", item).unwrap());
        server_events(&mut city.server);
        let player = city.join_with(client).unwrap();
        city.settle().unwrap();
        assert_eq!(city.server.get(player, "typing"), Ok(Some(4.into())));
        let bought = server_events(&mut city.server).into_iter().filter_map(|event| match event {
            ServerEvent::Command(command) if command.player() == Some(player) => Some(command.value()),
            _ => None,
        });
        assert_eq!(bought.collect::<Vec<_>>(), ints([5, 5, 6]));
    }
}

#[test]
fn a_command_that_fails_its_validator_never_reaches_the_host() {
    let (mut city, owner, _) = chat_room();
    server_events(&mut city.server);
    city.client_mut(owner).command("buy", Value::from(9)).unwrap();
    city.settle().unwrap();
    assert!(server_events(&mut city.server).is_empty());
    assert_eq!(city.server.connection(owner).unwrap().commands_refused, 1);
}

#[test]
fn a_client_that_writes_what_it_does_not_own_is_closed() {
    for name in ["money", "ammo"] {
        let (mut city, owner, _) = chat_room();
        let (schema, mut value) = (city.server.schema(), wire::BitWriter::growing());
        value.write(&1_000_000u32).unwrap();
        let forged = wire::frame::client_set(
            schema.format(),
            1,
            schema.var(name).unwrap().id().unwrap(),
            Some(value.as_bit_str()),
        );
        let error = city.server.receive(owner, &forged).unwrap_err();
        assert!(
            matches!(&error, PeerError::Malformed { error, var, .. } if error.fault() == wire::Fault::WrongRole && var.as_deref() == Some(name))
        );
        city.tick(TICK).unwrap();
        assert_eq!((city.server.get(owner, name), city.client(owner).is_closed()), (Ok(None), true));
    }
    let (mut city, owner, _) = chat_room();
    assert_eq!(city.client_mut(owner).set("money", Value::from(1)).unwrap_err().kind(), VarErrorKind::WrongRole);
}

#[test]
fn the_inbound_budget_refills_with_time_and_a_flood_closes_the_connection() {
    let mut city = harness_with(ServerConfig::default().inbound_messages_per_second(10), |vars| {
        vars.var("ping").player().nil().no_sync().client_owned();
    });
    let (player, other) = (city.join().unwrap(), city.join().unwrap());
    let mut send = |count, elapsed| {
        (0..count).for_each(|_| _ = city.client_mut(player).command("ping", Value::Nil).unwrap());
        city.tick(elapsed).map_err(|error| error.to_string())
    };
    (0..50).for_each(|_| send(10, millis(1000)).unwrap());
    assert_eq!(send(21, TICK), Err(PeerError::Flood.to_string()));
    let is_flood = |event: &_| matches!(event, ServerEvent::Closed(who, goodbye) if *who == player && goodbye.reason() == GoodbyeReason::Flood);
    assert!(
        server_events(&mut city.server).last().is_some_and(is_flood) && city.server.connection(other).unwrap().is_ready
    );
}
