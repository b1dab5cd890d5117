//! The negotiation of features, `ticks`, hosts behind `dyn`, and the simulated network.

use std::time::Duration;

use cityrp_net::harness::{Harness, Link, Path};
use cityrp_net::wire::limits::MESSAGE_BYTES;
use cityrp_net::*;

const TICK: Duration = Duration::from_millis(15);
const PACKETS: u32 = 4000;

fn millis(millis: u32) -> Duration {
    Duration::from_millis(millis.into())
}

fn registry() -> Registry {
    let mut vars = Registry::new();
    vars.var("hour").global().uint();
    vars.var("pin").local_player().uint();
    vars.var("secret").global().uint().filter();
    vars.var("rumour").global().uint().omit();
    vars.var("bell").global().ubyte().no_sync();
    vars.var("mood").player().ubyte().client_owned().debounce(0.01);
    vars.var("book").global().bounded_string(64_990);
    vars.var("page").global().bounded_string(64_990);
    vars
}

fn city(config: ServerConfig, offered: Features) -> (Harness, Player) {
    let mut city = Harness::with_config(registry(), config).unwrap();
    city.set_client_config(ClientConfig::default().features(offered).report_all_changes(true));
    city.record(true);
    let player = city.join().unwrap();
    city.settle().unwrap();
    events(&mut city, player);
    city.take_received(player);
    (city, player)
}

fn events(city: &mut Harness, player: Player) -> Vec<ClientEvent> {
    std::iter::from_fn(|| city.client_mut(player).poll_event()).collect()
}

fn set(city: &mut Harness, target: impl Target<marker::Unchecked>, name: &str, value: impl Into<Value>) {
    city.server.set(target, name, value.into()).unwrap();
}

/// Runs a flush that sends something, and checks that the client hears of its end once, and last.
#[track_caller]
fn assert_stamped(city: &mut Harness, player: Player, elapsed: Duration) {
    city.tick(elapsed).unwrap();
    let (events, tick) = (events(city, player), city.server.tick());
    assert_eq!(events.iter().filter(|event| matches!(event, ClientEvent::Tick(_))).count(), 1);
    assert!(matches!(events.last(), Some(ClientEvent::Tick(last)) if *last == tick), "{:?}", events.last());
    assert_eq!((city.client(player).tick(), tick.time()), (Some(tick), city.now()));
}

#[test]
fn a_feature_is_used_only_if_both_ends_want_it() {
    let choices = [Features::NONE, Features::TICKS];
    for (allowed, offered) in choices.into_iter().flat_map(|allowed| choices.map(|offered| (allowed, offered))) {
        let (city, player) = city(ServerConfig::default().features(allowed), offered);
        let (client, is_used) = (city.client(player), allowed == Features::TICKS && offered == Features::TICKS);
        let expected = if is_used { Features::TICKS } else { Features::NONE };
        assert_eq!([client.features(), city.server.connection(player).unwrap().features], [expected; 2]);
        assert!(client.tick().is_some() == is_used && city.is_mirror(player));
    }
}

#[test]
fn by_default_a_server_allows_all_and_a_client_offers_none() {
    let (mut city, modern) = city(ServerConfig::default(), Features::ALL);
    let plain = city.join_with(Client::new(Schema::default())).unwrap();
    set(&mut city, Globals, "hour", 1);
    city.settle().unwrap();
    assert_eq!([modern, plain].map(|player| city.client(player).features()), [Features::ALL, Features::NONE]);
    assert!(city.is_mirror(modern) && city.is_mirror(plain));
    assert!(!events(&mut city, plain).iter().any(|event| matches!(event, ClientEvent::Tick(_))));
}

#[test]
fn features_have_a_text_form() {
    assert_eq!([Features::NONE, Features::TICKS].map(|features| features.to_string()), ["none", "ticks"]);
    assert_eq!(Features::ALL.to_string().parse(), Ok(Features::ALL));
    for (text, features) in [("none", Features::NONE), ("all", Features::ALL), (" none , ticks", Features::TICKS)] {
        assert_eq!(text.parse(), Ok(features));
    }
    let error = "ticks,tocks".parse::<Features>().unwrap_err().to_string();
    assert!(error.starts_with("\"tocks\" is not a feature") && error.contains("ticks"), "{error}");
    assert!("".parse::<Features>().is_err());
}

#[test]
fn every_kind_of_flush_ends_in_one_tick() {
    let (mut city, player) = city(ServerConfig::default().split_bytes(64), Features::TICKS);
    let deeds: [fn(&mut Harness, Player); 8] = [
        |city, _| set(city, Globals, "hour", 1),
        |city, player| set(city, player, "pin", 1),
        |city, _| _ = city.server.emit(Globals, "bell", Value::from(1)).unwrap(),
        |city, player| _ = city.client_mut(player).set("mood", Value::from(1)).unwrap(),
        |city, _| (200..400).for_each(|index| _ = city.server.spawn_at(index, None).unwrap()),
        |city, _| city.server.despawn(city.server.entity(200).unwrap()).unwrap(),
        |city, _| city.server.invalidate(None, None, "hour").unwrap(),
        |city, _| city.server.change_world(Session::new(1, 2)).unwrap(),
    ];
    for (number, deed) in deeds.into_iter().enumerate() {
        println!("deed {number}");
        deed(&mut city, player);
        assert_stamped(&mut city, player, TICK);
    }
}

fn reload_with(city: &mut Harness, name: &str) {
    let mut wider = registry();
    wider.var(name).bool();
    city.reload(wider).unwrap();
}

#[test]
fn ticks_go_on_through_reloads() {
    let (mut city, player) = city(ServerConfig::default(), Features::TICKS);
    for hour in 0..6 {
        if hour % 2 == 0 {
            reload_with(&mut city, &format!("added{hour}"));
        }
        set(&mut city, Globals, "hour", hour);
        assert_stamped(&mut city, player, TICK);
    }
}

#[test]
fn ticks_are_exact_across_any_gap() {
    let (mut city, player) = city(ServerConfig::default(), Features::TICKS);
    let gaps = [0, 1, 15_000, 1 << 32, 0, 1 << 62, 1, 999].map(Duration::from_micros);
    for (hour, gap) in (0..).zip(gaps) {
        (0..hour * 100).for_each(|_| city.tick(Duration::ZERO).unwrap());
        set(&mut city, Globals, "hour", hour);
        assert_stamped(&mut city, player, gap);
    }
}

#[test]
fn a_tick_fits_beside_messages_of_the_greatest_size() {
    let (mut city, player) = city(ServerConfig::default().split_bytes(usize::MAX), Features::TICKS);
    let mut largest = 0;
    for length in 500..560 {
        set(&mut city, Globals, "book", Value::String(vec![length as u8; 64_990]));
        set(&mut city, Globals, "page", Value::String(vec![b'p'; length]));
        assert_stamped(&mut city, player, Duration::from_micros(1 << (length % 2 * 50)));
        largest = city.take_received(player).iter().map(|message| message.len()).fold(largest, usize::max);
        assert!(city.is_mirror(player));
    }
    assert!((MESSAGE_BYTES - 32..=MESSAGE_BYTES).contains(&largest), "{largest} bytes");
}

#[test]
fn a_flush_with_nothing_for_a_client_sends_it_nothing() {
    let (mut city, player) = city(ServerConfig::default(), Features::TICKS);
    let last = city.client(player).tick();
    for secret in 0..20 {
        city.tick(TICK).unwrap();
        set(&mut city, Globals, "secret", secret);
        city.tick(TICK).unwrap();
    }
    assert!(city.take_received(player).is_empty() && city.next_wakeup().is_none());
    assert_eq!(city.client(player).tick(), last);
}

struct Contrarian;

impl Host for Contrarian {
    fn may_see(&mut self, _: &Query<'_>) -> bool {
        true
    }

    fn omits(&mut self, _: &Query<'_>) -> bool {
        true
    }

    fn judge(&mut self, _: &Query<'_>) -> Verdict {
        Verdict::Rewrite(9.into())
    }
}

#[test]
fn a_host_behind_dyn_is_asked_every_kind_of_question() {
    let (mut city, player) = city(ServerConfig::default(), Features::NONE);
    set(&mut city, Globals, "secret", 1);
    set(&mut city, Globals, "rumour", 1);
    city.client_mut(player).set("mood", Value::from(1)).unwrap();
    let host: &mut dyn Host = &mut Contrarian;
    city.server.flush(city.now(), host);
    city.tick_with(TICK, host).unwrap();
    let client = city.client(player);
    let seen = [client.get(Globals, "secret"), client.get(Globals, "rumour"), client.get(Me, "mood")];
    assert_eq!(seen.map(Result::unwrap), [Some(1.into()), None, Some(9.into())]);
}

/// Sends a numbered packet every 10 ms. Gives each arrival's number, and how long it took.
fn cross(link: Link, stream: u64, is_reliable: bool) -> Vec<(u32, Duration)> {
    let (mut path, mut arrivals, mut now) = (Path::new(link, stream), Vec::new(), Duration::ZERO);
    let send = if is_reliable { Path::send_reliable } else { Path::send_datagram };
    (0..PACKETS).for_each(|number| send(&mut path, millis(10 * number), number));
    while let Some(due) = path.next_arrival() {
        now = now.max(due);
        let number = path.take_reliable(now).or_else(|| path.take_datagram(now)).unwrap();
        arrivals.push((number, now - millis(10 * number)));
    }
    arrivals
}

#[track_caller]
fn assert_share(count: usize, expected: f64) {
    let share = count as f64 / f64::from(PACKETS);
    assert!((share - expected).abs() < 0.025, "{share} is far from {expected}");
}

#[test]
fn latency_delays_both_lanes_exactly() {
    let link = Link::default().latency(millis(40));
    for is_reliable in [false, true] {
        assert!(cross(link, 0, is_reliable).into_iter().eq((0..PACKETS).map(|number| (number, millis(40)))));
    }
    let mut path = Path::new(link, 0);
    path.send_reliable(millis(0), 1);
    path.send_datagram(millis(0), 2);
    assert_eq!((path.take_reliable(millis(39)), path.take_datagram(millis(39))), (None, None));
}

#[test]
fn jitter_spreads_evenly_over_its_range() {
    for is_reliable in [false, true] {
        let arrivals = cross(Link::default().latency(millis(40)).jitter(millis(8)), 0, is_reliable);
        assert!(arrivals.iter().all(|(_, delay)| (millis(40)..=millis(48)).contains(delay)));
        for (bound, share) in [(42, 0.25), (44, 0.5), (46, 0.75)] {
            assert_share(arrivals.iter().filter(|(_, delay)| *delay < millis(bound)).count(), share);
        }
    }
}

#[test]
fn loss_drops_datagrams_and_delays_reliable_messages() {
    let link = Link::default().loss(0.2).resend_time(millis(1));
    assert_share(cross(link, 0, false).len(), 0.8);
    assert_share(cross(link, 0, true).iter().filter(|(_, delay)| *delay >= millis(1)).count(), 0.2);
    assert!(cross(link.loss(1.0), 0, false).is_empty());
}

#[test]
fn duplication_repeats_datagrams() {
    assert_share(cross(Link::default().duplication(0.3), 0, false).len(), 1.3);
}

#[test]
fn reordering_lets_later_datagrams_overtake() {
    let arrivals = cross(Link::default().latency(millis(500)).reordering(0.2), 0, false);
    let mut newest = 0;
    let overtaken = arrivals.iter().filter(|&&(number, _)| {
        newest = newest.max(number);
        number < newest
    });
    assert_share(overtaken.count(), 0.2);
    assert!(arrivals.len() == PACKETS as usize && arrivals.iter().all(|(_, delay)| *delay <= millis(1500)));
}

fn bad_link() -> Link {
    Link::default().latency(millis(30)).jitter(millis(20)).loss(0.1).duplication(0.1).reordering(0.1)
}

#[test]
fn the_reliable_lane_hides_all_but_the_delay() {
    assert!(cross(bad_link(), 0, true).into_iter().map(|(number, _)| number).eq(0..PACKETS));
}

#[test]
fn luck_follows_from_the_seed_and_the_stream() {
    for is_reliable in [false, true] {
        let luck = |seed, stream| cross(bad_link().seed(seed), stream, is_reliable);
        assert!(luck(1, 0) == luck(1, 0) && luck(1, 0) != luck(2, 0) && luck(1, 0) != luck(1, 1));
    }
}

#[test]
fn a_harness_plays_over_its_link() {
    let history = |seed| {
        let (mut city, player) = city(ServerConfig::default(), Features::TICKS);
        city.set_link(Some(player), bad_link().seed(seed));
        let lag = |hour| {
            set(&mut city, Globals, "hour", hour);
            city.tick(TICK).unwrap();
            city.server.tick().number() - city.client(player).tick().unwrap().number()
        };
        let lags: Vec<u64> = (0..200).map(lag).collect();
        city.settle().unwrap();
        assert!(city.is_mirror(player));
        lags
    };
    assert!(history(1) == history(1) && history(1) != history(2));
    assert!(history(1).into_iter().max() >= Some(20), "no message was resent");
}
