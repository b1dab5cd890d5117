//! Saved structs that gain or lose a field.

use cityrp_net::{Descriptor, Registry, Table, Value};

use crate::game::{account, saved};
use crate::place::Backend;
use crate::schemas::{load, only, save, set_aside};

fn item(fields: &[&'static str]) -> Descriptor {
    let codec = |name| match name {
        "count" | "wear" => Descriptor::UInteger(8),
        "heat" => Descriptor::Quantized { min: 1.0, max: 4.0, bits: 2 },
        "blob" => Descriptor::Custom(8),
        _ => Descriptor::string(8),
    };
    Descriptor::structure(fields.iter().map(|&name| (name, codec(name))))
}

fn table<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Table::from_iter(fields).into()
}

fn cakes() -> Value {
    table([("name", "cake".into()), ("count", 5.into())])
}

fn a_struct_loads_with_its_new_fields_at_any_depth(backend: Backend) {
    type Nesting = (fn(Descriptor) -> Descriptor, fn(Value) -> Value);
    let nestings: [Nesting; 6] = [
        (|it| it, |it| it),
        (|it| Descriptor::list(Descriptor::optional(it), 4), |it| vec![it, Value::Nil].into()),
        (|it| Descriptor::array(it, 1), |it| vec![it].into()),
        (|it| Descriptor::map(Descriptor::string(8), it, 4), |it| table([("belt", it)])),
        (|it| Descriptor::variant([("none", Descriptor::Nil), ("one", it)]), |it| table([("one", it)])),
        (|it| Descriptor::structure([("hand", it)]), |it| table([("hand", it)])),
    ];
    let changes = [
        (item(&["wear", "name", "count"]), table([("name", "cake".into()), ("count", 5.into()), ("wear", 0.into())])),
        (item(&["name"]), table([("name", "cake".into())])),
        (item(&["count", "heat"]), table([("count", 5.into()), ("heat", 1.0.into())])),
    ];
    for (codec_around, value_around) in nestings {
        let (path, old) = (backend.create(), only("it", codec_around(item(&["name", "count"]))));
        save(&path, &old, "7", "it", value_around(cakes()));
        for (new, expected) in changes.clone() {
            assert_eq!(load(&path, &only("it", codec_around(new)), "it"), (value_around(expected), vec![]));
        }
        assert_eq!(load(&path, &old, "it"), (value_around(cakes()), vec![]));
    }
}

fn a_new_field_takes_the_var_s_default_and_the_old_value_is_kept(backend: Backend) {
    let path = backend.create();
    save(&path, &only("it", item(&["name", "count"])), "7", "it", cakes());
    let worn = |name: &str, wear: u8| table([("name", name.into()), ("wear", wear.into())]);
    let mut new = Registry::new();
    new.var("it").player().codec(item(&["name", "wear"])).default(worn("fists", 100)).persist();
    assert_eq!(load(&path, &new, "it"), (worn("cake", 100), vec![]));
    for wear in [99, 98] {
        save(&path, &new, "7", "it", worn("cake", wear));
    }
    assert_eq!((saved(&path, &account("7"), "it"), set_aside(&path, "7")), (worn("cake", 98), vec![cakes()]));
}

fn a_struct_that_would_be_altered_otherwise_is_a_misfit(backend: Backend) {
    let path = backend.create();
    save(&path, &only("it", item(&["name", "count"])), "7", "it", cakes());
    let with_count = |count| Descriptor::structure([("count", count), ("wear", Descriptor::Bool)]);
    for new in
        [item(&["wear"]), item(&["name", "blob"]), with_count(Descriptor::UInteger(2)), with_count(Descriptor::String)]
    {
        assert_eq!(load(&path, &only("it", new.clone()), "it"), (Value::Nil, vec![cakes()]), "{new}");
    }
}

on_both_backends! {
    a_struct_loads_with_its_new_fields_at_any_depth,
    a_new_field_takes_the_var_s_default_and_the_old_value_is_kept,
    a_struct_that_would_be_altered_otherwise_is_a_misfit,
}
