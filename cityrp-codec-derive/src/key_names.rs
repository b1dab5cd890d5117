//! The names of the key constants of a `NetVars` struct.

use heck::ToShoutySnakeCase;
use syn::Ident;
use syn::ext::IdentExt;

/// `hitPoints` and `hit_points` give `HIT_POINTS`. Where that is no identifier or two fields would share it, as for
/// `_4x4` or for `_id` beside `id`, it is the field's name in capitals; and failing that, the name as it is.
pub(crate) fn key_names(fields: &[&Ident]) -> Vec<Ident> {
    let spellings: [fn(&str) -> String; 2] = [str::to_shouty_snake_case, str::to_uppercase];
    let mut keys: Vec<Option<Ident>> = vec![None; fields.len()];
    for spell in spellings {
        let unnamed = (0..fields.len()).filter(|&at| keys[at].is_none());
        let wanted: Vec<_> = unnamed.map(|at| (at, spell(&fields[at].unraw().to_string()))).collect();
        for (at, name) in &wanted {
            let is_shared = wanted.iter().any(|(other, same)| other != at && same == name);
            if !is_shared && !keys.iter().flatten().any(|key| key == name) {
                keys[*at] = syn::parse_str(name).ok();
            }
        }
    }
    let named = keys.into_iter().zip(fields).map(|(key, &field)| {
        let mut key = key.unwrap_or_else(|| field.clone());
        key.set_span(field.span());
        key
    });
    named.collect()
}
