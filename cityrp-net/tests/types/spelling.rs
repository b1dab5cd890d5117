//! A type means the same however it is written, and another type of the same name does not.

use std::collections::{BTreeMap as Ledger, HashMap};
use std::marker::PhantomData;
use std::option::Option as Maybe;

use cityrp_net::wire::{BitReader, BitWriter, DecodeError, EncodeError, Sink, heapless};
use cityrp_net::{Codec, CustomCodec, Player as Resident};

use super::*;

type Target = Maybe<cityrp_net::Entity>;
type Ammo = u16;
type Label = String;
type Row<T> = std::vec::Vec<T>;
type Prices = HashMap<Label, Ammo>;
type Grid = [Maybe<Box<Ammo>>; 2];
type Belt = heapless::Vec<Ammo, 3>;
type Initial = Maybe<char>;

struct Ascii;

impl CustomCodec<char> for Ascii {
    const MAX_BITS: u32 = 7;

    fn encode<S: Sink>(value: &char, writer: &mut BitWriter<S>) -> Result<(), EncodeError> {
        writer.write_uint((*value).into(), 7)
    }

    fn decode(reader: &mut BitReader<'_>) -> Result<char, DecodeError> {
        Ok(char::from(reader.read_uint(7)? as u8))
    }
}

#[test]
fn aliases_and_renamed_imports_have_the_codecs_of_what_they_name() {
    #[derive(NetVars, Debug, PartialEq)]
    struct Aliased {
        a: Target,
        b: ::core::option::Option<Resident>,
        #[netvar(bits = 9)]
        c: Maybe<Ammo>,
        #[netvar(max_len = 4, each(max_len = 2, truncate))]
        d: Row<Label>,
        #[netvar(max_len = 4, key(max_len = 5), bits = 3)]
        e: Prices,
        #[netvar(max_len = 2)]
        f: Maybe<Ledger<u8, bool>>,
        #[netvar(bits = 4)]
        g: Grid,
        #[netvar(each(bits = 5))]
        h: Belt,
        #[netvar(with = Ascii)]
        i: Initial,
    }
    let expected = [
        "entity",
        "player",
        "uinteger(9)",
        "list(string(2, truncate), 4)",
        "map(string(5), uinteger(3), 4)",
        "map(uinteger(8), bool, 2)",
        "array(optional(uinteger(4)), 2)",
        "list(uinteger(5), 3)",
        "custom(7)",
    ];
    assert_eq!(codecs::<Aliased>(), expected);

    let (mut server, entity) = server::<Aliased>(|_| {});
    let (target, unset) = (server.spawn().unwrap(), Aliased::read(&server, entity).unwrap());
    let written = Aliased { a: Some(target), c: Some(300), d: vec!["ab".into()], i: Some('x'), ..unset };
    written.write(&mut server, entity).unwrap();
    assert_eq!(server.get(entity, Aliased::C), Ok(Some(300)));
    server.despawn(target).unwrap();
    assert_eq!(Aliased::read(&server, entity), Ok(Aliased { a: None, ..written }));
}

mod namesakes {
    use cityrp_net::{Codec, NetVars};

    #[derive(Codec, Debug, PartialEq)]
    pub enum Option<T> {
        Plain,
        Extra(T),
    }

    #[derive(Codec)]
    pub struct Entity(bool);

    #[derive(Codec)]
    pub struct Vec<T>(T, T);

    #[allow(non_camel_case_types)]
    type u4 = u8;

    #[derive(NetVars)]
    pub struct Menu {
        #[netvar(default = Option::Extra(2))]
        pub a: Option<u8>,
        b: Entity,
        c: Vec<bool>,
        #[netvar(bits = 5)]
        d: u4,
    }
}

#[test]
fn a_users_own_option_entity_or_vec_is_not_mistaken() {
    use namesakes::Menu;
    let expected = ["variant(Plain: nil, Extra: uinteger(8))", "bool", "struct(0: bool, 1: bool)", "uinteger(5)"];
    assert_eq!(codecs::<Menu>(), expected);
    let (server, entity) = server::<Menu>(|_| {});
    assert_eq!(Menu::get_a(&server, entity), Ok(namesakes::Option::Extra(2)));
}

#[test]
fn markers_and_generics_ask_nothing_of_their_parameters() {
    #[derive(Codec)]
    struct Ticket<'a, T: ?Sized, const N: usize> {
        #[codec(bits = 4)]
        digits: [u8; N],
        of: PhantomData<&'a T>,
    }
    #[derive(Codec)]
    struct Stack<T: 'static> {
        #[codec(max_len = 2)]
        items: Row<T>,
        above: Maybe<Ticket<'static, Self, 1>>,
    }
    #[derive(NetVars)]
    struct Booth {
        #[netvar(bits = Self::WIDTH)]
        queue: u8,
        stack: Stack<bool>,
        kind: PhantomData<Self>,
    }
    impl Booth {
        const WIDTH: u32 = 3;
    }
    let stack = "struct(items: list(bool, 2), above: optional(struct(digits: array(uinteger(4), 1))))";
    assert_eq!(codecs::<Booth>(), ["uinteger(3)", stack]);
    let (mut server, entity) = server::<Booth>(|_| {});
    Booth { queue: 5, ..Booth::read(&server, entity).unwrap() }.write(&mut server, entity).unwrap();
    assert_eq!(Booth::get_queue(&server, entity), Ok(5));
}

#[test]
fn every_field_name_gets_a_key_of_its_own() {
    #[derive(NetVars)]
    #[netvars(prefix = "")]
    #[allow(non_snake_case)]
    struct Odd {
        _2nd: bool,
        __: bool,
        _spare: bool,
        _id: bool,
        id: bool,
        r#loop: bool,
        größe: bool,
        名前: bool,
        x: bool,
        X: bool,
    }
    let keys = [Odd::_2ND, Odd::__, Odd::SPARE, Odd::_ID, Odd::ID, Odd::LOOP, Odd::GRÖSSE, Odd::名前, Odd::x, Odd::X];
    let schema = Odd::schema().unwrap();
    let names = keys.map(|key| schema.var(key).unwrap().name());
    assert_eq!(names, ["_2nd", "__", "_spare", "_id", "id", "loop", "größe", "名前", "x", "X"]);
}

#[test]
fn types_that_a_macro_passes_on_work_too() {
    macro_rules! declare {
        ($name:ident, $field:ident: $type:ty, $($option:tt)*) => {
            #[derive(NetVars)]
            struct $name {
                #[netvar($($option)*)]
                $field: $type,
            }
        };
    }
    declare!(Made, slots: Option<[u8; 2]>, bits = 2);
    assert_eq!(codecs::<Made>(), ["array(uinteger(2), 2)"]);
}

#[test]
fn a_skipped_field_is_no_var() {
    #[derive(NetVars, Debug, PartialEq)]
    struct Lamp {
        lit: bool,
        #[netvar(skip)]
        flickers: Vec<char>,
        #[netvar(skip, default = 60)]
        watts: usize,
    }
    let (mut server, entity) = server::<Lamp>(|_| {});
    Lamp { lit: true, flickers: vec!['!'], watts: 1 }.write(&mut server, entity).unwrap();
    assert_eq!(Lamp::read(&server, entity), Ok(Lamp { lit: true, flickers: vec![], watts: 60 }));
    assert_eq!(codecs::<Lamp>(), ["bool"]);
}
