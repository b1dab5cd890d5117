//! A descriptor on its own, for keeping beside a saved value.

use alloc::vec::Vec;
use core::cell::Cell;

use crate::frame::{Fields, Out, read_descriptor, write_descriptor};
use crate::{DecodeError, Descriptor, DescriptorError, Layout, limits};

impl Descriptor {
    /// The codec as a manifest carries it, padded to whole bytes. Every later release reads these.
    pub fn to_bytes(&self) -> Result<Vec<u8>, DescriptorError> {
        self.check()?;
        let mut out = Out::default();
        write_descriptor(self, &mut out);
        Ok(out.as_bit_str().as_bytes().into())
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote. The codec that it gives has passed [`check`](Self::check).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let mut fields = Fields::new(bytes, Layout::DEFAULT, None);
        let codec = read_descriptor(&mut fields, &Cell::new(limits::MANIFEST_CODECS))?;
        fields.finish().map(|()| codec)
    }
}

#[cfg(test)]
mod tests {
    use crate::Descriptor;

    #[test]
    fn only_a_whole_and_sound_codec_passes() {
        let codec = Descriptor::UInteger(24);
        assert_eq!(codec.to_bytes().unwrap(), [0x03, 0x06]);
        assert_eq!(Descriptor::from_bytes(&[0x03, 0x06]), Ok(codec));
        for bad in [&[0x03][..], &[0x03, 0x06, 0], &[0x03, 0]] {
            assert!(Descriptor::from_bytes(bad).is_err(), "{bad:?}");
        }
        assert!(Descriptor::UInteger(99).to_bytes().is_err());
    }
}
