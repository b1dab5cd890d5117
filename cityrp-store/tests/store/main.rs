//! The store, as a game uses it. `.ci/postgres` runs the tests that need PostgreSQL.

/// Runs each of these functions as a test of each back end.
macro_rules! on_both_backends {
    ($($test:ident,)*) => {
        mod sqlite {$(
            #[test]
            fn $test() {
                super::$test(crate::place::Backend::Sqlite);
            }
        )*}

        mod postgres {$(
            #[test]
            #[ignore = "needs PostgreSQL"]
            fn $test() {
                super::$test(crate::place::Backend::Postgres);
            }
        )*}
    };
}

mod bad_files;
mod fixture;
mod game;
mod imports;
#[cfg(unix)]
mod moved_files;
mod place;
mod postgres;
mod readers;
mod records;
mod schemas;
mod structs;
mod worlds;
