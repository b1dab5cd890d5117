//! A plain error for a type that holds itself, in place of the compiler's cycle among constants.
//!
//! No trait can tell, since asking is the cycle. So this knows only the usual spellings, and decides nothing else.

use syn::{Error, GenericArgument, Ident, PathArguments, Result, Type};

const HOLDERS: [&str; 8] = ["Box", "Option", "Result", "Vec", "VecDeque", "BTreeSet", "BTreeMap", "HashMap"];

pub(crate) fn refuse_recursion(field: &Type, owner: &Ident) -> Result<()> {
    if !holds(field, owner, false) {
        return Ok(());
    }
    let message = "a codec has a fixed depth, so a type cannot hold itself: \
                   keep the nodes in one list and link them by position, or name a custom codec in `with`";
    Err(Error::new_spanned(field, message))
}

/// A type can only hold itself behind a pointer, which is what `is_indirect` says has been passed.
fn holds(ty: &Type, owner: &Ident, is_indirect: bool) -> bool {
    match ty {
        Type::Array(array) => holds(&array.elem, owner, is_indirect),
        Type::Group(group) => holds(&group.elem, owner, is_indirect),
        Type::Tuple(tuple) => tuple.elems.iter().any(|item| holds(item, owner, is_indirect)),
        Type::Path(path) => path.path.segments.last().is_some_and(|last| match &last.arguments {
            _ if path.path.segments.len() == 1 && (last.ident == *owner || last.ident == "Self") => is_indirect,
            PathArguments::AngleBracketed(inside) if HOLDERS.iter().any(|holder| last.ident == holder) => {
                let is_indirect = is_indirect || (last.ident != "Option" && last.ident != "Result");
                inside
                    .args
                    .iter()
                    .any(|item| matches!(item, GenericArgument::Type(ty) if holds(ty, owner, is_indirect)))
            }
            _ => false,
        }),
        _ => false,
    }
}
