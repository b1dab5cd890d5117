//! Making a `String` of bytes that start at any bit.

use alloc::string::String;
use alloc::vec::Vec;

use crate::width::{load, peek_wide};

/// Text of up to this many bytes is copied with no branch on its length. It is the smallest block of
/// the GNU allocator, and no more than the `String` itself takes.
const SHORT: usize = 24;
/// The standard library checks ASCII in blocks of this size, and what is left over a byte at a time.
const BLOCK: usize = 16;

/// The `len` bytes from the bit `position`, which `input` must have, if they are UTF-8.
#[inline(always)]
pub(crate) fn read(input: &[u8], position: usize, len: usize) -> Option<String> {
    if !(1..=SHORT).contains(&len) {
        return read_long(input, position, len);
    }
    let bytes: [u8; SHORT] = padded(input, position, len);
    // Not by the crate `ascii`, which is quicker: its `PartialEq` for `u8` breaks type inference in users' programs.
    let mut text = String::from_utf8(bytes.to_vec()).ok()?;
    text.truncate(len);
    Some(text)
}

/// As [`read`], into the memory of `text`.
#[inline(always)]
pub(crate) fn read_over(text: &mut String, input: &[u8], position: usize, len: usize) -> Option<()> {
    if len > SHORT {
        return read_long(input, position, len).map(|long| *text = long);
    }
    let mut blocks = Blocks([0; 2 * BLOCK]);
    blocks.0[..SHORT].copy_from_slice(&padded::<SHORT>(input, position, len));
    let short = str::from_utf8(&blocks.0).ok()?.get(..SHORT)?;
    text.clear();
    text.push_str(short);
    text.truncate(len);
    Some(())
}

/// Aligned, so that no byte is left over.
#[repr(align(8))]
struct Blocks([u8; 2 * BLOCK]);

#[inline(never)]
fn read_long(input: &[u8], position: usize, len: usize) -> Option<String> {
    let block = |done: usize| padded(input, position + 8 * done, len - done);
    let blocks: Vec<[u8; BLOCK]> = (0..len).step_by(BLOCK).map(block).collect();
    let mut text = String::from_utf8(blocks.into_flattened()).ok()?;
    text.truncate(len);
    Some(text)
}

/// Whole words from the bit `position`, with NULs after the first `len` bytes.
#[inline(always)]
fn padded<const BYTES: usize>(input: &[u8], position: usize, len: usize) -> [u8; BYTES] {
    const KEPT: &[u8] = [[u8::MAX; SHORT], [0; SHORT]].as_flattened();
    let (kept, shift) = (&KEPT[SHORT.saturating_sub(len)..][..BYTES], position % 8);
    let mut bytes = [0; BYTES];
    let (words, near) = (bytes.as_chunks_mut().0, input.get(position / 8..position / 8 + BYTES + 1));
    for (number, word) in words.iter_mut().enumerate() {
        let at = 8 * number;
        let bits = match near {
            Some(near) => load(near, at) >> shift | load(near, at + 1) << (8 - shift),
            None => peek_wide(input, position + 8 * at),
        };
        *word = (bits & load(kept, at)).to_le_bytes();
    }
    bytes
}
