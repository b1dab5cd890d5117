//! Bare fields and derived structs.

use std::hint::black_box;

use cityrp_benches::fields::{self, FIELDS};
use cityrp_benches::players::{Player, Roster, players};
use cityrp_net::wire::{from_slice, to_bytes, to_slice};
use criterion::{Criterion, Throughput};

fn bare_fields(criterion: &mut Criterion) {
    let ((widths, mut values), mut records) = (fields::widths_and_values(), fields::records());
    let (mut group, mut buffer) = (criterion.benchmark_group("fields"), vec![0; 4 * FIELDS]);
    group.throughput(Throughput::Elements(FIELDS as u64));
    let (mut field_bytes, mut record_bytes) = (buffer.clone(), buffer.clone());
    fields::write_fields(&widths, &values, &mut field_bytes).unwrap();
    fields::write_records(&records, &mut record_bytes).unwrap();
    group.bench_function("write, run-time widths", |bencher| {
        bencher.iter(|| fields::write_fields(&widths, &values, black_box(&mut buffer)).unwrap());
    });
    group.bench_function("read, run-time widths", |bencher| {
        bencher.iter(|| fields::read_fields(&widths, &field_bytes, black_box(&mut values)).unwrap());
    });
    group.bench_function("write, constant widths", |bencher| {
        bencher.iter(|| fields::write_records(&records, black_box(&mut buffer)).unwrap());
    });
    group.bench_function("read, constant widths", |bencher| {
        bencher.iter(|| fields::read_records(&record_bytes, black_box(&mut records)).unwrap());
    });
}

fn structs(criterion: &mut Criterion) {
    let (roster, mut buffer) = (Roster(players()), vec![0; 1 << 16]);
    let (together, apart) = (to_bytes(&roster).unwrap(), roster.0.iter().map(|player| to_bytes(player).unwrap()));
    let (mut group, apart) = (criterion.benchmark_group("structs"), apart.collect::<Vec<_>>());
    group.throughput(Throughput::Elements(apart.len() as u64));
    group.bench_function("encode, one a message", |bencher| {
        bencher.iter(|| roster.0.iter().for_each(|player| _ = black_box(to_slice(player, &mut buffer).unwrap())));
    });
    group.bench_function("decode, one a message", |bencher| {
        bencher.iter(|| apart.iter().for_each(|message| _ = black_box(from_slice::<Player>(message).unwrap())));
    });
    group.bench_function("encode, 1,000 a message", |bencher| {
        bencher.iter(|| black_box(to_slice(&roster, &mut buffer).unwrap()).len());
    });
    group.bench_function("decode, 1,000 a message", |bencher| {
        bencher.iter(|| from_slice::<Roster>(black_box(&together)).unwrap());
    });
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    bare_fields(&mut criterion);
    structs(&mut criterion);
    criterion.final_summary();
}
