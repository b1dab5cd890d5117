//! Parsing attributes, and gathering errors so that all are reported at once.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::meta::ParseNestedMeta;
use syn::parse::Parse;
use syn::{Attribute, Error, Result};

/// Calls `option` with the name of each option in the attributes called `name`.
pub(crate) fn for_each_option(
    attributes: &[Attribute],
    name: &str,
    mut option: impl FnMut(&str, &ParseNestedMeta<'_>) -> Result<()>,
) -> Result<()> {
    let mut ours = attributes.iter().filter(|attribute| attribute.path().is_ident(name));
    ours.try_for_each(|attribute| attribute.parse_nested_meta(|meta| option(&name_of(&meta), &meta)))
}

pub(crate) fn name_of(meta: &ParseNestedMeta<'_>) -> String {
    meta.path.get_ident().map(ToString::to_string).unwrap_or_default()
}

pub(crate) fn set_once<T>(slot: &mut Option<T>, value: T, meta: &ParseNestedMeta<'_>) -> Result<()> {
    match slot.replace(value) {
        Some(_) => Err(meta.error(format!("`{}` is given twice: remove one", name_of(meta)))),
        None => Ok(()),
    }
}

/// Parses `= value` into `slot`.
pub(crate) fn parse_once<T: Parse>(slot: &mut Option<T>, meta: &ParseNestedMeta<'_>) -> Result<()> {
    set_once(slot, meta.value()?.parse()?, meta)
}

pub(crate) fn unknown(meta: &ParseNestedMeta<'_>, known: &str) -> Error {
    meta.error(format!("unknown option `{}`: use one of {known}", name_of(meta)))
}

/// All the values, or all the errors.
pub(crate) fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut errors) = (Vec::new(), None::<Error>);
    for result in results {
        match (result, &mut errors) {
            (Ok(value), _) => values.push(value),
            (Err(error), Some(errors)) => errors.combine(error),
            (Err(error), None) => errors = Some(error),
        }
    }
    errors.map_or(Ok(values), Err)
}

/// Refuses a name that came earlier in the list.
pub(crate) fn require_distinct<'a>(names: impl Iterator<Item = (&'a str, Span)>) -> Result<()> {
    let mut seen = std::collections::BTreeSet::new();
    let repeated = names.filter(|(name, _)| !seen.insert(*name));
    gather(repeated.map(|(name, span)| Err::<(), _>(Error::new(span, format!("`{name}` is taken: pick another name")))))
        .map(drop)
}

/// Generated tokens, with the compiler's complaints about them pointing at `place`.
pub(crate) fn blaming(place: Span, tokens: TokenStream) -> TokenStream {
    let moved = tokens.into_iter().map(|mut token| {
        match &token {
            // Braces would be linted as the user's own, and only its span says which crate `$crate` means.
            TokenTree::Group(_) => {}
            TokenTree::Ident(name) if name == "$crate" => {}
            _ => token.set_span(place),
        }
        token
    });
    moved.collect()
}
