//! Rust types as vars: the derives, and keys whose codec is not their var's.

mod filter_reads;
