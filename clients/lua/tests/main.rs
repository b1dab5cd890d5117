//! Runs the Lua client under LuaJIT: against the vectors, the Rust client and the Rust server.

mod calls;
mod capture;
mod codecs;
mod host;
mod mutation;
mod patches;
mod random;
mod scaling;
mod scripts;
mod simulation;
mod twins;
mod vectors;
