//! A LuaJIT state with no more than a Garry's Mod client has.

use mlua::{FromLuaMulti, IntoLuaMulti, Lua, LuaOptions, ObjectLike, StdLib, Table, Value};
use serde_json::Value as Json;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Host {
    pub lua: Lua,
    null: Value,
    array: Table,
}

impl Host {
    pub fn new() -> Self {
        let libraries = StdLib::TABLE | StdLib::STRING | StdLib::MATH | StdLib::BIT | StdLib::JIT | StdLib::PACKAGE;
        let lua = Lua::new_with(libraries, LuaOptions::default()).unwrap();
        let setup = r#"
            local root = ...
            package.path, package.preload = root .. "/?.lua;" .. root .. "/tests/lua/?.lua", {}
            -- These came after LuaJIT 2.0.4.
            table.move, table.pack, table.unpack = nil, nil, nil
            assert(ffi == nil and not pcall(require, "ffi") and string.pack == nil)
            return require("support")
        "#;
        let support: Table = lua.load(setup).call(ROOT).unwrap();
        Self { null: support.get("null").unwrap(), array: support.get("array").unwrap(), lua }
    }

    pub fn module(&self, name: &str) -> Table {
        self.lua.globals().call_function("require", name).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Calls a function of a module, and panics if it raises an error.
    pub fn call<R: FromLuaMulti>(&self, module: &str, function: &str, arguments: impl IntoLuaMulti) -> R {
        self.module(module).call_function(function, arguments).unwrap_or_else(|error| panic!("{error}"))
    }

    pub fn bytes(&self, bytes: &[u8]) -> mlua::String {
        self.lua.create_string(bytes).unwrap()
    }

    pub fn json(&self, json: &Json) -> Value {
        match json {
            Json::Null => self.null.clone(),
            Json::Bool(flag) => Value::Boolean(*flag),
            Json::Number(number) => Value::Number(number.as_f64().unwrap()),
            Json::String(text) => Value::String(self.bytes(text.as_bytes())),
            Json::Array(items) => {
                let table = self.lua.create_table().unwrap();
                items.iter().for_each(|item| table.raw_push(self.json(item)).unwrap());
                table.set_metatable(Some(self.array.clone())).unwrap();
                Value::Table(table)
            }
            Json::Object(fields) => {
                let table = self.lua.create_table().unwrap();
                fields.iter().for_each(|(name, item)| table.raw_set(name.as_str(), self.json(item)).unwrap());
                Value::Table(table)
            }
        }
    }
}
