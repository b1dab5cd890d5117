//! What PostgreSQL's errors mean to a store.

use std::error::Error;

use postgres::types::WasNull;

use crate::StoreErrorKind::{Connection, Damaged, Foreign, Full, Io, Locked, ReadOnly};
use crate::error::Failure;

/// The crate's own words are as short as "db error".
pub(super) fn with_causes(error: &postgres::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn Error), |&error| error.source());
    printable(&causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}

/// The server's words can quote anything.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl From<postgres::Error> for Failure {
    fn from(error: postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let is_bad_row =
                error.source().is_some_and(|cause| cause.is::<WasNull>() || cause.is::<postgres::types::WrongType>());
            return Self(if is_bad_row { Damaged } else { Connection }, with_causes(&error));
        };
        // From the appendix "PostgreSQL Error Codes".
        let kind = match refusal.code().code().as_bytes() {
            b"53100" => Full,
            b"55P03" | b"40P01" => Locked,
            b"25006" | b"42501" => ReadOnly,
            b"42P07" => Foreign,
            b"42P01" | b"42703" | [b'X', b'X', ..] => Damaged,
            b"3D000" | b"53300" | b"25P03" | [b'0', b'8', ..] | [b'2', b'8', ..] | [b'5', b'7', ..] => Connection,
            _ => Io,
        };
        Self(kind, printable(refusal.message()))
    }
}
