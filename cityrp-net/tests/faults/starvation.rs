//! Revocations wait for nothing, and joins end.

use cityrp_net::*;

use crate::game::*;

const THINGS: usize = 300;

fn declare(vars: &mut Registry) {
    vars.var("bulk").uint().omit();
    vars.var("plan").uint();
    vars.var("code").uint().group("staff");
    vars.var("file").uint().filter().reads(["rank", "amnesty", "sealed"]);
    vars.var("rank").player().uint();
    vars.var("amnesty").global().bool().server_only();
    vars.var("sealed").bool();
}

fn clerk(query: &Query) -> bool {
    let is_on = |target: Option<Entity>, name| query.get(target, name) == Ok(Some(true.into()));
    query.get(query.viewer(), "rank") == Ok(Some(int(1)))
        && !is_on(None, "amnesty")
        && !is_on(query.subject(), "sealed")
}

/// An officer who holds every secret of a world that takes dozens of flushes to send.
fn station() -> (Game, Player, Vec<Entity>) {
    let mut game = Game::with_config(ServerConfig::default().resync_bytes_per_player(128), declare);
    let things: Vec<_> = (0..THINGS).map(|_| game.server.spawn().unwrap()).collect();
    for &thing in &things {
        ["bulk", "plan", "code", "file"].into_iter().for_each(|name| game.set(thing, name, 1));
    }
    let officer = game.seat(game.new_client());
    game.set(officer, "rank", 1);
    game.server.set_member("staff", officer, true).unwrap();
    game.settle_with(&mut clerk);
    assert_eq!([held(&game, officer, "code"), held(&game, officer, "file")], [THINGS; 2]);
    (game, officer, things)
}

fn held(game: &Game, player: Player, name: &str) -> usize {
    game[player].entities().filter(|&entity| game[player].is_set(entity, name).unwrap()).count()
}

fn keep_busy(game: &mut Game) {
    game.server.invalidate(None, None, "bulk").unwrap();
}

type Loss = fn(&mut Game, Player);

/// Each way to lose a secret, with its var.
const LOSSES: [(&str, Loss); 4] = [
    ("code", |game, officer| game.server.set_member("staff", officer, false).unwrap()),
    ("file", |game, officer| game.set(officer, "rank", 0)),
    ("file", |game, officer| _ = game.server.clear(officer, "rank").unwrap()),
    ("file", |game, _| game.set(Globals, "amnesty", true)),
];

#[test]
fn every_revocation_is_in_the_next_flush_whatever_is_queued() {
    for (name, lose) in LOSSES {
        let (mut game, officer, _) = station();
        keep_busy(&mut game);
        game.tick_with(&mut clerk);
        lose(&mut game, officer);
        game.tick_with(&mut clerk);
        assert_eq!(held(&game, officer, name), 0);
        assert!(game.server.next_wakeup().is_some());
    }
}

#[test]
fn a_client_that_was_backed_up_loses_its_secrets_in_the_first_flush_that_it_takes() {
    for (name, lose) in LOSSES {
        let (mut game, officer, things) = station();
        game.server.set_backed_up(officer, true).unwrap();
        things.iter().for_each(|&thing| game.set(thing, "plan", 2));
        lose(&mut game, officer);
        (0..3).for_each(|_| game.tick_with(&mut clerk));
        game.server.set_backed_up(officer, false).unwrap();
        game.tick_with(&mut clerk);
        assert_eq!(held(&game, officer, name), 0);
    }
}

#[test]
fn a_set_that_revokes_while_the_client_is_backed_up_is_not_paced() {
    let (mut game, officer, things) = station();
    game.server.set_backed_up(officer, true).unwrap();
    things.iter().for_each(|&thing| game.set(thing, "file", 2));
    game.tick();
    game.server.set_backed_up(officer, false).unwrap();
    game.tick();
    assert_eq!(held(&game, officer, "file"), 0);
}

#[test]
fn an_invalidation_revokes_at_once() {
    let (mut game, officer, _) = station();
    keep_busy(&mut game);
    game.server.invalidate(None, None, "file").unwrap();
    game.tick();
    assert_eq!(held(&game, officer, "file"), 0);
}

#[test]
fn a_reload_that_makes_a_var_secret_revokes_it_with_the_manifest() {
    let audiences = [Audience::Filter, Audience::Group("others".into())];
    for (name, audience) in ["plan", "code"].into_iter().flat_map(|name| audiences.clone().map(|it| (name, it))) {
        let (mut game, officer, _) = station();
        let stricter = schema(|vars| {
            vars.var("bulk").uint().omit();
            vars.var(name).uint().send(audience.clone());
        });
        game.server.reload(stricter).unwrap();
        game.tick();
        assert_eq!(held(&game, officer, name), 0, "{name} to {audience:?}");
    }
}

#[test]
fn a_filter_follows_each_var_that_it_reads_both_ways() {
    let (mut game, officer, things) = station();
    for (target, name, [shut, open], left) in [
        (Some(officer.entity()), "rank", [int(0), int(1)], 0),
        (None, "amnesty", [true.into(), false.into()], 0),
        (Some(things[THINGS - 1]), "sealed", [true.into(), false.into()], THINGS - 1),
    ] {
        game.set(target, name, shut);
        game.tick_with(&mut clerk);
        assert_eq!(held(&game, officer, "file"), left, "{name}");
        game.set(target, name, open);
        game.settle_with(&mut clerk);
        assert_eq!(held(&game, officer, "file"), THINGS, "{name}");
    }
}

#[test]
fn a_join_and_a_grant_end_under_an_invalidation_in_every_tick() {
    let (mut game, officer, _) = station();
    game.server.set_member("staff", officer, false).unwrap();
    game.tick_with(&mut clerk);
    game.server.set_member("staff", officer, true).unwrap();
    let newcomer = game.seat(game.new_client());
    for _ in 0..THINGS {
        keep_busy(&mut game);
        game.server.invalidate(None, None, "file").unwrap();
        game.tick_with(&mut clerk);
    }
    assert!(game[newcomer].is_bootstrapped());
    assert_eq!([held(&game, newcomer, "plan"), held(&game, officer, "code")], [THINGS; 2]);
}

#[test]
fn bootstrapped_comes_only_with_every_entity() {
    for seed in 0..8 {
        let (mut rng, (mut game, _, mut things)) = (fastrand::Rng::with_seed(seed), station());
        let newcomer = game.seat(game.new_client());
        for _ in 0..THINGS {
            let is_backed_up = rng.u8(..4) == 0;
            game.server.set_backed_up(newcomer, is_backed_up).unwrap();
            let thing = &mut things[rng.usize(..THINGS)];
            game.server.despawn(*thing).unwrap();
            *thing = game.server.spawn_at(thing.index(), None).unwrap();
            game.set(*thing, "plan", 2);
            game.tick_with(&mut clerk);
            if game[newcomer].is_bootstrapped() {
                break;
            }
        }
        assert!(game[newcomer].is_bootstrapped(), "seed {seed}");
        assert_eq!(held(&game, newcomer, "plan"), THINGS, "seed {seed}");
    }
}

#[test]
fn a_filter_follows_a_reference_that_a_despawn_clears_and_a_default_that_a_reload_changes() {
    let declare = |vars: &mut Registry, is_open: bool| {
        vars.var("file").global().uint().filter().reads(["pass", "open"]);
        vars.var("pass").player().entity_ref();
        vars.var("open").global().bool().default(is_open);
    };
    let mut host = |query: &Query| {
        query.is_set(query.viewer(), "pass").unwrap() || query.get(Globals, "open") == Ok(Some(true.into()))
    };
    let mut game = Game::new(|vars| declare(vars, false));
    let (player, pass) = (game.join(), game.server.spawn().unwrap());
    game.set(Globals, "file", 1);
    game.set(player, "pass", Value::Entity(pass.index()));
    let mut holds = |game: &mut Game| {
        game.settle_with(&mut host);
        game[player].is_set(Globals, "file").unwrap()
    };
    assert!(holds(&mut game));
    game.server.despawn(pass).unwrap();
    assert!(!holds(&mut game));
    for is_open in [true, false] {
        game.server.reload(schema(|vars| declare(vars, is_open))).unwrap();
        assert_eq!(holds(&mut game), is_open);
    }
}
