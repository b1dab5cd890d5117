//! Schema files, in TOML.

mod codec;
mod write;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::prelude::rust_2024::*;
use std::{fmt, format};

use cityrp_wire::{Layout, Value};
use serde::Deserialize;
use toml::Spanned;

use self::codec::{CodecEntry, MemberEntry};
use crate::var::DefaultValue;
use crate::{Audience, Blend, Lifecycle, Registry, Scope};

const MOST_FILES: usize = 256;
const MOST_DEPTH: usize = 16;
const MOST_FILE_BYTES: u64 = 16 << 20;

/// Why a schema file could not be read. It displays the file, the line and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SchemaFileError {
    path: PathBuf,
    line: Option<usize>,
    message: String,
}

impl SchemaFileError {
    /// The file that is at fault.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The line that is at fault, from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }
}

impl fmt::Display for SchemaFileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:", self.path.display())?;
        self.line.iter().try_for_each(|line| write!(f, "{line}:"))?;
        // The message can quote the file, which must not drive a terminal.
        write!(f, " {}", self.message.replace(char::is_control, " "))
    }
}

impl core::error::Error for SchemaFileError {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SchemaFile {
    #[serde(default)]
    include: Vec<Spanned<PathBuf>>,
    #[serde(default)]
    classes: Vec<String>,
    #[serde(default)]
    groups: Vec<String>,
    layout: Option<Spanned<LayoutEntry>>,
    #[serde(default)]
    var: Vec<VarEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LayoutEntry {
    max_players: Option<u32>,
    entity_bits: Option<u32>,
    user_id_bits: Option<u32>,
    #[serde(default, deserialize_with = "lifecycle")]
    lifecycle: Option<Lifecycle>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct VarEntry {
    name: Spanned<String>,
    #[serde(default, deserialize_with = "scope")]
    scope: Option<Scope>,
    codec: Option<CodecEntry>,
    #[serde(default)]
    add_members: Vec<MemberEntry>,
    send: Option<SendEntry>,
    reads: Option<Vec<String>>,
    only_on: Option<Vec<String>>,
    reply: Option<CodecEntry>,
    default: Option<Value>,
    no_sync: Option<bool>,
    predictable: Option<bool>,
    client_owned: Option<bool>,
    persist: Option<bool>,
    on_change: Option<bool>,
    debounce: Option<f64>,
    debounce_ceiling: Option<f64>,
    unreliable: Option<bool>,
    priority: Option<f64>,
    #[serde(default, deserialize_with = "smooth")]
    smooth: Option<Option<Blend>>,
    input: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum SendEntry {
    Broadcast,
    Pvs,
    Pas,
    Omit,
    Filter,
    Group(String),
    Owner,
    None,
}

fn one_of<'de, D: serde::Deserializer<'de>, T: Copy>(input: D, choices: &[(&str, T)]) -> Result<Option<T>, D::Error> {
    let name = String::deserialize(input)?;
    let known = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let choice = choices.iter().find(|(known, _)| *known == name).map(|&(_, choice)| Some(choice));
    choice.ok_or_else(|| serde::de::Error::custom(format!("{name:?} is not one of {}", known())))
}

fn scope<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Scope>, D::Error> {
    one_of(input, &Scope::ALL.map(|scope| (scope.name(), scope)))
}

fn lifecycle<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Lifecycle>, D::Error> {
    one_of(input, &[("managed", Lifecycle::Managed), ("external", Lifecycle::External)])
}

fn smooth<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Option<Blend>>, D::Error> {
    let blend = match toml::Value::deserialize(input)? {
        toml::Value::Boolean(is_smooth) => Some(is_smooth.then_some(Blend::ByCodec)),
        other => Blend::NAMED.iter().find(|(name, _)| other.as_str() == Some(name)).map(|&(_, blend)| Some(blend)),
    };
    blend
        .map(Some)
        .ok_or_else(|| serde::de::Error::custom(r#"smooth is true, false, "degrees", "radians" or "rotation""#))
}

/// A file's text, for turning offsets into lines.
struct Source<'a> {
    path: &'a Path,
    line_ends: Vec<usize>,
}

impl Source<'_> {
    fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    fn error(&self, offset: Option<usize>, message: impl ToString) -> SchemaFileError {
        let line = offset.map(|offset| self.line(offset));
        SchemaFileError { path: self.path.into(), line, message: message.to_string() }
    }
}

impl Registry {
    /// The declarations of a schema file and those that it includes.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, SchemaFileError> {
        let mut registry = Self::new();
        registry.include(path).map(drop).map(|()| registry)
    }

    /// The declarations in the text of a schema file, which cannot include others.
    pub fn from_toml(text: &str) -> Result<Self, SchemaFileError> {
        let mut registry = Self::new();
        registry.add_text(Path::new("schema"), text, None).map(|()| registry)
    }

    /// Adds a schema file's declarations to these, amending any of the same name. After an error, some may be added.
    pub fn include(&mut self, path: impl AsRef<Path>) -> Result<&mut Self, SchemaFileError> {
        let path = path.as_ref();
        let unreadable = |cause| SchemaFileError { path: path.into(), line: None, message: cause };
        self.add_file(path, &mut Vec::new(), unreadable).map(|()| self)
    }

    /// Every file that was read or tried, even after an error: those to watch for changes.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    fn add_file(
        &mut self,
        path: &Path,
        includers: &mut Vec<PathBuf>,
        unreadable: impl Fn(String) -> SchemaFileError,
    ) -> Result<(), SchemaFileError> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        if includers.contains(&identity) {
            return Err(unreadable("the files include each other".into()));
        }
        if self.files.contains(&identity) {
            return Ok(());
        }
        if includers.len() == MOST_DEPTH || self.files.len() == MOST_FILES {
            return Err(unreadable(format!("a schema has at most {MOST_FILES} files, {MOST_DEPTH} deep")));
        }
        self.files.push(identity.clone());
        let mut text = String::new();
        let read = File::open(path).and_then(|file| file.take(MOST_FILE_BYTES + 1).read_to_string(&mut text));
        if read.map_err(|error| unreadable(error.to_string()))? as u64 > MOST_FILE_BYTES {
            return Err(unreadable(format!("the file is larger than {MOST_FILE_BYTES} bytes")));
        }
        includers.push(identity);
        self.add_text(path, &text, Some(includers))?;
        includers.pop();
        Ok(())
    }

    fn add_text(
        &mut self,
        path: &Path,
        text: &str,
        mut includers: Option<&mut Vec<PathBuf>>,
    ) -> Result<(), SchemaFileError> {
        let source = Source { path, line_ends: text.match_indices('\n').map(|(at, _)| at).collect() };
        let file: SchemaFile =
            toml::from_str(text).map_err(|error| source.error(error.span().map(|span| span.start), error.message()))?;
        for include in &file.include {
            let name = include.get_ref();
            let fail =
                |cause: String| source.error(Some(include.span().start), format!("cannot include {name:?}: {cause}"));
            let includers = includers.as_deref_mut().ok_or_else(|| fail("the schema is not in a file".into()))?;
            self.add_file(&path.parent().unwrap_or(path).join(name), includers, fail)?;
        }
        if let Some(entry) = &file.layout {
            let (old, new) = (self.layout, entry.get_ref());
            self.layout =
                Layout::new(new.max_players.unwrap_or(old.max_players()), new.entity_bits.unwrap_or(old.entity_bits()))
                    .and_then(|layout| layout.with_user_id_bits(new.user_id_bits.unwrap_or(old.user_id_bits())))
                    .map_err(|error| source.error(Some(entry.span().start), error))?;
            self.lifecycle = new.lifecycle.unwrap_or(self.lifecycle);
        }
        self.classes.extend(file.classes);
        self.groups.extend(file.groups);
        for entry in file.var {
            let origin = format!("{}:{}", path.display(), source.line(entry.name.span().start));
            self.amend(entry, origin);
        }
        Ok(())
    }

    fn amend(&mut self, entry: VarEntry, origin: String) {
        fn replace<T>(slot: &mut T, value: Option<T>) {
            if let Some(value) = value {
                *slot = value;
            }
        }
        let var = self.var(entry.name.get_ref()).declaration;
        var.origin = Some(origin);
        let audience = entry.send.map(|send| match send {
            SendEntry::Broadcast => Audience::Broadcast,
            SendEntry::Pvs => Audience::Pvs,
            SendEntry::Pas => Audience::Pas,
            SendEntry::Omit => Audience::Omit,
            SendEntry::Filter => Audience::Filter,
            SendEntry::Group(name) => Audience::Group(name),
            SendEntry::Owner => Audience::Owner,
            SendEntry::None => Audience::ServerOnly,
        });
        replace(&mut var.audience, audience);
        replace(&mut var.scope, entry.scope);
        if let Some(CodecEntry(codec)) = entry.codec {
            (var.codec, var.codec_mistake) = (codec, None);
        }
        var.added_members.extend(entry.add_members.into_iter().map(Into::into));
        replace(&mut var.default, entry.default.map(DefaultValue::Given));
        if let Some(CodecEntry(reply)) = entry.reply {
            (var.reply, var.no_sync, var.client_owned) = (Some(reply), true, true);
        }
        if entry.input == Some(true) {
            (var.no_sync, var.client_owned) = (true, true);
        }
        replace(&mut var.real_time.input, entry.input);
        replace(&mut var.real_time.unreliable, entry.unreliable);
        replace(&mut var.real_time.priority, entry.priority.map(Some));
        replace(&mut var.real_time.smooth, entry.smooth);
        replace(&mut var.classes, entry.only_on);
        replace(&mut var.no_sync, entry.no_sync);
        replace(&mut var.predictable, entry.predictable);
        replace(&mut var.client_owned, entry.client_owned);
        replace(&mut var.persist, entry.persist);
        replace(&mut var.on_change, entry.on_change);
        replace(&mut var.debounce, entry.debounce.map(Some));
        replace(&mut var.debounce_ceiling, entry.debounce_ceiling.map(Some));
        if let Some(names) = entry.reads {
            var.reads.clear();
            self.var(entry.name.get_ref()).reads(names);
        }
    }
}
