use super::*;

#[test]
fn a_clear_reaches_those_who_watch_come_back_or_join_later() {
    let mut city = harness(|vars| _ = vars.var("driver").vehicle().string().default("nobody").pvs().on_change());
    let (watching, away, car) = (city.join().unwrap(), city.join().unwrap(), city.server.spawn().unwrap());
    set(&mut city, car, "driver", "Baker");
    city.settle().unwrap();
    [watching, away].into_iter().for_each(|player| assert_eq!(changes(&mut city, player), ["Baker".into()]));

    city.server.set_visible(away, car, false).unwrap();
    city.server.clear(car, "driver").unwrap();
    city.settle().unwrap();
    assert_eq!(seen(&city, away, car, "driver"), "Baker".into());
    city.server.set_visible(away, car, true).unwrap();
    let late = city.join().unwrap();
    city.settle().unwrap();
    for (player, count) in [(watching, 1), (away, 1), (late, 0)] {
        assert_eq!((seen(&city, player, car, "driver"), changes(&mut city, player).len()), ("nobody".into(), count));
    }
}

#[test]
fn a_value_set_at_creation_reaches_a_later_viewer_once() {
    let mut city = harness(|vars| _ = vars.var("price").uint().pvs().on_change());
    let door = city.server.spawn().unwrap();
    set(&mut city, door, "price", 150);
    city.tick(TICK).unwrap();
    let player = city.join().unwrap();
    city.server.set_visible(player, door, false).unwrap();
    city.settle().unwrap();
    city.server.set_visible(player, door, true).unwrap();
    city.settle().unwrap();
    assert_eq!((seen(&city, player, door, "price"), changes(&mut city, player)), (150.into(), vec![150.into()]));
}

#[test]
fn sight_and_hearing_are_separate_and_omit_spares_only_live_changes() {
    let mut city = harness(|vars| {
        vars.var("seen").int().pvs();
        vars.var("heard").int().pas();
        vars.var("omitted").int().omit();
    });
    let (blind, deaf, radio) = (city.join().unwrap(), city.join().unwrap(), city.server.spawn().unwrap());
    city.settle().unwrap();
    city.server.set_visible(blind, radio, false).unwrap();
    city.server.set_audible(deaf, radio, false).unwrap();
    audience(&mut city, radio, "omitted", &[deaf]);
    let names = ["seen", "heard", "omitted"];
    names.into_iter().for_each(|name| _ = set(&mut city, radio, name, 1));
    city.settle().unwrap();
    let has = |city: &Harness, viewer| names.map(|name| !seen(city, viewer, radio, name).is_nil());
    assert_eq!((has(&city, blind), has(&city, deaf)), ([false, true, true], [true, false, false]));
    city.server.invalidate(Some(deaf), Some(radio), "omitted").unwrap();
    city.settle().unwrap();
    assert_eq!(has(&city, deaf), [true, false, true]);
}

#[test]
fn access_that_is_handed_over_delivers_to_one_and_revokes_from_the_other() {
    let mut city = harness(|vars| _ = vars.var("code").uint().default(0).filter());
    let (a, b, safe) = (city.join().unwrap(), city.join().unwrap(), city.server.spawn().unwrap());
    set(&mut city, safe, "code", 4711);
    for (holder, other) in [(a, b), (b, a), (a, b)] {
        audience(&mut city, safe, "code", &[holder]);
        city.tick(TICK).unwrap();
        assert_eq!([seen(&city, holder, safe, "code"), seen(&city, other, safe, "code")], ints([4711, 0]));
    }
}

#[test]
fn invalidation_goes_by_player_entity_and_var() {
    let mut city = harness(|vars| ["one", "other"].into_iter().for_each(|name| _ = vars.var(name).bool().filter()));
    let (players, safes) = ([(); 2].map(|()| city.join().unwrap()), [(); 2].map(|()| city.server.spawn().unwrap()));
    safes.iter().for_each(|&safe| ["one", "other"].into_iter().for_each(|name| _ = set(&mut city, safe, name, true)));
    city.settle().unwrap();
    let mut delivered_after = |player, entity, name: &str| {
        city.server.invalidate(player, entity, name).unwrap();
        city.settle_with(&mut |_: &Query<'_>| true).unwrap();
        players.map(|player| {
            city.client(player).entities().map(|safe| city.client(player).values(safe).count()).sum::<usize>()
        })
    };
    assert_eq!(delivered_after(Some(players[0]), Some(safes[0]), "one"), [1, 0]);
    assert_eq!(delivered_after(Some(players[0]), None, "one"), [2, 0]);
    assert_eq!(delivered_after(None, Some(safes[1]), "other"), [3, 1]);
}

#[test]
fn a_set_that_changes_who_passes_revokes_in_that_flush() {
    let mut city = harness(|vars| _ = vars.var("suspect").global().uint().filter());
    let (a, b) = (city.join().unwrap(), city.join().unwrap());
    let mut all_but_the_suspect = |query: &Query<'_>| query.value("suspect") != Some(query.viewer().index().into());
    for (suspect, other) in [(a, b), (b, a)] {
        set(&mut city, Globals, "suspect", suspect.index());
        city.tick_with(TICK, &mut all_but_the_suspect).unwrap();
        assert_eq!(city.client(suspect).get(Globals, "suspect"), Ok(None));
        assert_eq!(city.client(other).get(Globals, "suspect"), Ok(Some(suspect.index().into())));
    }
}

#[test]
fn a_stranger_gets_the_bytes_that_it_would_get_had_the_secret_never_been_set() {
    let strangers_bytes = |has_secret: bool| {
        let mut city = harness(|vars| {
            vars.var("code").uint().filter();
            vars.var("money").local_player().uint();
            vars.var("open").bool();
        });
        let (holder, stranger, safe) = (city.join().unwrap(), city.join().unwrap(), city.server.spawn().unwrap());
        for (step, code) in [Some(1), Some(2), None].into_iter().enumerate() {
            audience(&mut city, safe, "code", &[holder]);
            set(&mut city, safe, "open", step == 1);
            set(&mut city, safe, "code", code.filter(|_| has_secret));
            set(&mut city, holder, "money", code.filter(|_| has_secret));
            city.tick(TICK).unwrap();
            let client = city.client_mut(stranger);
            client.entities().collect::<Vec<_>>().into_iter().for_each(|entity| client.request_resync(entity).unwrap());
            city.tick(TICK).unwrap();
            assert_eq!(seen(&city, holder, safe, "code"), code.filter(|_| has_secret).into());
        }
        city.take_received(stranger)
    };
    assert_eq!(strangers_bytes(true), strangers_bytes(false));
}

#[test]
fn a_group_delivers_and_revokes_by_itself_and_does_not_pass_with_a_slot() {
    let mut city = harness(|vars| _ = vars.var("warrant").player().string().group("police"));
    let (thief, officer) = (city.join().unwrap(), city.join().unwrap());
    set(&mut city, thief, "warrant", "bread");
    for is_member in [false, true, false, true] {
        city.server.set_member("police", officer, is_member).unwrap();
        city.tick(TICK).unwrap();
        assert_eq!(seen(&city, officer, thief, "warrant"), is_member.then_some("bread").into());
    }
    city.server.leave(officer).unwrap();
    let next = city.join().unwrap();
    city.settle().unwrap();
    assert_eq!((next.index(), seen(&city, next, thief, "warrant")), (officer.index(), Value::Nil));
    assert_eq!(city.server.set_member("polcie", next, true), Err(LifecycleError::UnknownGroup("polcie".into())));
}

#[test]
fn a_local_var_goes_to_its_owner_whatever_its_audience() {
    let mut city = harness(|vars| _ = vars.var("money").local_player().uint().filter());
    let (owner, other) = (city.join().unwrap(), city.join().unwrap());
    set(&mut city, owner, "money", 5);
    city.settle_with(&mut |query: &Query<'_>| query.viewer() != owner).unwrap();
    assert_eq!([seen(&city, owner, owner, "money"), seen(&city, other, owner, "money")], [5.into(), Value::Nil]);
}

#[test]
fn a_reference_never_passes_to_the_next_occupant_even_out_of_range_or_while_pending() {
    let mut city = harness(|vars| {
        vars.var("near").entity_ref().pvs();
        vars.var("slow").entity_ref().debounce(1.0);
    });
    let player = city.join().unwrap();
    let (sign, chest) = (city.server.spawn().unwrap(), city.server.spawn().unwrap());
    set(&mut city, sign, "near", chest);
    set(&mut city, sign, "slow", sign);
    assert!(set(&mut city, sign, "slow", chest).deferred());
    city.tick(TICK).unwrap();
    assert_eq!(seen(&city, player, sign, "near"), chest.into());

    city.server.set_visible(player, sign, false).unwrap();
    city.server.despawn(chest).unwrap();
    city.server.spawn_at(chest.index(), None).unwrap();
    city.settle().unwrap();
    for name in ["near", "slow"] {
        assert_eq!((city.server.get(sign, name), seen(&city, player, sign, name)), (Ok(None), Value::Nil));
    }
}

#[test]
fn an_invalidation_counts_while_the_value_is_cleared_for_a_moment() {
    let mut city = harness(|vars| _ = vars.var("code").uint().filter());
    let (a, b, safe) = (city.join().unwrap(), city.join().unwrap(), city.server.spawn().unwrap());
    for (holder, other) in [(a, b), (b, a)] {
        city.server.clear(safe, "code").unwrap();
        audience(&mut city, safe, "code", &[holder]);
        set(&mut city, safe, "code", 4711);
        city.settle().unwrap();
        assert_eq!([seen(&city, holder, safe, "code"), seen(&city, other, safe, "code")], [4711.into(), Value::Nil]);
    }
}
