//! What the fuzz targets share.

use cityrp_net::Registry;

pub fn registry() -> Registry {
    thread_local!(static REGISTRY: Registry = Registry::from_toml(include_str!("schema.toml")).unwrap());
    REGISTRY.with(Registry::clone)
}

/// Splits input into steps: a byte that picks a call, a byte of length, and the payload.
pub fn steps(mut input: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let [call, length, rest @ ..] = input else { return None };
        let payload;
        (payload, input) = rest.split_at(rest.len().min(usize::from(*length)));
        Some((*call, payload))
    })
}
