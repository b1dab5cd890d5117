//! Declaring the vars that a filter reads.

use cityrp_net::{NetVars, Registry};

#[derive(NetVars)]
#[netvars(scope = player)]
struct Officer {
    #[netvar(send = filter, reads(r#type, "curfew", r#type))]
    warrants: u8,
    #[netvar(rename = "rank")]
    r#type: u8,
}

#[test]
fn fields_and_names_reach_the_var_and_its_schema_file() {
    let mut registry = Registry::new();
    Officer::register(&mut registry);
    registry.var("curfew").global().bool().server_only();
    registry.var("alarm").global().bool();
    registry.var("officer.warrants").reads(["alarm"]);
    for registry in [Registry::from_toml(&registry.to_toml()).unwrap(), registry] {
        assert_eq!(
            registry.seal().unwrap().var(Officer::WARRANTS).unwrap().reads(),
            ["alarm", "curfew", "officer.rank"]
        );
    }
}

#[test]
fn seal_refuses_what_no_filter_can_read() {
    let mut registry = Registry::new();
    registry.var("a").filter().reads(["nothing"]);
    registry.var("b").filter().reads(["siren"]);
    registry.var("c").pvs().reads(["a"]);
    registry.var("siren").no_sync();
    assert_eq!(
        registry.seal().unwrap_err().to_string(),
        "var \"a\": its filter reads \"nothing\", which is not declared\n\
         var \"b\": its filter reads \"siren\", which is an event and has no value\n\
         var \"c\": only a filter reads other vars: use send = filter"
    );
}
