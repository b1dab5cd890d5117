//! Each request ends exactly once, whatever happens first.

use crate::city::*;

type Ending = (Call, Result<u32, CallError>);

/// Asks for a loan, and takes the request as far as the game.
fn borrow(game: &mut Game, player: Player, sum: u32) -> (Call, Notice) {
    let call = game[player].request(Me, Citizen::BORROW, sum).unwrap();
    game.tick();
    let request = game.only_call();
    assert_eq!((request.sender(), request.get(Citizen::BORROW)), (Some(player), Some(sum)));
    (call, request)
}

fn endings(game: &mut Game, player: Player) -> Vec<Ending> {
    game.answers(player).iter().map(|answer| (answer.call(), answer.get(Citizen::BORROW).unwrap())).collect()
}

/// Waits past every timeout, so that a second ending would show.
fn all_endings(game: &mut Game, player: Player) -> Vec<Ending> {
    game.run_for(11 * SECOND);
    endings(game, player)
}

fn reply(game: &mut Game, request: &Notice, sum: u32) -> Result<(), VarErrorKind> {
    game.server.reply(request, Citizen::BORROW, sum).map_err(|error| error.kind())
}

#[test]
fn a_door_is_bought_with_one_call_and_the_reply_follows_the_state() {
    let (mut game, [buyer, bystander]) = city();
    let door = game.add("door", None);
    let copy = game.copy(buyer, door);
    let call = game[buyer].request(copy, Door::BUY, 200).unwrap();
    game.run_for(SECOND);

    let request = game.only_call();
    assert_eq!((request.sender(), request.entity(), request.get(Door::BUY)), (Some(buyer), Some(door), Some(200)));
    let receipt = Receipt { change: 50, street: "Mill Lane".into() };
    game.server.set_backed_up(buyer, true).unwrap();
    Door::set_holder(&mut game.server, door, Some(buyer)).unwrap();
    game.server.reply(&request, Door::BUY, &receipt).unwrap();
    game.run_for(SECOND);
    assert!(game.answers(buyer).is_empty());

    game.server.set_backed_up(buyer, false).unwrap();
    game.flush_after(TICK);
    let mut answers = Vec::new();
    while let Some(message) = game.server.poll_message(buyer) {
        game[buyer].receive(&message).unwrap();
        for answer in game.answers(buyer) {
            assert_eq!(Door::get_holder(&game[buyer], copy), Ok(game[buyer].me()));
            answers.push((answer.call(), answer.entity(), answer.get(Door::BUY), answer.get(Citizen::BORROW)));
        }
    }
    assert_eq!(answers, [(call, Some(copy), Some(Ok(receipt)), None)]);
    assert!(game.answers(bystander).is_empty());
}

#[test]
fn answers_in_any_order_meet_their_own_requests_and_senders() {
    let (mut game, [ann, bob]) = city();
    let [first, second, bobs] = [(ann, 1), (ann, 2), (bob, 3)].map(|(player, sum)| borrow(&mut game, player, sum));
    reply(&mut game, &bobs.1, 30).unwrap();
    reply(&mut game, &second.1, 20).unwrap();
    game.server.refuse(&first.1, "no credit").unwrap();
    let refused = Err(CallError::Refused("no credit".into()));
    assert_eq!(all_endings(&mut game, ann), [(second.0, Ok(20)), (first.0, refused)]);
    assert_eq!(endings(&mut game, bob), [(bobs.0, Ok(30))]);
}

#[test]
fn a_second_answer_is_an_error_and_is_not_sent() {
    let (mut game, [player]) = city();
    let (call, request) = borrow(&mut game, player, 1);
    reply(&mut game, &request, 10).unwrap();
    for _ in 0..2 {
        assert_eq!(reply(&mut game, &request, 20), Err(VarErrorKind::Ended));
        assert_eq!(game.server.refuse(&request, "no").unwrap_err().kind(), VarErrorKind::Ended);
        game.tick();
    }
    assert_eq!(all_endings(&mut game, player), [(call, Ok(10))]);
}

#[test]
fn a_reply_that_is_not_taken_leaves_the_request_open() {
    let (mut game, [player]) = city();
    let door = game.add("door", None);
    let copy = game.copy(player, door);
    game[player].request(copy, Door::BUY, 1).unwrap();
    game.tick();
    let request = game.only_call();
    let receipt = |street: &str| Receipt { change: 0, street: street.into() };
    assert_eq!(reply(&mut game, &request, 1), Err(VarErrorKind::WrongRole));
    let too_long = game.server.reply(&request, Door::BUY, receipt(&"a".repeat(21))).unwrap_err();
    assert!(matches!(too_long.kind(), VarErrorKind::DoesNotFit(_)));
    game.server.reply(&request, Door::BUY, receipt("Quay")).unwrap();
    game.settle();
    assert!(game.answers(player).iter().map(|answer| answer.get(Door::BUY)).eq([Some(Ok(receipt("Quay")))]));
}

#[test]
fn an_unanswered_request_times_out_and_its_late_answer_meets_no_newer_one() {
    let (mut game, [player]) = city();
    let (old_call, old_request) = borrow(&mut game, player, 1);
    game.run_for(9 * SECOND);
    assert_eq!(endings(&mut game, player), []);
    game.run_for(2 * SECOND);
    assert_eq!(endings(&mut game, player), [(old_call, Err(CallError::TimedOut))]);

    let (call, request) = borrow(&mut game, player, 2);
    reply(&mut game, &old_request, 10).unwrap();
    game.settle();
    assert_eq!(endings(&mut game, player), []);
    reply(&mut game, &request, 20).unwrap();
    assert_eq!(all_endings(&mut game, player), [(call, Ok(20))]);
}

#[test]
fn more_unanswered_requests_than_sixteen_bits_can_count_each_end_once() {
    let (mut game, [player]) = city();
    let mut forgotten = Vec::new();
    for _ in 0..66 {
        let calls: Vec<Call> = (0..1000).map(|sum| game[player].request(Me, Citizen::BORROW, sum).unwrap()).collect();
        game.tick();
        let requests = game.calls();
        assert_eq!(requests.len(), 1000);
        forgotten.iter().for_each(|request| _ = reply(&mut game, request, 7));
        if forgotten.is_empty() {
            forgotten = requests;
        }
        game.tick();
        game.now += 11 * SECOND;
        game.tick();
        assert!(endings(&mut game, player).into_iter().eq(calls.iter().map(|&call| (call, Err(CallError::TimedOut)))));
    }
}

#[test]
fn a_client_with_too_many_open_requests_is_told_at_once() {
    let (mut game, [player]) = city();
    let calls: Vec<Call> = (0..2000).map_while(|sum| game[player].request(Me, Citizen::BORROW, sum).ok()).collect();
    assert_eq!(game[player].request(Me, Citizen::BORROW, 0).unwrap_err().kind(), VarErrorKind::TooManyHeld);
    game.tick();
    for request in game.calls() {
        reply(&mut game, &request, request.get(Citizen::BORROW).unwrap()).unwrap();
    }
    assert!(all_endings(&mut game, player).into_iter().eq(calls.into_iter().zip((0..).map(Ok))));
    borrow(&mut game, player, 1);
}

#[test]
fn a_reload_at_any_step_loses_neither_request_nor_reply() {
    for step in 0..5 {
        let (mut game, [player]) = city();
        let reload_at = |game: &mut Game, at| _ = (at == step).then(|| game.server.reload(extended()).unwrap());
        let call = game[player].request(Me, Citizen::BORROW, 5).unwrap();
        reload_at(&mut game, 0);
        game.flush_after(TICK);
        game.upload(player);
        reload_at(&mut game, 1);
        let request = game.only_call();
        assert_eq!(request.get(Citizen::BORROW), Some(5));
        reload_at(&mut game, 2);
        game.settle();
        reload_at(&mut game, 3);
        reply(&mut game, &request, 50).unwrap();
        reload_at(&mut game, 4);
        assert_eq!(all_endings(&mut game, player), [(call, Ok(50))], "step {step}");
        assert!(game[player].schema().var("a.plugin").is_some());
    }
}

#[test]
fn a_request_whose_var_a_reload_removes_is_refused_at_any_step() {
    for step in 0..3 {
        let (mut game, [player]) = city();
        let reload = |game: &mut Game| _ = game.server.reload(schema(Door::register)).unwrap();
        let call = game[player].request(Me, Citizen::BORROW, 5).unwrap();
        if step == 0 {
            reload(&mut game);
        } else {
            game.tick();
            let request = game.only_call();
            if step == 1 {
                reload(&mut game);
                assert_eq!(reply(&mut game, &request, 1), Err(VarErrorKind::UnknownVar));
                game.server.refuse(&request, "the bank has closed").unwrap();
            } else {
                reply(&mut game, &request, 1).unwrap();
                reload(&mut game);
            }
        }
        let endings = all_endings(&mut game, player);
        assert!(matches!(endings[..], [(ended, Err(CallError::Refused(_)))] if ended == call), "{step}: {endings:?}");
        assert!(game.calls().is_empty());
    }
}

#[test]
fn a_change_of_world_loses_requests_wherever_they_are() {
    let (mut game, [player]) = city();
    let (kept, kept_request) = borrow(&mut game, player, 1);
    let unpolled = game[player].request(Me, Citizen::BORROW, 2).unwrap();
    game.upload(player);
    let in_flight = game[player].request(Me, Citizen::BORROW, 3).unwrap();
    game.server.change_world(Session::new(1, 2)).unwrap();
    game.settle();
    assert!(game.calls().is_empty());
    assert_eq!(endings(&mut game, player), [kept, unpolled, in_flight].map(|call| (call, Err(CallError::Lost))));

    let (call, request) = borrow(&mut game, player, 4);
    assert_eq!(reply(&mut game, &kept_request, 10), Err(VarErrorKind::Ended));
    reply(&mut game, &request, 40).unwrap();
    assert_eq!(all_endings(&mut game, player), [(call, Ok(40))]);
}

#[test]
fn a_stall_delays_a_reply_and_a_long_one_times_it_out() {
    for (stall, ending) in [(5 * SECOND, Ok(10)), (12 * SECOND, Err(CallError::TimedOut))] {
        let (mut game, [player]) = city();
        let (call, request) = borrow(&mut game, player, 1);
        game.server.set_backed_up(player, true).unwrap();
        reply(&mut game, &request, 10).unwrap();
        game.run_for(stall);
        game.server.set_backed_up(player, false).unwrap();
        assert_eq!(all_endings(&mut game, player), [(call, ending)]);
    }
}

#[test]
fn a_close_from_either_side_loses_a_request_once() {
    let closes: [fn(&mut Game, Player); 2] =
        [|game, player| game.server.close(player, goodbye()).unwrap(), |game, player| game[player].close(goodbye())];
    for close in closes {
        let (mut game, [player]) = city();
        let (call, request) = borrow(&mut game, player, 1);
        close(&mut game, player);
        game.settle();
        assert_eq!(reply(&mut game, &request, 10), Err(VarErrorKind::Ended));
        assert_eq!(game[player].request(Me, Citizen::BORROW, 1).unwrap_err().kind(), VarErrorKind::NoCalls);
        game[player].reconnect();
        assert_eq!(all_endings(&mut game, player), [(call, Err(CallError::Lost))]);
    }
}

#[test]
fn an_answer_that_was_given_before_a_close_arrives() {
    let (mut game, [player]) = city();
    let (call, request) = borrow(&mut game, player, 1);
    game.server.refuse(&request, "fraud").unwrap();
    game.server.close(player, goodbye()).unwrap();
    assert_eq!(all_endings(&mut game, player), [(call, Err(CallError::Refused("fraud".into())))]);
}

#[test]
fn an_answer_for_a_player_who_left_does_not_reach_the_next_in_its_slot() {
    let (mut game, [leaver]) = city();
    let (_, old_request) = borrow(&mut game, leaver, 1);
    game.leave(leaver);
    let newcomer = game.join();
    assert_eq!(newcomer.index(), leaver.index());
    let (call, request) = borrow(&mut game, newcomer, 2);
    assert_eq!(reply(&mut game, &old_request, 10), Err(VarErrorKind::Ended));
    reply(&mut game, &request, 20).unwrap();
    assert_eq!(all_endings(&mut game, newcomer), [(call, Ok(20))]);
}

#[test]
fn a_request_that_cannot_reach_the_game_is_refused() {
    let (mut game, [player]) = city();
    let door = game.add("door", None);
    let copy = game.copy(player, door);
    let call = game[player].request(copy, Door::BUY, 1).unwrap();
    game.server.despawn(door).unwrap();
    game.flush_after(TICK);
    game.server.spawn_at(door.index(), Some("door")).unwrap();
    game.flush_after(TICK);
    game.run_for(11 * SECOND);
    assert!(game.calls().is_empty());
    let [answer] = game.answers(player).try_into().unwrap();
    assert_eq!(answer.call(), call);
    assert!(matches!(answer.get(Door::BUY), Some(Err(CallError::Refused(_)))));
    assert_eq!(game[player].request(Me, Citizen::BORROW, 1_000_000).unwrap_err().kind(), VarErrorKind::Invalid);
}

#[test]
fn requests_that_a_busy_game_never_polls_are_refused() {
    let mut game = Game::with_config(ServerConfig::default().event_queue_bytes(2048), declare);
    let player = game.join();
    let calls: Vec<Call> = (0..100).map(|sum| game[player].request(Me, Citizen::BORROW, sum).unwrap()).collect();
    game.tick();
    let polled = game.calls();
    assert!((1..100).contains(&polled.len()));
    polled.iter().for_each(|request| reply(&mut game, request, 1).unwrap());
    let endings = all_endings(&mut game, player);
    assert!(endings.iter().map(|(call, _)| call).eq(&calls));
    let (dropped, answered) = endings.split_at(100 - polled.len());
    assert!(dropped.iter().all(|(_, ending)| matches!(ending, Err(CallError::Refused(_)))));
    assert!(answered.iter().all(|(_, ending)| *ending == Ok(1)));
}

#[test]
fn a_reply_can_name_an_entity_that_was_shown_in_the_same_tick() {
    let (mut game, [player]) = city();
    game[player].request(Me, Citizen::LOCATE, ()).unwrap();
    game.tick();
    let (request, stash) = (game.only_call(), game.add_hidden("door"));
    game.server.set_shown(player, stash, true).unwrap();
    game.server.reply(&request, Citizen::LOCATE, stash).unwrap();
    game.settle();
    let [answer] = game.answers(player).try_into().unwrap();
    assert_eq!(answer.get(Citizen::LOCATE), Some(Ok(game.copy(player, stash))));
}
