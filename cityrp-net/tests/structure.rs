//! The shape of the server, read from its source.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;
use std::path::Path;
use std::str::Chars;

/// A module or an item, from the crate's root.
type Name = Vec<String>;
type Sources = BTreeMap<Name, Vec<Token>>;

#[derive(PartialEq)]
enum Token {
    Word(String),
    Mark(char),
    Braces(Vec<Token>),
}

fn tokens(text: &str) -> Vec<Token> {
    read_block(&mut text.chars().peekable())
}

/// Reads up to the brace that closes a block, and skips line comments and strings.
fn read_block(text: &mut Peekable<Chars>) -> Vec<Token> {
    let (mut tokens, is_letter) = (Vec::new(), |it: &char| it.is_alphanumeric() || *it == '_');
    while let Some(first) = text.next().filter(|&first| first != '}') {
        match first {
            '{' => tokens.push(Token::Braces(read_block(text))),
            '/' if text.peek() == Some(&'/') => _ = text.find(|&it| it == '\n'),
            '"' => {
                while text.find(|&it| it == '"' || it == '\\') == Some('\\') {
                    text.next();
                }
            }
            _ if is_letter(&first) => {
                let rest = std::iter::from_fn(|| text.next_if(is_letter));
                tokens.push(Token::Word([first].into_iter().chain(rest).collect()));
            }
            _ if first.is_whitespace() => {}
            _ => tokens.push(Token::Mark(first)),
        }
    }
    tokens
}

fn read_sources(folder: &Path, module: &Name, sources: &mut Sources) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let name = module.iter().cloned().chain((stem != "mod" && stem != "lib").then(|| stem.into())).collect();
        if path.is_dir() {
            read_sources(&path, &name, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.insert(name, tokens(&std::fs::read_to_string(path).unwrap()));
        }
    }
}

fn our_sources() -> Sources {
    let mut sources = Sources::new();
    read_sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Name::new(), &mut sources);
    sources
}

fn made_up(files: &[(&str, &str)]) -> Sources {
    files.iter().map(|(module, text)| (module.split("::").map(String::from).collect(), tokens(text))).collect()
}

/// Every path as it is written, in a `use` or elsewhere, with braces multiplied out.
fn written_paths(tokens: &[Token], prefix: &Name, paths: &mut Vec<Name>) {
    let (mut path, mut colons) = (prefix.clone(), 0);
    for token in tokens {
        match token {
            Token::Mark(':') => {
                colons += 1;
                continue;
            }
            Token::Word(word) if colons == 2 => path.push(word.to_string()),
            Token::Braces(inner) if colons == 2 => {
                written_paths(inner, &std::mem::take(&mut path), paths);
            }
            _ => {
                paths.push(std::mem::replace(&mut path, prefix.clone()));
                match token {
                    Token::Word(word) => path.push(word.to_string()),
                    Token::Braces(inner) => written_paths(inner, &Name::new(), paths),
                    _ => {}
                }
            }
        }
        colons = 0;
    }
    paths.push(path);
    // What is left of a visibility, such as `pub(in crate::server)`, names no item.
    paths.retain(|path| path.len() > prefix.len().max(1));
}

fn resolve(module: &Name, path: &Name) -> Name {
    let mut name = module.clone();
    for part in path {
        match part.as_str() {
            "crate" => name.clear(),
            "super" => drop(name.pop()),
            "self" => {}
            _ => name.push(part.clone()),
        }
    }
    name
}

/// What a module names, by where that is defined if the crate's root only exports it.
fn imports(sources: &Sources, module: &Name) -> Vec<Name> {
    let named_by = |module: &Name| -> Vec<Name> {
        let mut paths = Vec::new();
        written_paths(sources.get(module).map_or(&[][..], Vec::as_slice), &Name::new(), &mut paths);
        paths.iter().map(|path| resolve(module, path)).collect()
    };
    let server = vec!["server".to_owned()];
    let (of_root, of_server) = (named_by(&Name::new()), named_by(&server));
    let follow = |name: Name, holder: &Name, exports: &[Name]| {
        let item = name.strip_prefix(&holder[..]).and_then(|rest| rest.first());
        let is_module = name.len() > holder.len() && sources.contains_key(&name[..=holder.len()]);
        let export = exports.iter().find(|export| export.starts_with(&server) && export.last() == item);
        export.filter(|_| !is_module).cloned().unwrap_or(name)
    };
    let defined = |name| follow(follow(name, &Name::new(), &of_root), &server, &of_server);
    named_by(module).into_iter().map(defined).collect()
}

/// Who imports whom under `server`. An import counts between the siblings that hold its two ends.
fn dependencies(sources: &Sources) -> BTreeSet<(String, String)> {
    let mut edges = BTreeSet::new();
    for module in sources.keys().filter(|module| module.first().is_some_and(|first| first == "server")) {
        for item in imports(sources, module).iter().filter(|item| item.first() == module.first()) {
            let depth = (1..=item.len()).rfind(|&depth| sources.contains_key(&item[..depth])).unwrap_or(0);
            let shared = module.iter().zip(&item[..depth]).take_while(|(a, b)| a == b).count();
            let (from, to) = (&module[..module.len().min(shared + 1)], &item[..depth.min(shared + 1)]);
            if from != to && item.len() > shared {
                edges.insert((from.join("::"), to.join("::")));
            }
        }
    }
    edges
}

/// The imports that lie on a circle, or between two.
fn circles(sources: &Sources) -> Vec<String> {
    let mut edges = dependencies(sources);
    loop {
        let before = edges.clone();
        edges.retain(|(from, to)| before.iter().any(|it| it.0 == *to) && before.iter().any(|it| it.1 == *from));
        if edges == before {
            return edges.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
        }
    }
}

/// Whether there is an `impl Server` that is of no trait.
fn extends_server(tokens: &[Token]) -> bool {
    let is = |token: &Token, word: &str| matches!(token, Token::Word(it) if it == word);
    tokens.iter().enumerate().any(|(at, token)| match token {
        Token::Braces(inner) => extends_server(inner),
        Token::Word(word) if word == "impl" => {
            let head: Vec<_> = tokens[at..].iter().take_while(|it| !matches!(it, Token::Braces(_))).collect();
            head.last().is_some_and(|last| is(last, "Server"))
                && !head.iter().any(|it| is(it, "for") || **it == Token::Mark('-'))
        }
        _ => false,
    })
}

#[test]
fn no_modules_of_the_server_import_each_other_in_a_circle() {
    let sources = our_sources();
    assert!(dependencies(&sources).contains(&("server::flush".into(), "server::plan".into())));
    assert_eq!(circles(&sources), [""; 0]);
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    for way_back in [
        "use super::a::A;",
        "use crate::{Other, server::{a::{self, A}}};",
        "use super::a::*;",
        "fn f() { crate::server::a::deep::g(); }",
        "use super::A;",
    ] {
        let a = [("server", "pub use self::a::A;"), ("server::a", ""), ("server::a::deep", "use crate::server::b::B;")];
        let sources = made_up(&[&a[..], &[("server::b", way_back)]].concat());
        assert_eq!(circles(&sources), ["server::a -> server::b", "server::b -> server::a"], "{way_back}");
    }
}

#[test]
fn a_circle_is_found_at_any_level_and_of_any_length() {
    let ring = [
        ("server::p::a", "use super::b::B;"),
        ("server::p::b", "use super::c::C;"),
        ("server::p::c", "use super::a::A;"),
    ];
    assert_eq!(circles(&made_up(&ring)).len(), 3);
    assert_eq!(circles(&made_up(&[("server::p", "use a::A;"), ("server::p::a", "use super::P;")])).len(), 2);
}

#[test]
fn comments_text_and_visibilities_are_no_imports() {
    let quiet = "/// [`super::a::A`]\npub(in crate::server) const B: &str = \"super::a::A\"; // super::a::A";
    let sources = made_up(&[("server", "use self::a::A;"), ("server::a", "use super::b::B;"), ("server::b", quiet)]);
    assert_eq!(circles(&sources), [""; 0]);
}

#[test]
fn the_server_has_its_methods_in_one_file() {
    let homes: Vec<_> = our_sources().into_iter().filter(|(_, tokens)| extends_server(tokens)).map(|it| it.0).collect();
    assert_eq!(homes, [["server"]]);
}

#[test]
fn methods_of_the_server_are_told_from_the_rest() {
    for text in ["impl Server {}", "impl crate::Server {}", "mod inner { impl super::Server { fn f() {} } }"] {
        assert!(extends_server(&tokens(text)), "{text}");
    }
    for text in ["impl ServerConfig {}", "impl Setter for Server {}", "// impl Server {}"] {
        assert!(!extends_server(&tokens(text)), "{text}");
    }
}
