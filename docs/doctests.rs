//! Makes a test of every Rust block in the README and the manual.

macro_rules! pages {
    ($($name:ident $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    readme "../README.md",
    server "server.md",
    client "client.md",
    rules "rules.md",
    movement "movement.md",
    browser "browser.md",
    collections "collections.md",
    schema "schema.md",
    saving "saving.md",
    transports "transports.md",
}
