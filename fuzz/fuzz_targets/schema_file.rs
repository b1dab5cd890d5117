//! Schema files. One that seals must survive being written out and read again.
#![no_main]

use cityrp_net::{Registry, Var};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(registry) = Registry::from_toml(text) else { return };
    let Ok(schema) = registry.seal() else { return };
    let again = Registry::from_toml(&registry.to_toml()).unwrap().seal().unwrap();
    assert_eq!(again.manifest_body(), schema.manifest_body());
    // What no manifest's body carries.
    assert_eq!((again.layout(), again.lifecycle()), (schema.layout(), schema.lifecycle()));
    let rules = |var: &Var| (var.audience().clone(), var.is_persistent(), var.reports_changes(), var.debounce());
    let whole = |var: &Var| (var.name().to_owned(), var.codec().clone(), var.default(), rules(var));
    assert!(again.vars().iter().map(whole).eq(schema.vars().iter().map(whole)));
});
