//! Trace files. One that encodes must decode.
#![no_main]

use cityrp_cli::decode::{Report, write_report};
use cityrp_cli::input::Lines;

libfuzzer_sys::fuzz_target!(|trace: &[u8]| {
    let mut capture = Vec::new();
    if cityrp_cli::encode::record(cityrp_fuzz::registry(), Lines::new("trace", trace), None, &mut capture, |_| {})
        .is_ok()
    {
        write_report(&capture[..], Report::State, true, &mut Vec::new()).unwrap();
    }
});
