//! The state on a terminal, drawn again as it changes.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use cityrp_net::{Client, ClientEvent};
use console::Term;

use crate::decode;
use crate::json::{self, Shown};

const REDRAW_EVERY: Duration = Duration::from_millis(50);
const MOST_NOTES: usize = 3;
/// More than a row of any terminal shows.
const MOST_LINE_BYTES: usize = 4096;
const HOME: &str = "\x1b[H";
const CLEAR_REST_OF_LINE: &str = "\x1b[K";
const CLEAR_BELOW: &str = "\x1b[J";

pub(super) struct Screen {
    address: String,
    /// The latest things that happened and left no state.
    notes: VecDeque<String>,
    shown: Vec<String>,
    drawn_at: Option<Instant>,
}

impl Screen {
    pub(super) fn new(address: &str) -> Self {
        Self { address: address.into(), notes: VecDeque::new(), shown: Vec::new(), drawn_at: None }
    }

    pub(super) fn note(&mut self, event: &ClientEvent) {
        self.notes.push_back(match event {
            ClientEvent::Event(notice) => {
                let mut value = FirstLines::new(1);
                json::write(&mut value, &Shown::decoded(&notice.value(), notice.var().codec())).ok();
                format!("{}: {}", notice.var().name(), String::from_utf8_lossy(&value.text))
            }
            ClientEvent::SchemaChanged => "the schema was reloaded".into(),
            ClientEvent::Closed(goodbye) => format!("the connection has ended: {goodbye}"),
            _ => return,
        });
        if self.notes.len() > MOST_NOTES {
            self.notes.pop_front();
        }
    }

    pub(super) fn draw(&mut self, client: &Client, out: &mut dyn Write) -> io::Result<()> {
        if self.drawn_at.is_some_and(|at| at.elapsed() < REDRAW_EVERY) && !client.is_closed() {
            return Ok(());
        }
        self.drawn_at = Some(Instant::now());
        let (rows, columns) = Term::stdout().size();
        // Writing in the last row or column would scroll or wrap.
        let lines = self.compose(client, usize::from(rows).saturating_sub(1), usize::from(columns).saturating_sub(1));
        if lines != self.shown {
            write!(out, "{HOME}")?;
            lines.iter().try_for_each(|line| writeln!(out, "{line}{CLEAR_REST_OF_LINE}"))?;
            write!(out, "{CLEAR_BELOW}")?;
            self.shown = lines;
        }
        out.flush()
    }

    fn compose(&self, client: &Client, rows: usize, columns: usize) -> Vec<String> {
        let status = client.me().map_or("waiting for the manifest".into(), |me| {
            format!("slot {}, {} entities", me.index(), client.entities().count())
        });
        let mut state = FirstLines::new(rows.saturating_sub(self.notes.len() + 2));
        let cut = decode::write_state(client, &mut state).err().map(|_| "... (pipe the output to get all of it)");
        let (title, state) = (format!("{}: {status}", self.address), String::from_utf8_lossy(&state.text));
        let lines = [title.as_str()].into_iter().chain(state.lines()).chain(cut);
        let lines = lines.chain(self.notes.iter().map(String::as_str)).take(rows);
        lines.map(|line| console::truncate_str(&json::escape_controls(line), columns, "…").into_owned()).collect()
    }
}

/// Keeps the start of each line, and refuses whatever follows the last, so that a large world is not formatted whole.
struct FirstLines {
    text: Vec<u8>,
    line_start: usize,
    room: usize,
}

impl FirstLines {
    fn new(room: usize) -> Self {
        Self { text: Vec::new(), line_start: 0, room }
    }
}

impl Write for FirstLines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = bytes.split_inclusive(|&byte| byte == b'\n').next().filter(|_| self.room > 0).unwrap_or_default();
        let ends = line.ends_with(b"\n");
        let kept = (line.len() - usize::from(ends)).min(self.line_start + MOST_LINE_BYTES - self.text.len());
        self.text.extend_from_slice(&line[..kept]);
        if ends {
            self.text.push(b'\n');
            (self.line_start, self.room) = (self.text.len(), self.room - 1);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use cityrp_net::harness::Harness;
    use cityrp_net::{Globals, Registry, Value};

    use super::*;

    #[test]
    fn a_frame_fits_the_terminal_and_cannot_drive_it() {
        let mut registry = Registry::new();
        registry.var("motd").global().string();
        registry.var("chat").global().string().no_sync();
        let mut city = Harness::new(registry).unwrap();
        let player = city.join().unwrap();
        (0..50).for_each(|_| _ = city.server.spawn().unwrap());
        let hostile = Value::from(format!("\x1b[2J\u{9b}\u{202e}{}", "x".repeat(2 * MOST_LINE_BYTES)).as_str());
        city.server.set(Globals, "motd", &hostile).unwrap();
        city.server.emit(Globals, "chat", &hostile).unwrap();
        city.settle().unwrap();

        let (mut screen, client) = (Screen::new("here"), city.client_mut(player));
        std::iter::from_fn(|| client.poll_event()).for_each(|event| screen.note(&event));
        let lines = screen.compose(client, 10, 60);

        assert_eq!(lines.len(), 10);
        assert_eq!(lines[0], "here: slot 1, 51 entities");
        assert!(lines[2].starts_with(r#"  motd = "\u001b[2J\u009b\u202ex"#), "{lines:?}");
        assert!(lines[8].starts_with("..."), "{lines:?}");
        assert!(lines[9].starts_with(r#"chat: "\u001b[2J\u009b\u202ex"#), "{lines:?}");
        assert!(lines.iter().all(|line| line.chars().count() <= 60 && !line.contains(char::is_control)));
    }
}
