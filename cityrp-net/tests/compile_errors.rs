//! Mistakes that must not compile, and what the compiler says of them.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// The compiler that wrote the `.stderr` files. Others word their own messages differently.
const SNAPSHOT_COMPILER: &str = "rustc 1.95.";
/// Names the folder of programs, for the process that writes snapshots of its own.
const COPIES: &str = "CITYRP_UI_COPIES";

#[test]
fn mistakes_fail_with_the_fix_in_the_message() {
    if let Some(copies) = env::var_os(COPIES) {
        trybuild::TestCases::new().compile_fail(Path::new(&copies).join("*.rs"));
    } else if compiler_version().starts_with(SNAPSHOT_COMPILER) {
        trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
    } else {
        assert_failures_with_our_own_words();
    }
}

fn compiler_version() -> String {
    let compiler = env::var_os("RUSTC").unwrap_or("rustc".into());
    String::from_utf8(Command::new(compiler).arg("--version").output().unwrap().stdout).unwrap()
}

/// trybuild takes any wording only when its environment says to overwrite, so this runs again on copies.
fn assert_failures_with_our_own_words() {
    let copies = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ui");
    fs::remove_dir_all(&copies).ok();
    fs::create_dir_all(&copies).unwrap();
    let files = fs::read_dir("tests/ui").unwrap().map(|entry| entry.unwrap().path());
    let (programs, snapshots): (Vec<_>, Vec<_>) = files.partition(|path| path.extension() == Some("rs".as_ref()));
    let copy_of = |path: &Path| copies.join(path.file_name().unwrap());
    programs.iter().for_each(|program| _ = fs::copy(program, copy_of(program)).unwrap());

    let mut again = Command::new(env::current_exe().unwrap());
    let output = again.env(COPIES, &copies).env("TRYBUILD", "overwrite").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    for snapshot in snapshots {
        let [expected, said] = [&snapshot, &copy_of(&snapshot)].map(|path| fs::read_to_string(path).unwrap());
        // An error with no code is a derive's.
        for ours in expected.lines().filter(|line| line.starts_with("error: ")) {
            assert!(said.contains(ours), "{ours}\nis not in\n{said}");
        }
    }
}
