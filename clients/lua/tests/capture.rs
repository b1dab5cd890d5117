//! A real match.

use std::path::PathBuf;

use cityrp_cli::capture::CaptureReader;
use cityrp_cli::encode::record;
use cityrp_cli::input::{self, Lines};
use cityrp_net::Registry;

use crate::host::Host;
use crate::twins::Twins;

/// Comparing the whole state after every message would take minutes.
const MESSAGES_BETWEEN_COMPARISONS: usize = 100;

#[test]
#[ignore = "needs CITYRP_TRACES"]
fn both_clients_reach_the_same_state_on_hl2dm() {
    let folder = PathBuf::from(std::env::var_os("CITYRP_TRACES").expect("CITYRP_TRACES names the traces' folder"));
    let registry = Registry::load(folder.join("hl2dm.toml")).unwrap();
    let trace = Lines::new("hl2dm", input::open(&folder.join("hl2dm.jsonl.gz"), false).unwrap());
    let mut capture = Vec::new();
    record(registry, trace, None, &mut capture, |_| {}).unwrap();

    let host = Host::new();
    let (mut twins, mut count) = (Twins::new(&host, "hl2dm".into()), 0);
    let mut reader = CaptureReader::new(&capture[..]).unwrap();
    while let Some(message) = reader.read().unwrap() {
        assert_eq!(twins.receive(message), None);
        twins.compare_output();
        if count % MESSAGES_BETWEEN_COMPARISONS == 0 {
            twins.compare_state();
        }
        count += 1;
    }
    twins.compare_state();
    twins.compare_reads();
    assert!(twins.rust.is_bootstrapped() && twins.rust.entities().count() > 1 && count > 10_000, "{count} messages");
    println!("{count} messages");
}
