//! Ops from a trace, from a capture and from standard input, each when its time has come.

use std::io::{self, BufRead};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use cityrp_net::harness::Op;
use cityrp_store::RecordId;

use super::replay::{Replay, Scene};
use crate::input::{self, Lines};
use crate::process::{self, log, log_error};
use crate::trace;

/// Few, since one line can be megabytes.
const MOST_QUEUED_OPS: usize = 32;
const FOREGROUND_CHECK: Duration = Duration::from_millis(200);

pub(super) enum Entry {
    /// An op, after its file and line, and the record that it names.
    Op(String, Op, Option<RecordId>),
    Scene(Box<Scene>),
}

pub(super) struct Feed {
    entries: Receiver<Entry>,
    /// It also keeps the channel open, so that waiting on it still takes time once the inputs have ended.
    sender: SyncSender<Entry>,
}

impl Feed {
    /// The times of ticks count from `started`.
    pub(super) fn start(trace: Option<&Path>, started: Instant) -> Result<Self> {
        let (sender, entries) = mpsc::sync_channel(MOST_QUEUED_OPS);
        if let Some(path) = trace.filter(|&path| path != Path::new("-")) {
            let (lines, sender) = (Lines::new(path.display().to_string(), input::open(path, false)?), sender.clone());
            thread::spawn(move || {
                play(lines, started, &sender);
                log("the trace has ended, and the server keeps serving");
            });
        }
        let stdin_sender = sender.clone();
        thread::spawn(move || {
            while process::is_in_background() {
                thread::sleep(FOREGROUND_CHECK);
            }
            play(Lines::new("stdin", io::stdin().lock()), started, &stdin_sender);
        });
        Ok(Self { entries, sender })
    }

    /// Plays the rest of a capture, from now on.
    pub(super) fn play_capture(&self, mut replay: Replay) {
        let (sender, started) = (self.sender.clone(), Instant::now());
        thread::spawn(move || {
            while let Some(scene) = replay.next_scene().inspect_err(log_error).ok().flatten() {
                thread::sleep(scene.time.saturating_sub(started.elapsed()));
                if sender.send(Entry::Scene(scene.into())).is_err() {
                    return;
                }
            }
            log("the capture has ended, and the server keeps serving");
        });
    }

    /// Waits for the next op, and gives none from the deadline on.
    pub(super) fn next_before(&self, deadline: Instant) -> Option<Entry> {
        self.entries.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok()
    }
}

fn play(mut lines: Lines<impl BufRead>, started: Instant, sender: &SyncSender<Entry>) {
    while !lines.is_broken() {
        match trace::read_op_and_record(&mut lines) {
            Ok(Some((Op::Tick { time }, _))) => thread::sleep(time.saturating_sub(started.elapsed())),
            Ok(Some((op, record))) => {
                if sender.send(Entry::Op(lines.position(), op, record)).is_err() {
                    return;
                }
            }
            Ok(None) => return,
            Err(error) => log_error(&error),
        }
    }
}
