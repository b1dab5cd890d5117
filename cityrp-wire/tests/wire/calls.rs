//! Call, Answer and the removals of the feature `calls`, with and without a stamp.

use std::time::Duration;

use cityrp_wire::frame::*;
use cityrp_wire::{BitStr, Descriptor, Fault, Layout};
use proptest::prelude::*;

use super::seeded;

const COMMAND: u16 = 0;
const REPLY: u16 = 1;
const STATE: u16 = 2;

fn format(features: Features) -> Format {
    let var = |(no_sync, client_owned)| VarFormat {
        scope: Scope::Entity,
        codec: Descriptor::UInteger(11),
        plain_bits: Some(11),
        no_sync,
        client_owned,
        rides_datagrams: false,
        smooth: false,
    };
    let vars = [(true, true), (true, false), (false, false)].map(var).into();
    Format { layout: Layout::new(4, 8).unwrap(), features, id_bits: 2, vars, ..Format::default() }
}

/// Every width is as likely as any other.
fn number() -> impl Strategy<Value = u64> {
    (any::<u64>(), 0..=64u32).prop_map(|(bits, shift)| bits.checked_shr(shift).unwrap_or(0))
}

fn target() -> impl Strategy<Value = Option<Place>> {
    prop::option::of((0..256u32).prop_map(Place::entity))
}

fn encoded(value: Option<u32>) -> Option<Out> {
    value.map(|value| {
        let mut out = Out::default();
        out.uint(value, 11);
        out
    })
}

fn decoded(message: &[u8], span: Option<Span>) -> Option<u32> {
    span.map(|span| span.reader(message, Layout::DEFAULT).read_uint(11).unwrap() as u32)
}

fn fault_to_client(format: &Format, message: &[u8]) -> Option<Fault> {
    ToClient::read(format, message, &mut Vec::new(), None).err().map(|error| error.error.fault())
}

fn fault_to_server(format: &Format, message: &[u8]) -> Option<Fault> {
    ToServer::read(format, message, None).err().map(|error| error.error.fault())
}

fn assert_only_whole(message: &[u8], fault_of: impl Fn(&[u8]) -> Option<Fault>) {
    (0..message.len()).for_each(|len| assert_eq!(fault_of(&message[..len]), Some(Fault::EndedEarly), "{len} bytes"));
    assert_eq!(fault_of(&[message, &[0]].concat()), Some(Fault::TrailingData));
}

fn answers<V>(call: u64, reason: &str, value: Option<V>, target: Option<Place>, index: u32) -> [Answer<V>; 7] {
    [
        Answer::Handled { call },
        Answer::Accepted { call },
        Answer::Refused { call, reason: reason.into() },
        Answer::Replied { call, id: REPLY, value },
        Answer::Settled { target, id: STATE },
        Answer::Ownership { place: Place::entity(index), is_owned: target.is_some() },
        Answer::Dropped { events: call },
    ]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_call_reads_as_written_and_only_whole(
        number in number(), removals in number(), target in target(), value in prop::option::of(0..2048u32),
    ) {
        let (calls, bits) = (format(Features::CALLS), encoded(value));
        let message = Call { number, removals, target, id: COMMAND, value: bits.as_ref().map(Out::as_bit_str) }.write(&calls);
        let Ok(ToServer::Call(read)) = ToServer::read(&calls, &message, None) else { panic!("{message:?}") };
        prop_assert_eq!(read, Call { number, removals, target, id: COMMAND, value: read.value });
        prop_assert_eq!(decoded(&message, read.value), value);
        assert_only_whole(&message, |message| fault_to_server(&calls, message));
        prop_assert_eq!(fault_to_server(&format(Features::TICKS), &message), Some(Fault::UnknownKind));
    }

    #[test]
    fn an_answer_reads_as_written_and_only_whole(
        call in number(), reason in ".{0,8}", value in prop::option::of(0..2048u32), target in target(), index in 5..256u32,
    ) {
        let (calls, bits) = (format(Features::CALLS), encoded(value));
        for (at, answer) in answers(call, &reason, bits.as_ref().map(Out::as_bit_str), target, index).iter().enumerate() {
            let message = answer.write(&calls).into_bytes();
            let Ok(ToClient::Answer(read)) = ToClient::read(&calls, &message, &mut Vec::new(), None) else {
                panic!("{answer:?}")
            };
            let mut span = None;
            if let Answer::Replied { value: found, .. } = read {
                prop_assert_eq!(decoded(&message, found), value);
                span = found;
            }
            prop_assert_eq!(&read, &answers(call, &reason, span, target, index)[at]);
            assert_only_whole(&message, |message| fault_to_client(&calls, message));
            prop_assert_eq!(fault_to_client(&format(Features::TICKS), &message), Some(Fault::UnknownKind));
        }
    }

    #[test]
    fn an_answer_of_any_length_carries_a_stamp(call in number(), flush in number(), micros in number()) {
        let (all, tick) = (format(Features::ALL), Tick::new(flush, Duration::from_micros(micros)));
        let (mut clock, plain) = (StampClock::default(), Answer::<BitStr<'_>>::Handled { call }.write(&all));
        let (stamped, mut items) = (clock.stamp(tick).append_to(&plain, &mut Out::default()).into_bytes(), Vec::new());
        prop_assert_eq!(ToClient::read(&all, &stamped, &mut items, None), Ok(ToClient::Answer(Answer::Handled { call })));
        let [Item::Stamp(span)] = items[..] else { panic!("{items:?}") };
        prop_assert_eq!(clock.advance(Stamp::at(&stamped, span).unwrap()), tick);
        prop_assert!(stamped.len() <= plain.bytes().len() + MOST_STAMP_BYTES);
        prop_assert_eq!(fault_to_client(&format(Features::CALLS), &stamped), Some(Fault::TrailingData));
    }

    #[test]
    fn removals_say_whether_they_are_out_of_view_however_they_are_split(
        gone in prop::collection::btree_map(0..256u32, any::<bool>(), 1..100), split_bytes in 8..100usize,
    ) {
        let calls = format(Features::CALLS);
        let removal = |(&index, &flag)| Removal { place: Place::entity(index), is_out_of_view: Some(flag) };
        let (removals, mut read) = (gone.iter().map(removal).collect::<Vec<_>>(), Vec::new());
        let batch = Batch { removals: &removals, ..Batch::default() };
        batch.write(&calls, &Fragments::default(), split_bytes, &mut Out::default(), |message| {
            let mut items = Vec::new();
            ToClient::read(&calls, message.bytes(), &mut items, None).unwrap();
            read.extend(items);
            assert!(message.bytes().len() <= split_bytes);
            assert_only_whole(message.bytes(), |message| fault_to_client(&calls, message));
        });
        let item = |(&index, &flag)| if flag { Item::Hide(Place::entity(index)) } else { Item::Remove(Place::entity(index)) };
        prop_assert_eq!(read, gone.iter().map(item).collect::<Vec<_>>());
    }
}
