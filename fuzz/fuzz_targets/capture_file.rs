//! Capture files, into every report. None may print a control character but the end of a line.
#![no_main]

use cityrp_cli::decode::{Report, write_report};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, capture @ ..] = input else { return };
    let report = [Report::List, Report::State, Report::Stats { bars: true }, Report::Explain][usize::from(choice % 4)];
    let mut out = Vec::new();
    write_report(capture, report, choice & 4 != 0, &mut out).ok();
    assert!(!String::from_utf8(out).unwrap().contains(|c: char| c.is_control() && c != '\n'));
});
