use super::*;

#[test]
fn a_schema_is_listed_with_ids_and_bit_costs_or_with_all_of_its_mistakes() {
    let desk = Desk::new();
    let listing = desk.write("schema", encode::SCHEMA).ok("check schema");
    let row = listing.lines().find(|line| line.contains("code ")).unwrap();
    assert_eq!(row.split_whitespace().collect::<Vec<_>>(), ["2", "code", "entity", "filter", "16", "uinteger(16)"]);
    desk.write("schema", "[[var]]\nname = \"a\"\npredictable = true\n[[var]]\nname = \"b\"\ndebounce = 0");
    desk.fails("check schema", &["schema:2: var \"a\"", "schema:5: var \"b\""]);
    desk.fails("check nowhere", &["nowhere"]);
}

#[test]
fn a_change_fails_just_when_it_breaks_clients_or_saved_data() {
    let desk = Desk::new();
    let schema = |keys: &str| format!("var = [{{ name = \"money\", {keys} }}]");
    for (old, new, verdict) in [
        ("codec = \"ushort\", persist = true", "codec = \"uint\", persist = true", "ok: money: every saved value fits"),
        ("codec = \"uint\"", "codec = \"ushort\"", "ok: money: uinteger(32) becomes uinteger(16)"),
        ("send = \"none\"", "send = \"pvs\"", "ok: money: now sent"),
        ("codec = \"uint\", persist = true", "codec = \"ushort\", persist = true", "breaks saved data: money"),
        ("persist = true", "persist = false", "breaks saved data: money"),
        ("codec = \"uint\"", "codec = \"string\"", "breaks clients: money: uinteger(32) becomes string"),
        ("scope = \"player\"", "scope = \"global\"", "breaks clients: money: scope"),
        ("send = \"pvs\"", "send = \"none\"", "breaks clients: money: no longer sent"),
    ] {
        let (code, out, _) = desk.write("old", schema(old)).write("new", schema(new)).run("check old new");
        assert!(out.contains(verdict) && code == Some(verdict.starts_with("breaks").into()), "{old} to {new}: {out}");
    }
    assert!(desk.write("old", "").ok("check old new").contains("ok: money: added"));
}
