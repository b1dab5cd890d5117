//! Empty databases, of either back end.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    Sqlite,
    Postgres,
}

/// A file, or the URL of a schema. It goes when this is dropped.
pub struct Place {
    path: PathBuf,
    _folder: Option<TempDir>,
    schema: Option<String>,
}

impl Backend {
    pub fn create(self) -> Place {
        if self == Self::Sqlite {
            let folder = tempfile::tempdir().unwrap();
            return Place { path: folder.path().join("city.db"), _folder: Some(folder), schema: None };
        }
        let server = std::env::var("CITYRP_POSTGRES").expect("run this through .ci/postgres");
        let schema = format!("test_{:x}", cityrp_net::Session::start().world());
        let path = format!("{server}?sslmode=disable&options=-csearch_path%3D{schema}").into();
        let place = Place { path, _folder: None, schema: Some(schema.clone()) };
        place.psql(&format!("CREATE SCHEMA {schema}"));
        place
    }
}

impl Place {
    /// One row to a line.
    pub fn psql(&self, sql: &str) -> String {
        let output = self.psql_command(sql).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    fn psql_command(&self, sql: &str) -> Command {
        let mut command = Command::new("psql");
        command.args(["--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--command", sql]).arg(&self.path);
        command
    }
}

impl Deref for Place {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl AsRef<Path> for Place {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if let Some(schema) = &self.schema {
            self.psql_command(&format!("DROP SCHEMA {schema} CASCADE")).output().ok();
        }
    }
}
