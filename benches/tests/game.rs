//! The benchmarks' game, small and short, so that it is known to be right.

use cityrp_benches::game::Game;
use cityrp_benches::game::plot::Size;

#[test]
fn every_client_ends_with_what_it_sees_through_a_new_player_and_a_reload() {
    let mut game = Game::new(Size { clients: 3, entities: 600 });
    for upheaval in [|game: &mut Game| game.replace(1), Game::reload, |_: &mut Game| {}] {
        upheaval(&mut game);
        (0..60).for_each(|_| _ = game.tick());
    }
    assert!(game.check() > 100.0);
}
