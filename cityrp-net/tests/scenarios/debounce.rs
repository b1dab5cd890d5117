use super::*;

/// The times, in tenths of a second, at which the var changes when it is set at every tenth while `is_busy`.
fn change_times(ceiling: f64, is_busy: impl Fn(u32) -> bool) -> Vec<u32> {
    let mut city =
        harness(|vars| _ = vars.var("n").global().uint().debounce(0.2).debounce_ceiling(ceiling).on_change());
    let player = city.join().unwrap();
    let changes_at = |&tenth: &u32| {
        is_busy(tenth).then(|| set(&mut city, Globals, "n", tenth));
        city.tick(millis(100)).unwrap();
        !changes(&mut city, player).is_empty()
    };
    (0..50).filter(changes_at).collect()
}

#[test]
fn a_window_backs_off_while_busy_and_resets_after_a_quiet_one() {
    assert_eq!(change_times(0.2, |tenth| tenth < 6), [0, 2, 4, 6]);
    assert_eq!(change_times(0.8, |tenth| tenth < 20 || (40..43).contains(&tenth)), [0, 2, 6, 14, 22, 40, 42]);
}

#[test]
fn the_apply_waits_too_and_the_latest_value_is_there_to_modify() {
    let mut city = harness(|vars| _ = vars.var("money").player().uint().debounce(1.0));
    let (player, money) = (city.join().unwrap(), Key::<u32>::new("money"));
    assert_eq!(city.server.debounce_windows().count(), 0);
    for expects_to_wait in [false, true, true] {
        let more = city.server.latest(player, money).unwrap().unwrap_or(0) + 10;
        assert_eq!(city.server.set(player, money, more).unwrap().deferred(), expects_to_wait);
    }
    assert_eq!((city.server.get(player, money), city.server.latest(player, money)), (Ok(Some(10)), Ok(Some(30))));
    city.settle().unwrap();
    city.tick(millis(1000)).unwrap();
    assert_eq!(seen(&city, player, player, "money"), 30.into());
    let windows: Vec<_> =
        city.server.debounce_windows().map(|window| (window.is_open, window.has_pending, window.dispatches)).collect();
    assert_eq!(windows, [(false, false, 2)]);
}

#[test]
fn a_waiting_value_does_not_pass_to_the_next_player() {
    let mut city = harness(|vars| _ = vars.var("money").player().uint().debounce(1.0));
    let first = city.join().unwrap();
    [1, 2].into_iter().for_each(|money| _ = set(&mut city, first, "money", money));
    city.tick(TICK).unwrap();
    city.server.leave(first).unwrap();
    let next = city.join().unwrap();
    city.tick(millis(2000)).unwrap();
    assert_eq!((city.server.get(next, "money"), city.server.debounce_windows().count()), (Ok(None), 0));
}
