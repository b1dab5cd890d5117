//! cityrp's server and client behind `include/cityrp.h`, which is generated from these files. `README.md` is the manual.
//!
//! # Safety
//!
//! Every `unsafe` function here asks the same: a pointer is null, or else points to what its type and its length say.

// The types have the names that they have in C.
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod arguments;
mod client;
mod event;
mod handles;
mod schema;
mod server;
mod status;
mod value;
mod world;
