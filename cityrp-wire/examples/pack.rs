//! The derive as a plain bit-packing serializer, with no allocation.

use cityrp_wire::{Codec, from_slice, heapless, to_slice};

#[derive(Codec, Debug, PartialEq)]
enum Stance {
    Standing,
    Crouching,
    Prone,
}

#[derive(Codec, Debug, PartialEq)]
struct Input {
    stance: Stance,
    jump: bool,
    #[codec(quantized(min = 0.0, max = 360.0, bits = 10))]
    yaw: f32,
    #[codec(bits = 4)]
    weapon: Option<u8>,
    emote: heapless::String<8>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let input = Input { stance: Stance::Prone, jump: false, yaw: 120.0, weapon: Some(3), emote: "hi".try_into()? };
    let mut buffer = [0; Input::MAX_BYTES];
    let bytes = to_slice(&input, &mut buffer)?;
    println!("{}\n{} bytes, of at most {}", Input::DESCRIPTOR, bytes.len(), Input::MAX_BYTES);
    assert_eq!(from_slice::<Input>(bytes)?, input);
    Ok(())
}
