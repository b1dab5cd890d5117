//! Messages on a stream of bytes, each after its length.

use cityrp_net::wire::limits::MESSAGE_BYTES;
use cityrp_net::{Bytes, Goodbye};
use tokio_util::codec::{Decoder, Encoder, LengthDelimitedCodec};

use super::Connection;
use super::buffered::{Buffered, Duct};
use crate::seat::{Pipe, lost};

#[derive(Debug)]
pub(crate) struct Framed<D> {
    bytes: Buffered<D>,
    codec: LengthDelimitedCodec,
}

impl<D: Duct> Framed<D> {
    pub(crate) fn new(duct: D, most_outgoing: usize) -> Self {
        let codec = LengthDelimitedCodec::builder()
            .length_field_type::<u16>()
            .little_endian()
            .max_frame_length(MESSAGE_BYTES)
            .new_codec();
        Self { bytes: Buffered::new(duct, most_outgoing), codec }
    }
}

impl<D: Duct> Connection for Framed<D> {
    fn read(&mut self, most_bytes: usize) {
        self.bytes.read(most_bytes);
    }

    fn write(&mut self) {
        self.bytes.write();
    }

    fn finish(&mut self) -> bool {
        self.bytes.finish()
    }
}

impl<D: Duct> Pipe for Framed<D> {
    fn take(&mut self) -> Result<Option<Bytes>, Goodbye> {
        match self.codec.decode(self.bytes.incoming()) {
            Ok(Some(frame)) if frame.is_empty() => Err(self.bytes.misframed("a frame is empty")),
            Ok(Some(frame)) => Ok(Some(frame.freeze())),
            Ok(None) => self.bytes.starved(),
            Err(_) => Err(self.bytes.misframed(format!("a frame is longer than {MESSAGE_BYTES} bytes"))),
        }
    }

    fn has_room(&self) -> bool {
        self.bytes.has_room()
    }

    fn put(&mut self, message: Bytes) -> Result<(), Goodbye> {
        self.codec.encode(message, self.bytes.outgoing()).map_err(lost)?;
        self.bytes.write_if_full();
        Ok(())
    }

    fn datagram_bytes(&self) -> Option<usize> {
        self.bytes.duct().datagram_bytes()
    }

    fn take_datagram(&mut self) -> Option<Bytes> {
        self.bytes.duct_mut().take_datagram()
    }

    fn put_datagram(&mut self, datagram: Bytes) {
        self.bytes.duct_mut().put_datagram(datagram);
    }
}
