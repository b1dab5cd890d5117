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
    const COMMAND: &str = "scope = 'player', codec = 'bool', no_sync = true, client_owned = true";
    const REQUEST: &str = "scope = 'player', codec = 'bool', reply = 'ubyte'";
    const SAVED: &str = "persist = true, send = 'none'";
    const CASH: &str = "{ name = 'cash', codec = 'uint' }";
    const BOTH: &str = "{ name = 'cash', codec = 'uint' }, { name = 'bank', codec = 'uint' }";
    let purse = |fields: &str, keys: &str| format!("codec = {{ kind = 'struct', fields = [{fields}] }}, {keys}");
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
        ("send = \"pvs\"", "send = \"owner\"", "ok: money: send pvs becomes owner"),
        (COMMAND, REQUEST, "breaks clients: money: now a request"),
        (REQUEST, COMMAND, "breaks clients: money: no longer a request"),
        (REQUEST, &REQUEST.replace("ubyte", "ushort"), "ok: money.reply: uinteger(8) becomes uinteger(16)"),
        (REQUEST, &REQUEST.replace("ubyte", "vector"), "breaks clients: money.reply"),
        (&purse(CASH, SAVED), &purse(BOTH, SAVED), "ok: money: saved values load with the new fields"),
        (&purse(BOTH, SAVED), &purse(CASH, SAVED), "ok: money: saved values load with the new fields"),
        (&purse(CASH, "reply = 'bool'"), &purse(BOTH, "reply = 'bool'"), "breaks clients: money: struct"),
    ] {
        let (code, out, _) = desk.write("old", schema(old)).write("new", schema(new)).run("check old new");
        assert!(out.contains(verdict) && code == Some(verdict.starts_with("breaks").into()), "{old} to {new}: {out}");
    }
    let on = |classes: &str| {
        format!(
            "classes = ['car', 'van']\n{}",
            schema(&format!("codec = 'bool', reply = 'bool', only_on = [{classes}]"))
        )
    };
    desk.write("old", on("'car', 'van'")).write("new", on("'car'")).ok("check new old");
    assert!(desk.fails("check old new", &[]).contains("breaks clients: money: they can set it on fewer classes"));
    assert!(desk.write("old", "").ok("check old new").contains("ok: money: added"));
}
