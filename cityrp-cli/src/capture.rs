//! Capture files: what one client received.

use std::fmt;
use std::io::{self, BufRead, ErrorKind, Write};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cityrp_net::harness::Delivery;
use cityrp_net::{Client, ClientConfig, Features, PeerError, Schema};
use serde::Serialize;

const MAGIC: &[u8; 7] = b"CITYRPC";
/// The versions of the file.
const UNTIMED: u8 = 1;
const TIMED: u8 = 2;
/// By their numbers in the file.
const DELIVERIES: [Delivery; 3] = [Delivery::Reliable, Delivery::Datagram, Delivery::Lost];

/// One message or datagram of a capture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record<'a> {
    pub delivery: Delivery,
    /// `None` in a capture that holds no times.
    pub time: Option<Duration>,
    pub bytes: &'a [u8],
}

impl Record<'_> {
    /// Hands it to a client, if it arrived. To drop a datagram is no fault.
    pub fn deliver(self, client: &mut Client) -> Result<(), PeerError> {
        match self.delivery {
            Delivery::Reliable => client.receive(self.bytes)?,
            Delivery::Datagram => drop(client.receive_datagram(self.bytes, self.time.unwrap_or_default())),
            Delivery::Lost => {}
        }
        Ok(())
    }
}

/// A client that can take any capture.
pub fn client(config: ClientConfig) -> Client {
    let mut client = Client::with_config(Schema::default(), config.without_engine(true).features(Features::ALL));
    client.set_has_datagrams(true);
    client
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Amount {
    pub count: u64,
    pub bytes: u64,
}

/// What a server sent to one client, by what became of it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    pub messages: Amount,
    /// Those that arrived.
    pub datagrams: Amount,
    pub lost: Amount,
}

impl Traffic {
    pub fn add(&mut self, delivery: Delivery, bytes: &[u8]) {
        let amount = match delivery {
            Delivery::Reliable => &mut self.messages,
            Delivery::Datagram => &mut self.datagrams,
            Delivery::Lost => &mut self.lost,
        };
        *amount = Amount { count: amount.count + 1, bytes: amount.bytes + bytes.len() as u64 };
    }

    pub fn sent_bytes(&self) -> u64 {
        self.messages.bytes + self.datagrams.bytes + self.lost.bytes
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { messages, datagrams, lost } = self;
        write!(f, "the server sent {} bytes: {} in {} messages", self.sent_bytes(), messages.bytes, messages.count)?;
        if datagrams.count + lost.count == 0 {
            return write!(f, ", and no datagram");
        }
        write!(f, ", {} in {} datagrams that arrived, ", datagrams.bytes, datagrams.count)?;
        write!(f, "and {} in {} that were lost", lost.bytes, lost.count)
    }
}

pub struct CaptureWriter<W> {
    out: W,
    is_timed: bool,
}

impl<W: Write> CaptureWriter<W> {
    /// A capture of reliable messages alone, with no times.
    pub fn new(out: W) -> io::Result<Self> {
        Self::offering(Features::NONE, out)
    }

    /// A capture of a client that offers `features`. It holds times if there are any.
    pub fn offering(features: Features, mut out: W) -> io::Result<Self> {
        let is_timed = features != Features::NONE;
        out.write_all(MAGIC)?;
        out.write_all(&[if is_timed { TIMED } else { UNTIMED }]).map(|()| Self { out, is_timed })
    }

    /// Writes a reliable message, to a capture with no times.
    pub fn write(&mut self, message: &[u8]) -> io::Result<()> {
        self.write_record(Delivery::Reliable, Duration::ZERO, message)
    }

    /// Times must not go back, and a capture with none takes only reliable messages.
    pub fn write_record(&mut self, delivery: Delivery, time: Duration, bytes: &[u8]) -> io::Result<()> {
        let length = u16::try_from(bytes.len()).map_err(io::Error::other)?;
        if self.is_timed {
            let micros = u64::try_from(time.as_micros()).map_err(|_| io::Error::other("the time is out of range"))?;
            self.out.write_all(&[DELIVERIES.iter().take_while(|&&other| other != delivery).count() as u8])?;
            self.out.write_all(&micros.to_le_bytes())?;
        }
        self.out.write_all(&length.to_le_bytes())?;
        self.out.write_all(bytes)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

pub struct CaptureReader<R> {
    input: R,
    /// That of the last record, if the capture holds times.
    time: Option<Duration>,
    bytes: Vec<u8>,
}

impl<R: BufRead> CaptureReader<R> {
    pub fn new(mut input: R) -> Result<Self> {
        let mut head = [0; 8];
        read_exact(&mut input, &mut head, "this is not a capture file: it is too short")?;
        let [magic @ .., version] = head;
        ensure!(magic == *MAGIC, "this is not a capture file");
        ensure!(
            [UNTIMED, TIMED].contains(&version),
            "the capture has version {version}, and this program reads versions {UNTIMED} and {TIMED}"
        );
        Ok(Self { input, time: (version == TIMED).then_some(Duration::ZERO), bytes: Vec::new() })
    }

    pub fn is_timed(&self) -> bool {
        self.time.is_some()
    }

    /// The next reliable message, or `None` at the end.
    pub fn read(&mut self) -> Result<Option<&[u8]>> {
        while let Some(record) = self.read_record()? {
            if record.delivery == Delivery::Reliable {
                return Ok(Some(&self.bytes));
            }
        }
        Ok(None)
    }

    /// The next record, or `None` at the end.
    pub fn read_record(&mut self) -> Result<Option<Record<'_>>> {
        const CUT: &str = "the capture ended early, in the middle of this message";
        if self.input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut delivery = Delivery::Reliable;
        if let Some(last) = &mut self.time {
            let mut head = [0; 9];
            read_exact(&mut self.input, &mut head, CUT)?;
            let [lane, micros @ ..] = head;
            delivery = *DELIVERIES.get(usize::from(lane)).with_context(|| format!("its lane, {lane}, is unknown"))?;
            let time = Duration::from_micros(u64::from_le_bytes(micros));
            ensure!(*last <= time, "its time goes back from {last:?} to {time:?}");
            *last = time;
        }
        let mut length = [0; 2];
        read_exact(&mut self.input, &mut length, CUT)?;
        self.bytes.resize(u16::from_le_bytes(length).into(), 0);
        read_exact(&mut self.input, &mut self.bytes, CUT)?;
        Ok(Some(Record { delivery, time: self.time, bytes: &self.bytes }))
    }
}

fn read_exact(input: &mut impl BufRead, buffer: &mut [u8], if_short: &'static str) -> Result<()> {
    match input.read_exact(buffer) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => None.context(if_short),
        result => Ok(result?),
    }
}
