//! Seal warns of a var that would read as something unexpected while it is unset.

use cityrp_net::wire::glam::Quat;
use cityrp_net::{Codec, Descriptor, Schema, Vector};

use super::*;

fn warned(schema: &Schema) -> Vec<&str> {
    schema.warnings().iter().map(|warning| warning.var().unwrap()).collect()
}

#[test]
fn a_default_variant_that_is_not_the_first_is_warned_of() {
    #[derive(Codec, Default, Debug, PartialEq)]
    enum Standing {
        Outlaw,
        #[default]
        Citizen,
    }
    #[derive(Codec)]
    enum Side {
        Left,
        Right,
    }
    #[allow(clippy::derivable_impls)]
    impl Default for Side {
        fn default() -> Self {
            Self::Right
        }
    }
    #[derive(Codec, Default)]
    enum Power {
        #[default]
        Off,
        On,
    }
    #[derive(Codec)]
    struct Papers([Standing; 2]);
    #[derive(NetVars)]
    #[netvars(prefix = "")]
    struct Person {
        bare: Standing,
        by_hand: Side,
        nested: Papers,
        #[netvar(default = Default::default())]
        given: Standing,
        optional: Option<Standing>,
        first: Power,
        facing: Quat,
    }
    let (server, entity) = server::<Person>(|_| {});
    assert_eq!(warned(server.schema()), ["bare", "by_hand", "nested"]);
    let person = Person::read(&server, entity).unwrap();
    assert_eq!((person.bare, person.given, person.facing), (Standing::Outlaw, Standing::Citizen, Quat::IDENTITY));
}

#[test]
fn a_default_between_two_steps_is_warned_of() {
    #[derive(NetVars)]
    #[netvars(prefix = "")]
    struct Plane {
        #[netvar(quantized(min = -1, max = 1, bits = 8))]
        a_zero: f32,
        #[netvar(quantized(min = 0, max = 1, bits = 2), default = Vector::new(0.0, 1.0, 0.5))]
        b_given: Vector,
        #[netvar(quantized(min = -1, max = 1, step = 0.01))]
        zero: f32,
        #[netvar(quantized(min = -1, max = 1, step = 0.01), default = 0.07)]
        multiple: f32,
        #[netvar(wrapping(min = -180, max = 180, bits = 8), default = 90.0)]
        yaw: f32,
    }
    let (server, _) = server::<Plane>(|vars| _ = vars.var("c_built").stepped(0.0, 10.0, 1.0).default(2.4));
    assert_eq!(warned(server.schema()), ["a_zero", "b_given", "c_built"]);
    assert!(server.schema().warnings()[2].to_string().contains("reads as 2 and not 2.4"));
}

#[test]
fn steps_and_angles_are_the_same_from_the_builder_and_a_file() {
    let file = |codec: &str| Registry::from_toml(&format!("[[var]]\nname = \"a\"\ncodec = {{ {codec} }}"));
    let (mut stepped, mut wrapping) = (Registry::new(), Registry::new());
    stepped.var("a").stepped(-3.0, 5.0, 0.1);
    wrapping.var("a").wrapping(0.0, std::f64::consts::TAU, 9);
    for (built, entry) in [
        (stepped, "kind = 'quantized', min = -3, max = 5, step = 0.1"),
        (wrapping, "kind = 'wrapping', min = 0, max = 6.2832, bits = 9"),
    ] {
        let codec = |registry: &Registry| registry.seal().unwrap().vars()[0].codec().clone();
        assert!(matches!(codec(&built), Descriptor::Quantized { .. }));
        assert_eq!(codec(&file(entry).unwrap()), codec(&built));
        assert_eq!(codec(&Registry::from_toml(&built.to_toml()).unwrap()), codec(&built));
    }
    for (entry, cause) in [
        ("kind = 'quantized', min = 0, max = 1, step = 0", "step above zero"),
        ("kind = 'quantized', min = 0, max = 1, step = 0.5, bits = 2", "either `bits` or `step`"),
        ("kind = 'wrapping', min = 0, max = 100, bits = 8", "from 0 to 360"),
    ] {
        assert!(file(entry).unwrap_err().to_string().contains(cause), "{entry}");
    }
    let mut registry = Registry::new();
    registry.var("a").stepped(0.0, 1.0, -1.0);
    assert!(registry.seal().unwrap_err().to_string().contains("step above zero"));
    registry.var("a").bool();
    assert!(registry.seal().is_ok());
}
