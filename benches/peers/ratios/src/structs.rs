//! A player struct, alone and by the thousand. Each library encodes into a reused buffer and decodes to owned values,
//! both new ones and over one that exists.

use std::hint::black_box;

use bincode::config::{Config, legacy, standard};
use cityrp_benches::players::{Player, Roster, players};
use cityrp_net::wire::{from_slice, from_slice_into, to_slice};
use naia_serde::{BitReader, BitWriter, Serde, SerdeErr, SerdeInternal, UnsignedInteger};
use serialize::{ReadStream, Stream, WriteStream};

use crate::race::{Contender, race};
use crate::report::Figure;

/// serialize-official asks for this much room after a message that it reads.
pub const SLACK_BYTES: usize = 8;

#[derive(
    Clone,
    Default,
    PartialEq,
    bincode::Decode,
    bincode::Encode,
    bitcode::Decode,
    bitcode::Encode,
    serde::Deserialize,
    serde::Serialize,
)]
struct PeerPlayer {
    id: u16,
    name: String,
    position: [f32; 3],
    yaw: f32,
    health: u8,
    armor: u8,
    money: u32,
    job: u8,
    alive: bool,
    wanted: bool,
}

impl PeerPlayer {
    fn new(Player { id, name, position, yaw, health, armor, money, job, alive, wanted }: Player) -> Self {
        Self { id, name, position, yaw, health, armor, money, job, alive, wanted }
    }

    #[inline]
    fn stream<S: Stream>(&mut self, stream: &mut S) -> Result<(), S::Error> {
        macro_rules! narrow {
            ($field:ident, $bits:literal) => {
                let mut wide = self.$field.into();
                stream.serialize_bits(&mut wide, $bits)?;
                self.$field = wide as _;
            };
        }
        narrow!(id, 13);
        stream.serialize_string(&mut self.name, 32)?;
        for coordinate in &mut self.position {
            stream.serialize_f32(coordinate)?;
        }
        stream.serialize_f32(&mut self.yaw)?;
        narrow!(health, 7);
        narrow!(armor, 7);
        stream.serialize_bits(&mut self.money, 24)?;
        narrow!(job, 4);
        stream.serialize_bool(&mut self.alive)?;
        stream.serialize_bool(&mut self.wanted)
    }
}

#[derive(Clone, PartialEq, SerdeInternal)]
struct NaiaPlayer {
    id: UnsignedInteger<13>,
    name: String,
    position: [f32; 3],
    yaw: f32,
    health: UnsignedInteger<7>,
    armor: UnsignedInteger<7>,
    money: UnsignedInteger<24>,
    job: UnsignedInteger<4>,
    alive: bool,
    wanted: bool,
}

impl NaiaPlayer {
    fn new(Player { id, name, position, yaw, health, armor, money, job, alive, wanted }: Player) -> Self {
        let (id, money, job) = (UnsignedInteger::new(id), UnsignedInteger::new(money), UnsignedInteger::new(job));
        let (health, armor) = (UnsignedInteger::new(health), UnsignedInteger::new(armor));
        Self { id, name, position, yaw, health, armor, money, job, alive, wanted }
    }
}

/// One library's way with a `T`.
trait Format<T> {
    /// Lends the message to `take`. One peer needs the value to be mutable.
    fn encode(&mut self, value: &mut T, take: impl FnOnce(&[u8]));

    /// The message is the first `len` bytes.
    fn decode(&mut self, padded: &[u8], len: usize) -> T;

    /// For those that have a way to keep a value's memory.
    fn decode_into(&mut self, padded: &[u8], len: usize, value: &mut T) {
        *value = self.decode(padded, len);
    }
}

struct Cityrp(Vec<u8>);

impl<T: cityrp_net::Codec> Format<T> for Cityrp {
    fn encode(&mut self, value: &mut T, take: impl FnOnce(&[u8])) {
        take(to_slice(value, &mut self.0).unwrap());
    }

    fn decode(&mut self, padded: &[u8], len: usize) -> T {
        from_slice(&padded[..len]).unwrap()
    }

    fn decode_into(&mut self, padded: &[u8], len: usize, value: &mut T) {
        from_slice_into(&padded[..len], value).unwrap();
    }
}

impl<T: bitcode::Encode + bitcode::DecodeOwned> Format<T> for bitcode::Buffer {
    fn encode(&mut self, value: &mut T, take: impl FnOnce(&[u8])) {
        take(Self::encode(self, value));
    }

    fn decode(&mut self, padded: &[u8], len: usize) -> T {
        Self::decode(self, &padded[..len]).unwrap()
    }
}

struct Postcard(Vec<u8>);

impl<T: serde::Serialize + serde::de::DeserializeOwned> Format<T> for Postcard {
    fn encode(&mut self, value: &mut T, take: impl FnOnce(&[u8])) {
        take(postcard::to_slice(value, &mut self.0).unwrap());
    }

    fn decode(&mut self, padded: &[u8], len: usize) -> T {
        postcard::from_bytes(&padded[..len]).unwrap()
    }

    fn decode_into(&mut self, padded: &[u8], len: usize, value: &mut T) {
        T::deserialize_in_place(&mut postcard::Deserializer::from_bytes(&padded[..len]), value).unwrap();
    }
}

struct Bincode<C>(Vec<u8>, C);

impl<C: Config> Format<PeerPlayer> for Bincode<C> {
    fn encode(&mut self, value: &mut PeerPlayer, take: impl FnOnce(&[u8])) {
        let len = bincode::encode_into_slice(&*value, &mut self.0, self.1).unwrap();
        take(&self.0[..len]);
    }

    fn decode(&mut self, padded: &[u8], len: usize) -> PeerPlayer {
        bincode::decode_from_slice(&padded[..len], self.1).unwrap().0
    }
}

struct Naia;

impl Format<NaiaPlayer> for Naia {
    fn encode(&mut self, value: &mut NaiaPlayer, take: impl FnOnce(&[u8])) {
        let mut writer = BitWriter::new();
        value.ser(&mut writer);
        take(writer.to_packet().slice());
    }

    fn decode(&mut self, padded: &[u8], len: usize) -> NaiaPlayer {
        NaiaPlayer::de(&mut BitReader::new(&padded[..len])).unwrap_or_else(|SerdeErr| panic!("naia-serde failed"))
    }
}

struct SerializeOfficial(Vec<u8>);

impl Format<PeerPlayer> for SerializeOfficial {
    fn encode(&mut self, value: &mut PeerPlayer, take: impl FnOnce(&[u8])) {
        let mut stream = WriteStream::new(&mut self.0);
        let Ok(()) = value.stream(&mut stream);
        stream.flush();
        take(stream.data());
    }

    fn decode(&mut self, padded: &[u8], len: usize) -> PeerPlayer {
        let mut value = PeerPlayer::default();
        self.decode_into(padded, len, &mut value);
        value
    }

    fn decode_into(&mut self, padded: &[u8], len: usize, value: &mut PeerPlayer) {
        value.stream(&mut ReadStream::new(padded, len)).unwrap();
    }
}

/// The contenders for some work, and the bytes of all their messages.
#[derive(Default)]
struct Field {
    encoders: Vec<Contender<'static>>,
    decoders: Vec<Contender<'static>>,
    overwriters: Vec<Contender<'static>>,
    sizes: Vec<(&'static str, usize)>,
}

impl Field {
    /// Checks that every value comes back as it was.
    fn enter<T: Clone + PartialEq + 'static, F: Format<T> + 'static>(
        &mut self,
        name: &'static str,
        new_format: impl Fn() -> F,
        mut values: Vec<T>,
    ) {
        let (mut encoder, mut decoder, mut messages) = (new_format(), new_format(), Vec::new());
        let (mut overwriter, mut kept) = (new_format(), values[0].clone());
        for value in &mut values {
            encoder.encode(value, |bytes| messages.push(([bytes, &[0; SLACK_BYTES]].concat(), bytes.len())));
            let (padded, len) = messages.last().unwrap();
            overwriter.decode_into(padded, *len, &mut kept);
            assert!(decoder.decode(padded, *len) == *value && kept == *value, "{name} gave back another value");
        }
        self.sizes.push((name, messages.iter().map(|(_, len)| len).sum()));
        let encode_all = move || {
            for value in &mut values {
                encoder.encode(black_box(value), |bytes| _ = black_box(bytes));
            }
        };
        let copies = messages.clone();
        let overwrite_all = move || {
            for (padded, len) in &copies {
                overwriter.decode_into(black_box(padded), *len, black_box(&mut kept));
            }
        };
        let decode_all = move || {
            for (padded, len) in &messages {
                black_box(&decoder.decode(black_box(padded), *len));
            }
        };
        self.encoders.push((name, Box::new(encode_all)));
        self.decoders.push((name, Box::new(decode_all)));
        self.overwriters.push((name, Box::new(overwrite_all)));
    }

    /// Sets cityrp's bytes for one of `count` structs against those of the smallest peer.
    fn size(&self, work: &str, count: usize) -> Figure {
        let &(peer, theirs) = self.sizes[1..].iter().min_by_key(|(_, bytes)| bytes).unwrap();
        let [ours, theirs] = [self.sizes[0].1, theirs].map(|bytes| bytes as f64 / count as f64);
        Figure { work: work.into(), peer, ours, theirs, unit: "B", target: 1.0 }
    }
}

pub fn figures() -> Vec<Figure> {
    let (ours, buffer) = (players(), || vec![0; 1 << 16]);
    let (count, theirs) = (ours.len(), || players().into_iter().map(PeerPlayer::new).collect::<Vec<_>>());

    let mut one = Field::default();
    one.enter("cityrp", || Cityrp(buffer()), players());
    one.enter("postcard", || Postcard(buffer()), theirs());
    one.enter("bitcode", bitcode::Buffer::new, theirs());
    one.enter("bincode, fixed ints", || Bincode(buffer(), legacy()), theirs());
    one.enter("bincode, varints", || Bincode(buffer(), standard()), theirs());
    one.enter("naia-serde", || Naia, players().into_iter().map(NaiaPlayer::new).collect());
    one.enter("serialize-official", || SerializeOfficial(buffer()), theirs());

    let mut many = Field::default();
    many.enter("cityrp", || Cityrp(buffer()), vec![Roster(ours)]);
    many.enter("bitcode", bitcode::Buffer::new, vec![theirs()]);
    many.enter("postcard", || Postcard(buffer()), vec![theirs()]);

    eprintln!("bytes of {count} structs, one a message: {:?}; all in one: {:?}", one.sizes, many.sizes);
    let (one_size, many_size) =
        (one.size("one struct a message, bytes", count), many.size("1,000 structs a message, bytes", count));
    vec![
        race("one struct a message, encode", 1.5, count, one.encoders),
        race("one struct a message, decode", 1.3, count, one.decoders),
        race("one struct a message, decode into a value", 1.3, count, one.overwriters),
        one_size,
        race("1,000 structs a message, encode", 1.0, count, many.encoders),
        race("1,000 structs a message, decode", 1.0, count, many.decoders),
        race("1,000 structs a message, decode into a value", 1.0, count, many.overwriters),
        many_size,
    ]
}
