//! Capture files: the messages that one client received.

use std::io::{self, BufRead, ErrorKind, Write};

use anyhow::{Context, Result, ensure};

const MAGIC: &[u8; 7] = b"CITYRPC";
const VERSION: u8 = 1;

pub struct CaptureWriter<W>(W);

impl<W: Write> CaptureWriter<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        out.write_all(MAGIC)?;
        out.write_all(&[VERSION]).map(|()| Self(out))
    }

    pub fn write(&mut self, message: &[u8]) -> io::Result<()> {
        let length = u16::try_from(message.len()).map_err(io::Error::other)?;
        self.0.write_all(&length.to_le_bytes())?;
        self.0.write_all(message)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub struct CaptureReader<R> {
    input: R,
    message: Vec<u8>,
}

impl<R: BufRead> CaptureReader<R> {
    pub fn new(mut input: R) -> Result<Self> {
        let mut head = [0; 8];
        read_exact(&mut input, &mut head, "this is not a capture file: it is too short")?;
        let [magic @ .., version] = head;
        ensure!(magic == *MAGIC, "this is not a capture file");
        ensure!(version == VERSION, "the capture has version {version}, and this program reads version {VERSION}");
        Ok(Self { input, message: Vec::new() })
    }

    /// The next message, or `None` at the end.
    pub fn read(&mut self) -> Result<Option<&[u8]>> {
        const CUT: &str = "the capture ended early, in the middle of this message";
        if self.input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut length = [0; 2];
        read_exact(&mut self.input, &mut length, CUT)?;
        self.message.resize(u16::from_le_bytes(length).into(), 0);
        read_exact(&mut self.input, &mut self.message, CUT)?;
        Ok(Some(&self.message))
    }
}

fn read_exact(input: &mut impl BufRead, buffer: &mut [u8], if_short: &'static str) -> Result<()> {
    match input.read_exact(buffer) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => None.context(if_short),
        result => Ok(result?),
    }
}
