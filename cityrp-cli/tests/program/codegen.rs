//! The words that `codegen` writes. The TypeScript client's tests compile and run them.

use super::*;

const CODEGEN: &str = "codegen schema --lang typescript";

fn generate(schema: &str) -> String {
    Desk::new().write("schema", schema).ok(CODEGEN)
}

/// The lines of a type, without comments.
fn declaration(source: &str, name: &str) -> String {
    let (_, rest) = source.split_once(&format!("export type {name} = ")).unwrap();
    rest.lines().take_while(|line| !line.is_empty()).map(str::trim).filter(|line| !line.starts_with("/**")).collect()
}

#[test]
fn each_var_is_under_its_role_and_one_that_is_never_sent_is_left_out() {
    let source = generate(
        r#"classes = ["door", "car"]
        var = [
            { name = "buy", scope = "player", codec = "ubyte", reply = "uint64" },
            { name = "hour", scope = "global", codec = "ubyte", default = 8 },
            { name = "news", scope = "global", codec = "string", no_sync = true },
            { name = "password", codec = "string", send = "none" },
            { name = "spot", codec = "vector", smooth = true },
            { name = "steer", scope = "player", codec = { kind = "array", of = "byte", len = 2 }, input = true },
            { name = "wave", scope = "player", codec = "nil", no_sync = true, client_owned = true },
        ]"#,
    );
    for (name, expected) in [
        ("Vars", r#"{readonly "hour": number;readonly "spot": Vector | null;};"#),
        ("Events", r#"{readonly "news": string | null;};"#),
        ("Commands", r#"{readonly "wave": null;};"#),
        ("Requests", r#"{readonly "buy": { readonly request: number; readonly reply: bigint | null };};"#),
        ("Input", "readonly [number, number];"),
        ("ClassName", r#""car" | "door";"#),
    ] {
        assert_eq!(declaration(&source, name), expected);
    }
    assert!(source.contains("import type { Vector } from") && !source.contains("password"));
}

#[test]
fn an_empty_schema_has_empty_types_and_imports_nothing() {
    let source = generate("");
    assert_eq!(["Vars", "Input"].map(|name| declaration(&source, name)), ["Record<never, never>;", "never;"]);
    assert!(!source.contains("import"));
}

#[test]
fn a_schemas_text_is_only_ever_in_a_string() {
    let text = r#""*/ \"\\ \u2028\u202e é""#;
    let source = generate(&format!("[[var]]\nname = {text}\ncodec = {{ kind = 'enum', values = [{text}, -1, 0.5] }}"));
    let literal = r#""*/ \"\\ \u{2028}\u{202e} é""#;
    assert_eq!(declaration(&source, "Vars"), format!("{{readonly {literal}: {literal} | -1 | 0.5 | null;}};"));
    assert_eq!(source.matches('é').count(), 2);
}

#[test]
fn a_bad_schema_or_language_prints_nothing() {
    let desk = Desk::new();
    assert_eq!(desk.write("schema", "[[var]]\nname = 'a'\ncodec = 'flaot'").fails(CODEGEN, &["flaot"]), "");
    let (code, _, errors) = desk.run("codegen schema --lang cobol");
    assert!(code == Some(2) && errors.contains("typescript"), "{errors}");
}
