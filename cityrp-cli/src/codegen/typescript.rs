//! A schema as types for the TypeScript client.
//!
//! A schema's own text is only ever a string literal here, never an identifier or part of a comment. So no name can be a
//! keyword, collide with another or end what it is in.

use std::collections::BTreeSet;

use cityrp_net::wire::{Field, Member};
use cityrp_net::{Descriptor, Schema, Scope, Var};

const HEAD: &str = "// Written by `cityrp codegen`. To change it, change the schema and run that again.\n";
const WHOLE: &str = "/** Give this to the client: `new Client<Schema>()`. */
export type Schema = {
  readonly vars: Vars;
  readonly events: Events;
  readonly commands: Commands;
  readonly requests: Requests;
  readonly input: Input;
};
";
/// An array of at most so many numbers is a tuple.
const LONGEST_TUPLE: u32 = 4;
/// The client reads a larger whole number as a `bigint`.
const LARGEST_NUMBER: u64 = 1 << 53;

pub fn source(schema: &Schema) -> String {
    let sent = || schema.vars().iter().filter(|var| var.id().is_some() && !var.is_input());
    let replies: BTreeSet<&str> = sent().filter_map(|var| Some(schema.reply_to(var)?.name())).collect();
    let mut types = Types::default();
    let [mut vars, mut events, mut commands, mut requests] = <[String; 4]>::default();
    for var in sent().filter(|var| !replies.contains(var.name())) {
        let (list, value) = match schema.reply_to(var) {
            Some(reply) => {
                let (request, reply) = (types.of(var.codec()), types.or_null(reply.codec()));
                (&mut requests, format!("{{ readonly request: {request}; readonly reply: {reply} }}"))
            }
            None if var.is_no_sync() && var.is_client_owned() => (&mut commands, types.of(var.codec())),
            None if var.is_no_sync() => (&mut events, types.or_null(var.codec())),
            None if var.default().is_some() && !var.is_reference() => (&mut vars, types.of(var.codec())),
            None => (&mut vars, types.or_null(var.codec())),
        };
        *list += &format!("  /** {} */\n  readonly {}: {value};\n", describe(var), literal(var.name()));
    }
    let input = union(schema.input().map(|var| types.of(var.codec())));
    let declarations = [
        ("Vars", "What each var of state reads as. `null` is unset.", object(&vars)),
        ("Events", "What the server emits. It can do so with no value.", object(&events)),
        ("Commands", "What a client sends for the server to carry out.", object(&commands)),
        ("Requests", "The commands that have a reply.", object(&requests)),
        ("Input", "What a client sends once a tick.", input),
        ("ClassName", "The classes that the schema declares.", union(schema.classes().iter().map(|it| literal(it)))),
    ];
    let declarations =
        declarations.map(|(name, about, value)| format!("/** {about} */\nexport type {name} = {value};\n"));
    format!("{HEAD}{}\n{}\n{WHOLE}", types.import(), declarations.join("\n"))
}

/// Gives codecs their types, and notes which of the client's those name.
#[derive(Default)]
struct Types(BTreeSet<&'static str>);

impl Types {
    fn of(&mut self, codec: &Descriptor) -> String {
        use Descriptor::*;
        match codec {
            Nil => "null".into(),
            Bool => "boolean".into(),
            Integer(_) | UInteger(_) | Float | Double | Quantized { .. } | Entity | Player => "number".into(),
            Int64 | UInt64 => "bigint".into(),
            String | BoundedString { .. } => "string".into(),
            Data(_) => "Uint8Array".into(),
            Vector | Normal | Angle => self.imported("Vector"),
            Color => self.imported("Color"),
            Table => self.imported("Table"),
            Auto => self.imported("Auto"),
            Custom(_) => self.imported("Bits"),
            Enum(members) => union(members.iter().map(member_type)),
            Optional(of) => self.or_null(of),
            &Array { ref of, len } => match self.of(of) {
                item if item == "number" && len <= LONGEST_TUPLE => {
                    format!("readonly [{}]", vec![item; len as usize].join(", "))
                }
                item => format!("ReadonlyArray<{item}>"),
            },
            List { of, .. } => format!("ReadonlyArray<{}>", self.of(of)),
            Map { key, of, .. } => format!("ReadonlyMap<{}, {}>", self.of(key), self.of(of)),
            Struct(fields) => {
                format!("{{ {} }}", fields.iter().map(|it| self.field(it)).collect::<Vec<_>>().join("; "))
            }
            Variant(cases) => union(cases.iter().map(|case| self.case(case))),
            _ => self.imported("Value"),
        }
    }

    fn or_null(&mut self, codec: &Descriptor) -> String {
        let has_null = matches!(codec, Descriptor::Nil | Descriptor::Optional(_) | Descriptor::Auto);
        self.of(codec) + if has_null { "" } else { " | null" }
    }

    fn field(&mut self, field: &Field) -> String {
        format!("readonly {}: {}", literal(field.name()), self.of(field.codec()))
    }

    fn case(&mut self, case: &Field) -> String {
        format!("{{ readonly case: {}; readonly value: {} }}", literal(case.name()), self.of(case.codec()))
    }

    fn imported(&mut self, name: &'static str) -> String {
        self.0.insert(name);
        name.into()
    }

    fn import(self) -> String {
        match Vec::from_iter(self.0).join(", ") {
            names if names.is_empty() => names,
            names => format!("import type {{ {names} }} from \"cityrp-client\";\n"),
        }
    }
}

fn member_type(member: &Member) -> String {
    match member {
        Member::Bool(truth) => truth.to_string(),
        Member::Int(whole) if whole.unsigned_abs() > LARGEST_NUMBER => format!("{whole}n"),
        Member::Int(whole) => whole.to_string(),
        Member::Float(number) => format!("{number:?}"),
        Member::Text(text) => literal(text.as_str()),
        _ => "unknown".into(),
    }
}

fn union(types: impl IntoIterator<Item = String>) -> String {
    types.into_iter().reduce(|left, right| left + " | " + &right).unwrap_or_else(|| "never".into())
}

fn object(properties: &str) -> String {
    if properties.is_empty() { "Record<never, never>".into() } else { format!("{{\n{properties}}}") }
}

/// Whatever could end a line or hide from a reader is escaped.
fn literal(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric() => c.into(),
        _ => format!("\\u{{{:x}}}", u32::from(c)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// What its type does not say, with no text of the schema's own.
fn describe(var: &Var) -> String {
    let place = match var.scope() {
        Scope::Global => "the globals",
        Scope::Player => "a player",
        Scope::LocalPlayer => "the client's own player",
        _ => "an entity",
    };
    let codec = match var.codec() {
        Descriptor::Integer(_) | Descriptor::UInteger(_) | Descriptor::Quantized { .. } => var.codec().to_string(),
        Descriptor::BoundedString { .. } | Descriptor::Data(_) | Descriptor::Custom(_) => var.codec().to_string(),
        other => other.kind().into(),
    };
    let traits = [
        (var.is_client_owned() && !var.is_no_sync(), " Its owner can `set` it."),
        (var.is_predictable(), " Its owner can predict it."),
        (var.smooth().is_some(), " Draw it with `sample`."),
    ];
    let traits: String = traits.into_iter().filter_map(|(holds, words)| holds.then_some(words)).collect();
    format!("`{codec}`, on {place}.{traits}")
}
