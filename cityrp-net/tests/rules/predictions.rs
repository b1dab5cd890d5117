//! Predictions that are tied to a call.

use crate::city::*;

struct Range {
    game: Game,
    shooter: Player,
    gun: Entity,
    copy: Entity,
}

impl Range {
    fn new() -> Self {
        let (mut game, [shooter]) = city();
        let gun = game.add("gun", Some(shooter));
        Self { copy: game.copy(shooter, gun), game, shooter, gun }
    }

    fn ammo(&self) -> u8 {
        Gun::get_ammo(&self.game[self.shooter], self.copy).unwrap()
    }

    fn fire(&mut self) -> Call {
        let (left, client) = (self.ammo() - 1, &mut self.game[self.shooter]);
        let shot = client.call(self.copy, Gun::FIRE, ()).unwrap();
        client.predict(shot, self.copy, Gun::AMMO, left).unwrap();
        shot
    }

    fn spend(&mut self, rounds: u8) {
        let left = Gun::get_ammo(&self.game.server, self.gun).unwrap() - rounds;
        Gun::set_ammo(&mut self.game.server, self.gun, left).unwrap();
    }

    /// Every value that the client has shown since the last call.
    fn readings(&mut self) -> Vec<u8> {
        self.game.changes(self.shooter, Gun::AMMO).into_iter().flatten().collect()
    }
}

#[test]
fn four_shots_count_down_and_never_jump_back_at_any_latency() {
    for latency in 0..6 {
        let mut range = Range::new();
        for tick in 0..12 {
            if tick < 4 {
                range.fire();
            }
            if tick >= latency
                && let Some(message) = range.game[range.shooter].poll_message()
            {
                range.game.server.receive(range.shooter, &message).unwrap();
            }
            let shots = range.game.calls().len();
            range.spend(shots as u8);
            range.game.flush_after(TICK);
            range.game.download(range.shooter);
        }
        assert_eq!(Gun::get_ammo(&range.game.server, range.gun), Ok(26));
        assert_eq!(range.readings(), [29, 28, 27, 26], "latency {latency}");

        range.spend(6);
        range.game.tick();
        assert_eq!(range.readings(), [20], "a prediction still stands");
    }
}

#[test]
fn a_prediction_stands_through_a_stall_and_a_reload() {
    let mut range = Range::new();
    range.game.server.set_backed_up(range.shooter, true).unwrap();
    for _ in 0..4 {
        range.fire();
        range.game.run_for(SECOND);
        range.game.only_call();
        range.spend(1);
    }
    range.game.server.reload(extended()).unwrap();
    range.game.server.set_backed_up(range.shooter, false).unwrap();
    range.game.settle();
    range.spend(6);
    range.game.tick();
    assert_eq!(range.readings(), [29, 28, 27, 26, 20]);
}

#[test]
fn a_wrong_prediction_goes_straight_to_the_truth_once_its_command_is_handled() {
    for (spent, truth) in [(0, 30), (3, 27)] {
        let mut range = Range::new();
        let shot = range.fire();
        range.game.tick();
        range.game.only_call();
        range.spend(spent);
        range.game.tick();
        assert_eq!(range.readings(), [29, truth]);
        let too_late = range.game[range.shooter].predict(shot, range.copy, Gun::AMMO, 1);
        assert_eq!(too_late.unwrap_err().kind(), VarErrorKind::Ended);
    }
}

#[test]
fn a_prediction_is_undone_when_its_command_is_refused_or_never_handled() {
    let mut range = Range::new();
    range.fire();
    range.game.tick();
    let shot = range.game.only_call();
    range.game.server.refuse(&shot, "jammed").unwrap();
    range.game.tick();
    assert_eq!(range.readings(), [29, 30]);

    range.fire();
    range.game.run_for(9 * SECOND);
    assert_eq!(range.readings(), [29]);
    range.game.run_for(2 * SECOND);
    assert_eq!(range.readings(), [30]);
}

#[test]
fn a_prediction_on_a_request_stands_until_the_reply_and_not_just_the_poll() {
    let mut range = Range::new();
    let client = &mut range.game[range.shooter];
    let refill = client.request(range.copy, Gun::REFILL, ()).unwrap();
    client.predict(refill, range.copy, Gun::AMMO, 60).unwrap();
    client.call(range.copy, Gun::FIRE, ()).unwrap();
    range.game.tick();
    let [request, _shot] = range.game.calls().try_into().unwrap();
    range.spend(1);
    range.game.run_for(3 * SECOND);
    assert_eq!(range.readings(), [60]);
    range.game.server.reply(&request, Gun::REFILL, false).unwrap();
    range.game.tick();
    assert_eq!(range.readings(), [29]);
}

#[test]
fn a_prediction_does_not_pass_to_the_next_entity_at_its_index() {
    let mut range = Range::new();
    range.fire();
    range.game.server.despawn(range.gun).unwrap();
    let next = range.game.server.spawn_at(range.gun.index(), Some("gun")).unwrap();
    range.game.server.set_owner(next, Some(range.shooter)).unwrap();
    range.game.flush_after(TICK);
    range.game.download(range.shooter);
    range.copy = range.game.copy(range.shooter, next);
    assert_eq!(range.ammo(), 30);
    range.game.settle();
    assert!(range.game.calls().is_empty());
    assert_eq!(range.ammo(), 30);
}
