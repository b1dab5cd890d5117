use cityrp_manifest::__private::Header;
use cityrp_manifest::{Registry, Schema};
use cityrp_wire::DecodeError;
use cityrp_wire::frame::Features;

/// What a client that has offered `offered` makes of a manifest with `in_use`.
pub fn received(schema: &Schema, in_use: Features, offered: Features) -> Result<Schema, DecodeError> {
    received_with(schema, &schema.manifest_extension(in_use), in_use, offered)
}

pub fn received_with(
    schema: &Schema,
    extension: &[u8],
    in_use: Features,
    offered: Features,
) -> Result<Schema, DecodeError> {
    let mut out = schema.manifest_header(Header { number: 1, own_index: 1, ..Header::default() }, in_use);
    out.blob(extension);
    out.bits(schema.manifest_body().as_bit_str());
    Schema::read_manifest_for(offered, &out.to_bytes(), None).map(|(_, schema)| schema)
}

pub fn assert_refused(registry: &Registry, var: &str, words: &str) {
    let error = registry.seal().unwrap_err();
    let [mistake] = error.mistakes() else { panic!("{error}") };
    assert!(mistake.var() == Some(var) && mistake.to_string().contains(words), "{error}");
}
