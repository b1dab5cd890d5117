//! What a client presents to be admitted. It travels as one record in the extension of the opening Sync.

use alloc::vec::Vec;
use core::fmt;

use bytes::Bytes;

use super::{Fields, Kind, Out, Sync};
use crate::{DecodeError, Layout};

const TAG: u8 = 1;
/// The kind, the version, the features and the manifest number.
const BITS_BEFORE_EXTENSION: usize = Kind::BITS as usize + 8 + 16 + 16;

/// Bytes that `Debug` does not show. Empty ones are the same as none.
#[derive(Clone, Default)]
pub struct Credentials(Vec<u8>);

/// Credentials of this many bytes cannot be presented.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the credentials have {0} bytes, and the most is {most}", most = Credentials::MOST_BYTES)]
pub struct CredentialsTooLong(usize);

impl Credentials {
    /// The longest that a client presents, and that a server takes.
    pub const MOST_BYTES: usize = 4096;

    /// A copy of `bytes`. Their length is checked when they are presented.
    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }

    /// The secret itself.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Those in a Sync that has been read without a fault.
    pub fn of_sync(message: &[u8]) -> Result<Self, CredentialsTooLong> {
        let extension = extension(message).unwrap_or_default();
        let bytes = first_record(&extension, TAG).unwrap_or_default();
        check_length(bytes).map(|_| Self::new(bytes))
    }

    /// The message of `sync`, with these in it unless it confirms a manifest.
    pub fn present(&self, sync: Sync) -> Result<Bytes, CredentialsTooLong> {
        if self.0.is_empty() || sync.manifest != 0 {
            return Ok(sync.write());
        }
        let [low, high] = check_length(&self.0)?.to_le_bytes();
        let mut out = Out::message(Kind::Sync);
        out.uint(sync.version.into(), 8);
        out.uint(sync.features.into(), 16);
        out.uint(sync.manifest.into(), 16);
        out.blob(&[&[TAG, low, high], self.as_bytes()].concat());
        Ok(out.to_bytes())
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_empty() { "<none>" } else { "<hidden>" })
    }
}

fn check_length(bytes: &[u8]) -> Result<u16, CredentialsTooLong> {
    if bytes.len() > Credentials::MOST_BYTES { Err(CredentialsTooLong(bytes.len())) } else { Ok(bytes.len() as u16) }
}

fn extension(message: &[u8]) -> Result<Vec<u8>, DecodeError> {
    let mut fields = Fields::new(message, Layout::default(), None);
    fields.reader.skip(BITS_BEFORE_EXTENSION)?;
    let length = fields.uint("length", 16)?;
    fields.reader.read_vec(length as usize)
}

/// An extension that is not a list of whole records has none, since a client may put anything there.
fn first_record(mut records: &[u8], wanted: u8) -> Option<&[u8]> {
    let mut found = None;
    while !records.is_empty() {
        let (&[tag, low, high], rest) = records.split_first_chunk()?;
        let (bytes, rest) = rest.split_at_checked(u16::from_le_bytes([low, high]).into())?;
        found = found.or((tag == wanted).then_some(bytes));
        records = rest;
    }
    found
}
