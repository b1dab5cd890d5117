//! The program, as a user runs it, and the specification against the code.

mod check;
mod codegen;
mod compact;
mod decode;
mod encode;
mod links;
mod owners;
mod pack;
mod recorded_match;
mod release;
mod spec_compact;
mod spec_datagrams;
mod spec_features;
mod spec_pages;
mod spec_patches;
mod spec_smoothing;
mod spec_vectors;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value as Json;

/// An empty folder to run the program in.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Standard input is the file `stdin`, if there is one.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cityrp"));
        let stdin = std::fs::File::open(self.path("stdin")).map_or(Stdio::null(), Stdio::from);
        command.args(arguments.split(' ')).current_dir(self.0.path()).stdin(stdin);
        command
    }

    fn run(&self, arguments: &str) -> (Option<i32>, String, String) {
        let output = self.command(arguments).output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    fn ok(&self, arguments: &str) -> String {
        let (code, out, errors) = self.run(arguments);
        assert_eq!((code, errors.as_str()), (Some(0), ""), "{arguments}");
        out
    }

    fn json(&self, arguments: &str) -> Json {
        serde_json::from_str(&self.ok(arguments)).unwrap()
    }

    /// Checks that the program fails with all of `words`, and returns its standard output.
    fn fails(&self, arguments: &str, words: &[&str]) -> String {
        let (code, out, errors) = self.run(arguments);
        assert!(
            code == Some(1) && words.iter().all(|word| errors.contains(word)),
            "{code:?}: {errors} lacks {words:?}"
        );
        out
    }
}

fn json_lines(text: &str) -> Vec<Json> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn path_from(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}

fn spec(name: &str) -> String {
    std::fs::read_to_string(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../spec").join(name)).unwrap()
}

/// The clients whose line has these words, in a scene of the demo.
fn who_sees<'s>(story: &'s str, scene: usize, words: &str) -> Vec<&'s str> {
    let views = story.split("\n\n").nth(scene).unwrap().lines().skip(1).filter(|line| line.contains(words));
    views.filter_map(|line| line.split_whitespace().next()).collect()
}

#[test]
fn the_demo_shows_a_secret_being_revoked_a_late_joiner_and_a_reused_slot() {
    let story = Desk::new().ok("demo");
    let who_sees = |scene, words| who_sees(&story, scene, words);
    assert_eq!([0, 2, 3, 5].map(|scene| who_sees(scene, "code 4711").join(" ")), ["Baker", "Baker", "Medic", ""]);
    assert_eq!((who_sees(2, "Baker(wanted").len(), who_sees(2, "bread")), (3, vec!["Officer"]));
    assert_eq!((who_sees(5, "nobody's").len(), who_sees(7, " 0 bytes").len()), (3, 3));
}

#[test]
fn the_demo_shows_a_hidden_stash_a_refused_purchase_and_an_owned_car() {
    let story = Desk::new().ok("demo");
    let who_sees = |words| [8, 9, 10, 11].map(|scene| who_sees(&story, scene, words).join(" "));
    assert_eq!(who_sees("stash(12 loaves)"), ["Dealer", "Dealer", "Dealer", "Dealer Sheriff"]);
    assert_eq!(who_sees("car($1200)"), ["Dealer Sheriff", "Dealer Sheriff", "Sheriff", "Sheriff"]);
    assert_eq!(who_sees("car($1200, mine, fuel 40)"), ["", "", "Dealer", "Dealer"]);
    assert_eq!(who_sees("$800 "), ["", "", "Dealer", "Dealer"]);
    assert_eq!(who_sees("refused: $700 short"), ["", "car.buy", "", ""]);
    assert_eq!(who_sees(": bought"), ["", "", "car.buy:", ""]);
}

#[test]
fn a_usage_error_never_quotes_a_password() {
    for (arguments, words) in [
        ("serve postgres://me:hunter2@localhost/city", "unexpected argument '<URL>'"),
        ("postgres://me:hunter2@localhost/city", "unrecognized subcommand"),
        ("store export city.db postgres://localhost/city?password=hunter2", "unexpected argument"),
        ("store export city.db password=hunter2", "unexpected argument"),
        ("store export --postgres://me:hunter2@localhost/city", "looks like a URL"),
        ("serve --stor=postgres://me:hunter2@localhost/city", "'--stor'"),
        ("encode --as=postgres://me:hunter2@localhost/city", "invalid value '<URL>'"),
        ("demo extra", "unexpected argument 'extra'"),
    ] {
        let (code, _, errors) = Desk::new().run(arguments);
        assert!(code == Some(2) && errors.contains(words) && !errors.contains("hunter2"), "{arguments}: {errors}");
    }
    assert!(Desk::new().ok("--help").contains("Usage"));
}
