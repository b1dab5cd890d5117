//! Mistakes that must not compile, and what the compiler says of them.

#[test]
fn mistakes_fail_with_the_fix_in_the_message() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
