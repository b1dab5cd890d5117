//! An edit in place and the flush that sends its patch, in a list of 200 and in one of 2,000.

use std::time::Duration;

use cityrp_benches::clock::{median, timed};
use cityrp_net::*;

const ROUNDS: usize = 21;
/// Reading the clock costs about as much as an edit, so many are timed at once.
const EDITS: usize = 1000;

/// It takes 27 bits, so all that follows an insertion or a removal moves by part of a byte.
#[derive(Codec, Clone, PartialEq, Debug)]
struct Stack {
    #[codec(bits = 17)]
    item: u32,
    #[codec(bits = 10)]
    count: u32,
}

#[derive(NetVars)]
#[netvars(scope = player)]
struct Lists {
    #[netvar(max_len = 2001, send = owner)]
    stacks: Vec<Stack>,
    #[netvar(max_len = 2001, send = owner, on_change, persist)]
    saved: Vec<Stack>,
    #[netvar(max_len = 2001, each(max_len = 100))]
    lines: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
enum Edit {
    Put,
    InsertOrRemove,
    PushAndDropOldest,
    /// For comparison: one item changes in the game's own list, and it sets all of that.
    SetWhole,
}

/// The time for one edit with its flush, at positions all over the list.
fn time<T: Clone + PartialEq + std::fmt::Debug>(
    key: impl VarKey<Value = Vec<T>, On = marker::OnPlayer, Role: marker::IsStored>,
    item: fn(usize) -> T,
    edit: Edit,
    len: usize,
) -> f64 {
    let mut server = Server::new(Lists::schema().unwrap());
    let mut client = Client::with_config(Lists::schema().unwrap(), ClientConfig::default().features(Features::PATCHES));
    let (player, mut list) = (server.join().unwrap(), (0..len).map(item).collect::<Vec<_>>());
    server.saving().attach(1);
    server.saving().bind(Some(player.entity()), Some(1));
    server.saving().finish_load(Some(player.entity()), true, |_| None);
    server.set(player, key, &list).unwrap();
    server.receive(player, &client.poll_message().unwrap()).unwrap();
    server.flush(Duration::ZERO, &mut ());

    let mut sent: Vec<_> = server.drain_messages().collect();
    let round = |round: usize| {
        let time = timed(|| {
            for number in (round + 2) * EDITS..(round + 3) * EDITS {
                let (at, new) = (number * 7919 % len, item(number));
                match edit {
                    Edit::Put => server.edit(player, key).unwrap().put(at, new),
                    Edit::InsertOrRemove if number % 2 == 0 => server.edit(player, key).unwrap().insert(at, new),
                    Edit::InsertOrRemove => server.edit(player, key).unwrap().remove(at),
                    Edit::PushAndDropOldest => {
                        server.edit(player, key).and_then(|mut it| it.push(new).and(it.remove(0)))
                    }
                    Edit::SetWhole => {
                        list[at] = new;
                        server.set(player, key, &list)
                    }
                }
                .unwrap();
                server.flush(Duration::ZERO, &mut ());
                sent.extend(server.drain_messages());
                while server.poll_event().is_some() {}
                server.saving().take_sets().for_each(drop);
            }
        });
        assert!(sent.len() >= EDITS && sent.iter().rev().take(EDITS).all(|(_, message)| message.len() < 50));
        sent.drain(..).for_each(|(_, message)| client.receive(&message).unwrap());
        while client.poll_event().is_some() {}
        assert_eq!(client.get(client.me().unwrap(), key), server.get(player, key));
        time / EDITS as f64
    };
    median((0..ROUNDS).map(round).collect())
}

pub fn run() {
    let stack = |number: usize| Stack { item: number as u32, count: number as u32 % 1000 };
    let line = |number: usize| format!("{number:x>0$}", 12 + number % 17);
    let print = |list: &str, time: &dyn Fn(Edit, usize) -> f64| {
        for edit in [Edit::Put, Edit::InsertOrRemove, Edit::PushAndDropOldest, Edit::SetWhole] {
            let (short, long) = (time(edit, 200), time(edit, 2000));
            println!("| {list} | {edit:?} | {short:.0} ns | {long:.0} ns | {:.2} |", long / short);
        }
    };
    println!("| list | edit and flush | 200 items | 2,000 items | ratio |\n|---|---|--:|--:|--:|");
    print("stacks of 27 bits", &|edit, len| time(Lists::STACKS, stack, edit, len));
    print("the same, saved and `on_change`", &|edit, len| time(Lists::SAVED, stack, edit, len));
    print("lines of 12 to 28 bytes", &|edit, len| time(Lists::LINES, line, edit, len));
}
