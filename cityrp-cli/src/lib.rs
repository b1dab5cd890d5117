//! The insides of the `cityrp` program. This library promises nothing: any release may change it.
#![allow(missing_docs)]

pub mod capture;
pub mod check;
pub mod city;
#[doc(hidden)]
pub mod codegen;
pub mod decode;
pub mod demo;
pub mod encode;
#[doc(hidden)]
pub mod game;
pub mod input;
pub mod json;
mod market;
pub mod pack;
pub mod process;
pub mod serve;
pub mod store;
pub mod trace;
pub mod watch;
