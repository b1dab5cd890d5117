//! `cityrp codegen`.

pub mod typescript;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::input;

#[derive(clap::Args)]
pub struct Options {
    /// The schema file
    schema: PathBuf,
    /// The language of the client
    #[arg(long)]
    lang: Language,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Typescript,
}

pub fn run(options: &Options, out: &mut dyn Write) -> Result<()> {
    let (_, schema) = input::load_schema(&options.schema)?;
    let source = match options.lang {
        Language::Typescript => typescript::source(&schema),
    };
    Ok(out.write_all(source.as_bytes())?)
}
