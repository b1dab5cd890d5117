//! CITYRP_TOKEN, on both ends.

use std::ffi::OsStr;

use super::*;

fn start(token: impl AsRef<OsStr>, arguments: &[&str]) -> Program {
    Program::of(Process::spawn(Command::new(env!("CARGO_BIN_EXE_cityrp")).env("CITYRP_TOKEN", token).args(arguments)))
}

#[test]
fn only_a_watcher_with_the_token_is_admitted() {
    let server = start("sésame ouvre\r\n", &["serve", "--listen", "127.0.0.1:0"]);
    let listening = server.out.expect("listening on ");
    let watch = ["watch", listening.rsplit(' ').next().unwrap()];
    let wrong = ["sésame ouvr", "sésame ouvre-toi", "sésame ouvrE"].map(|t| (start(t, &watch), "the token is wrong"));
    for (mut watcher, cause) in wrong.into_iter().chain([(Program::start(Path::new("."), &watch), "needs a token")]) {
        let first: Json = serde_json::from_str(&watcher.out.expect("")).unwrap();
        assert!(first["op"] == "goodbye" && first["text"].as_str().unwrap().contains(cause), "{first}");
        assert_eq!(watcher.process.exit().code(), Some(1));
    }
    start("sésame ouvre", &watch).out.op("bootstrapped");

    drop(server.process);
    let log: String = server.log.0.iter().collect();
    assert!(log.contains("was turned away") && !log.contains("ouvr"), "{log}");
}

#[test]
fn a_server_with_no_token_admits_a_watcher_that_has_one() {
    let served = Served::start(&[]);
    start("spare", &["watch", &served.address]).out.op("bootstrapped");
}

#[test]
fn a_token_that_cannot_be_used_is_an_error_that_does_not_show_it() {
    let (served, long) = (Served::start(&[]), "secret".repeat(683));
    let cases = [
        #[cfg(unix)]
        (OsStr::new(""), "is empty"),
        #[cfg(unix)]
        (std::os::unix::ffi::OsStrExt::from_bytes(b"secret\xff"), "is not UTF-8"),
        (OsStr::new(" \n"), "is empty"),
        (OsStr::new(&long), "has 4098 bytes"),
    ];
    for (token, cause) in cases {
        for arguments in [&["serve", "--listen", "127.0.0.1:0"][..], &["watch", &served.address]] {
            let mut program = start(token, arguments);
            assert!(!program.log.expect(&format!("CITYRP_TOKEN {cause}")).contains("secret"));
            assert_eq!(program.process.exit().code(), Some(1));
        }
    }
}
