//! Schemas, from TOML.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use cityrp_net::{Registry, Schema};

use crate::arguments::{required, text};
use crate::handles::Handles;
use crate::status::*;

/// A sealed schema. Whatever is made from it has a copy, so it can be freed at once.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct cityrp_schema {
    /// Opaque, and 0 for none.
    pub id: u64,
}

struct Loaded {
    schema: Schema,
    warnings: CString,
}

static SCHEMAS: Handles<Loaded> = Handles::new("schema");

impl cityrp_schema {
    fn seal(registry: &Registry) -> Result<Self> {
        let schema = registry.seal()?;
        let warnings: String = schema.warnings().iter().map(|warning| format!("{warning}\n")).collect();
        let warnings = CString::new(warnings.replace('\0', "\\0")).unwrap_or_default();
        Ok(Self { id: SCHEMAS.add(Loaded { schema, warnings }) })
    }

    pub(crate) fn copy(self) -> Result<Schema> {
        Ok(SCHEMAS.get(self.id)?.schema.clone())
    }
}

/// Reads a schema file, and those that it includes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_schema_load(
    path: *const c_char,
    schema: Option<&mut MaybeUninit<cityrp_schema>>,
) -> cityrp_status {
    guard(|| required(schema)?(cityrp_schema::seal(&Registry::load(unsafe { text(path, "path") }?)?)?))
}

/// Reads the text of a schema file, which cannot include others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_schema_parse(
    toml: *const c_char,
    schema: Option<&mut MaybeUninit<cityrp_schema>>,
) -> cityrp_status {
    guard(|| required(schema)?(cityrp_schema::seal(&Registry::from_toml(unsafe { text(toml, "toml") }?)?)?))
}

/// What is allowed but suspect, a line for each. The text lasts until the schema is freed.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_schema_warnings(
    schema: cityrp_schema,
    warnings: Option<&mut MaybeUninit<*const c_char>>,
) -> cityrp_status {
    guard(|| SCHEMAS.get(schema.id).and_then(|loaded| required(warnings)?(loaded.warnings.as_ptr())))
}

/// Frees a schema.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_schema_free(schema: cityrp_schema) -> cityrp_status {
    guard(|| SCHEMAS.remove(schema.id).map(drop))
}
