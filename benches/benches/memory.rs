//! The heap that a large world, and a reload, take on the server.

use cityrp_benches::city::City;
use cityrp_benches::clock::is_benchmarking;
use cityrp_benches::reload::Reload;
use cityrp_benches::script::{Script, Shape};

fn main() {
    if !is_benchmarking() {
        return;
    }
    for (view, quartered) in [("all", false), ("a quarter", true)] {
        let shape = Shape { entities: 8000, vars: 20, clients: 128, quartered };
        let (mut script, mut kept) = (Script::new(shape), None);
        let heap = allocation_counter::measure(|| {
            let city = kept.insert(City::new(shape, &script));
            city.fill(0);
            for _ in 0..10 {
                city.tick(&script.next_sets(shape.entities * shape.vars / 10));
                city.sent.clear();
            }
        });
        let (now, peak) = (heap.bytes_current as f64 / 1e6, heap.bytes_max as f64 / 1e6);
        println!("8,000 entities × 20 vars, 128 clients, {view} in view: {now:.1} MB, and {peak:.1} MB at the peak");
    }
    for clients in [100, 1000] {
        let mut reload = Reload::new(clients, 4000);
        let peak = allocation_counter::measure(|| reload.run()).bytes_max as f64 / 1e6;
        reload.check();
        println!("a reload of 4,000 vars, {clients} clients: {peak:.1} MB more at the peak");
    }
}
