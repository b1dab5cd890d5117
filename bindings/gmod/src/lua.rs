//! The boundary with the game's LuaJIT.
//!
//! Lua raises an error by a long jump, and any call that allocates can raise one. So such calls are made only in
//! `register` and `make_table`, which own nothing and run under a protected call. Nothing here raises an error itself.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;

use crate::atoms::Atom;

type State = *mut c_void;
type Function = unsafe extern "C-unwind" fn(State) -> c_int;

const GLOBALS: c_int = -10_002;
const FIRST_UPVALUE: c_int = GLOBALS - 1;
const BOOLEAN: c_int = 1;
const NUMBER: c_int = 3;
const STRING: c_int = 4;
const TABLE: c_int = 5;

/// The platform's name in `lua/bin`, and where its branches of the game keep Lua. Paths start at the game's folder.
const PLATFORM: (&str, &[&str]) = match (cfg!(windows), cfg!(target_pointer_width = "64")) {
    (true, true) => ("win64", &["lua_shared.dll"]),
    (true, false) => ("win32", &["lua_shared.dll"]),
    (false, true) => ("linux64", &["bin/linux64/lua_shared.so"]),
    (false, false) => {
        ("linux", &["garrysmod/bin/lua_shared_srv.so", "bin/linux32/lua_shared.so", "garrysmod/bin/lua_shared.so"])
    }
};

macro_rules! api {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        struct Api {
            $($name: unsafe extern "C-unwind" fn(State, $($argument),*) $(-> $result)?,)*
            _library: Library,
        }

        impl Api {
            fn load(path: &str) -> Result<Self, libloading::Error> {
                // SAFETY: the game has loaded this library already, and the types are those of Lua 5.1's `lua.h`.
                unsafe {
                    let library = Library::new(path)?;
                    Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* _library: library })
                }
            }
        }
    };
}

api! {
    lua_cpcall(Function, *mut c_void) -> c_int;
    lua_createtable(c_int, c_int);
    lua_gettop() -> c_int;
    lua_pcall(c_int, c_int, c_int) -> c_int;
    lua_pushboolean(c_int);
    lua_pushcclosure(Function, c_int);
    lua_pushlstring(*const c_char, usize);
    lua_pushnumber(f64);
    lua_pushvalue(c_int);
    lua_rawgeti(c_int, c_int);
    lua_rawseti(c_int, c_int);
    lua_setfield(c_int, *const c_char);
    lua_settop(c_int);
    lua_toboolean(c_int) -> c_int;
    lua_tolstring(c_int, *mut usize) -> *const c_char;
    lua_tonumber(c_int) -> f64;
    lua_type(c_int) -> c_int;
}

static API: OnceLock<Api> = OnceLock::new();

thread_local! {
    /// The argument of `make_table`. To push it as a light userdata could itself raise an error.
    static OUTGOING: Cell<*const [Atom]> = const { Cell::new(&[]) };
}

/// The stack of a running `entry`, which has the 20 free slots that Lua promises. At most three are used.
#[derive(Clone, Copy)]
struct Stack(&'static Api, State);

impl Stack {
    /// The items of the table at a positive index, up to the first that is no atom.
    fn read_list(self, index: c_int) -> Vec<Atom> {
        let Self(api, state) = self;
        // SAFETY: none of these allocates or runs a metamethod, given the checks of type. A string is copied while its
        // table holds it.
        unsafe {
            let item = |position| {
                (api.lua_rawgeti)(state, index, position);
                let atom = match (api.lua_type)(state, -1) {
                    BOOLEAN => Some(Atom::Flag((api.lua_toboolean)(state, -1) != 0)),
                    NUMBER => Some(Atom::Number((api.lua_tonumber)(state, -1))),
                    STRING => {
                        let mut len = 0;
                        let start = (api.lua_tolstring)(state, -1, &mut len);
                        Some(Atom::Bytes(std::slice::from_raw_parts(start.cast(), len).into()))
                    }
                    _ => None,
                };
                (api.lua_settop)(state, -2);
                atom
            };
            if (api.lua_type)(state, index) == TABLE { (1..c_int::MAX).map_while(item).collect() } else { Vec::new() }
        }
    }

    /// Pushes a table of the atoms. If it cannot, it pushes the error and returns false.
    fn push_list(self, atoms: &[Atom]) -> bool {
        let Self(api, state) = self;
        OUTGOING.set(atoms);
        // SAFETY: the upvalue is `make_table`, which is over before `atoms` goes.
        unsafe {
            (api.lua_pushvalue)(state, FIRST_UPVALUE);
            (api.lua_pcall)(state, 0, 1, 0) == 0
        }
    }

    /// Calls the second argument with a list, and gives the list that it returns. An error gives an empty one.
    fn ask(self, question: &[Atom]) -> Vec<Atom> {
        let Self(api, state) = self;
        // SAFETY: the call is protected, also against a value that is no function.
        unsafe {
            let top = (api.lua_gettop)(state);
            (api.lua_pushvalue)(state, 2);
            let is_answered = self.push_list(question) && (api.lua_pcall)(state, 1, 1, 0) == 0;
            let answer = if is_answered { self.read_list(top + 1) } else { Vec::new() };
            (api.lua_settop)(state, top);
            answer
        }
    }
}

unsafe extern "C-unwind" fn make_table(state: State) -> c_int {
    let (Some(api), atoms) = (API.get(), OUTGOING.replace(&[])) else { return 0 };
    // SAFETY: `push_list` is waiting with the atoms, or there are none. A long jump from here has nothing to drop.
    unsafe {
        (api.lua_createtable)(state, atoms.len() as c_int, 0);
        for (position, atom) in (1..).zip(&*atoms) {
            match atom {
                Atom::Flag(flag) => (api.lua_pushboolean)(state, c_int::from(*flag)),
                Atom::Number(number) => (api.lua_pushnumber)(state, *number),
                Atom::Bytes(bytes) => (api.lua_pushlstring)(state, bytes.as_ptr().cast(), bytes.len()),
            }
            (api.lua_rawseti)(state, -2, position);
        }
    }
    1
}

/// `CITYRP_MODULE(request, answer)`. It returns the reply, or nothing if Lua could not make that.
unsafe extern "C-unwind" fn entry(state: State) -> c_int {
    let Some(api) = API.get() else { return 0 };
    // SAFETY: a frame always has room for two values.
    unsafe { (api.lua_settop)(state, 2) };
    let stack = Stack(api, state);
    let run = || stack.push_list(&crate::call(stack.read_list(1), &mut |question| stack.ask(question)));
    catch_unwind(AssertUnwindSafe(run)).unwrap_or(false).into()
}

unsafe extern "C-unwind" fn register(state: State) -> c_int {
    let Some(api) = API.get() else { return 0 };
    // SAFETY: this runs under `lua_cpcall`, and a long jump from here has nothing to drop.
    unsafe {
        (api.lua_pushcclosure)(state, make_table, 0);
        (api.lua_pushcclosure)(state, entry, 1);
        (api.lua_setfield)(state, GLOBALS, c"CITYRP_MODULE".as_ptr());
    }
    0
}

fn load() -> Option<&'static Api> {
    let (platform, paths) = PLATFORM;
    if API.get().is_none() {
        let Some(api) = paths.iter().find_map(|path| Api::load(path).ok()) else {
            eprintln!("cityrp: the game's Lua library is not at {}", paths.join(" or "));
            return None;
        };
        // The game unloads its modules with each map. A handle that is never closed keeps this one's process id.
        // SAFETY: it is this very library.
        std::mem::forget(unsafe { Library::new(format!("garrysmod/lua/bin/gmsv_cityrp_{platform}.dll")) });
        API.set(api).ok();
    }
    API.get()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gmod13_open(state: State) -> c_int {
    if let Ok(Some(api)) = catch_unwind(load) {
        // SAFETY: the game passes a live state. The addon reports a failure, since it finds no function.
        unsafe { (api.lua_cpcall)(state, register, ptr::null_mut()) };
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn gmod13_close(_: State) -> c_int {
    catch_unwind(crate::close).ok();
    0
}
