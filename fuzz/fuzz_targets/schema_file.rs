//! Schema files. One that seals must survive being written out and read again.
#![no_main]

use cityrp_net::Registry;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(registry) = Registry::from_toml(text) else { return };
    let Ok(schema) = registry.seal() else { return };
    let again = Registry::from_toml(&registry.to_toml()).unwrap().seal().unwrap();
    assert_eq!(again.manifest_body(), schema.manifest_body());
});
