//! What a client keeps to read differences by is bounded, and counts as its state.

use std::time::Duration;

use cityrp_net::harness::Harness;
use cityrp_net::wire::frame::datagram::{Entries, Header, Motion, State};
use cityrp_net::wire::frame::{Creation, Live, Out, Place, StampClock};
use cityrp_net::wire::{BitWriter, Fault};
use cityrp_net::*;

type Writer = BitWriter<Vec<u8>>;

/// The sites of one var of 16 scalars.
const SITES_PER_VAR: u64 = 160;

fn golomb(number: u64, order: u32, out: &mut Writer) {
    let (shifted, low_bits) = (number + (1 << order), (number + (1 << order)).ilog2());
    (order..low_bits).for_each(|_| out.write_bool(false).unwrap());
    out.write_bool(true).unwrap();
    (0..low_bits).for_each(|bit| out.write_bool(shifted >> bit & 1 == 1).unwrap());
}

/// Codes for the first sites of steps, each with the longest words, whose tables are the largest.
fn codebook(codes: u64) -> Vec<u8> {
    let mut out = Writer::growing();
    out.write_uint(0x7e, 7).unwrap();
    for site in 0..codes {
        golomb(if site == 0 { SITES_PER_VAR + 1 } else { 1 }, 2, &mut out);
        out.write_uint(0, 2).unwrap();
        golomb(10, 0, &mut out);
        for length in (1..=10).chain([10]) {
            golomb(0, 0, &mut out);
            out.write_uint(length, 4).unwrap();
        }
    }
    golomb(0, 2, &mut out);
    out.as_bytes().to_vec()
}

fn take_codebook(codes: u64, config: ClientConfig) -> Result<(), PeerError> {
    let mut registry = Registry::new();
    (0..26).for_each(|id| _ = registry.var(&format!("{id:02}")).codec(Descriptor::array(Descriptor::Bool, 16)));
    let mut harness = Harness::new(registry).unwrap();
    harness.set_client_config(config.features(Features::COMPACT));
    let player = harness.join().unwrap();
    harness.settle().unwrap();
    harness.client_mut(player).receive(&codebook(codes))
}

#[test]
fn a_codebook_has_a_bounded_number_of_codes_which_count_as_state() {
    let limited = |bytes| ClientConfig::default().state_bytes(bytes);
    take_codebook(4096, limited(10 << 20)).unwrap();
    let too_many = take_codebook(4097, limited(10 << 20));
    assert!(matches!(too_many, Err(PeerError::Malformed { error, .. }) if error.fault() == Fault::TooLong));
    assert!(matches!(take_codebook(4096, limited(1 << 20)), Err(PeerError::StateTooLarge)));
}

/// Whether a client with this limit outlasts 1,000 plain datagrams about 10 entities. Those tell it of no basis.
fn outlasts(state_bytes: usize) -> bool {
    let mut registry = Registry::new();
    registry.var("x").bool().unreliable();
    let mut harness = Harness::new(registry).unwrap();
    harness.set_client_config(ClientConfig::default().features(Features::ALL).state_bytes(state_bytes));
    let player = harness.join().unwrap();
    harness.settle().unwrap();
    let (client, mut source, mut out) = (harness.client_mut(player), Entries::default(), Out::default());
    let schema = client.schema().clone();
    client.receive(Live::Lane { tag: 1, datagram_bytes: 1200 }.write(schema.format()).bytes()).unwrap();
    let subject = |index| (Creation { place: Place::entity(index), user_id: 0, class: 0 }, Motion::default());
    let entries = &Vec::from_iter((200..210).map(|index| source.encode(schema.format(), subject(index), &[(0, None)])));
    (0..1000).all(|sequence| {
        let stamp = StampClock::default().stamp(Tick::new(sequence + 1, Duration::ZERO));
        let header = Header { tag: 1, sequence, anchor: 0, stamp, messages: 0, round_trip_millis: None };
        State { header, applied: None, entries }.write(schema.format(), &source, &mut out);
        client.receive_datagram(&out.to_bytes(), Duration::ZERO).unwrap();
        !client.is_closed()
    })
}

/// All 10,000 would take 320,000 bytes.
#[test]
fn old_points_are_dropped_and_the_rest_count_as_state() {
    assert!(outlasts(150_000));
    assert!(!outlasts(40_000));
}
