//! Members that are added to enums which others declared.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use cityrp_wire::{Descriptor, Field, Member, Value};

use crate::var::Declaration;

/// The members for every enum or variant that has this codec.
pub(crate) type Addition = (Descriptor, Vec<Member>);

/// The declaration with its own added members and those of `by_type`. The error says why they cannot be added.
pub(crate) fn with_members(var: &Declaration, by_type: &[Addition]) -> Result<Declaration, &'static str> {
    // A codec that fails its check is reported as it was declared.
    if (by_type.is_empty() && var.added_members.is_empty()) || var.codec.check().is_err() {
        return Ok(var.clone());
    }
    let mut own = None;
    if !var.added_members.is_empty() {
        let mut choices = Vec::new();
        outermost_choices(&var.codec, &mut choices);
        let first = *choices.first().ok_or("members were added, but its codec has no enum")?;
        if choices.iter().any(|&choice| choice != first) {
            return Err("members were added, but its codec has several enums: add them to one type instead");
        }
        own = Some((first.clone(), var.added_members.clone()));
    }
    let codec = extend(&var.codec, &by_type.iter().chain(&own).collect::<Vec<_>>())?;
    Ok(Declaration { codec, added_members: Vec::new(), ..var.clone() })
}

fn outermost_choices<'c>(codec: &'c Descriptor, found: &mut Vec<&'c Descriptor>) {
    match codec {
        Descriptor::Enum(_) | Descriptor::Variant(_) => found.push(codec),
        Descriptor::Optional(of) | Descriptor::Array { of, .. } | Descriptor::List { of, .. } => {
            outermost_choices(of, found);
        }
        Descriptor::Map { key, of, .. } => [key, of].into_iter().for_each(|inner| outermost_choices(inner, found)),
        Descriptor::Struct(fields) => fields.iter().for_each(|field| outermost_choices(field.codec(), found)),
        _ => {}
    }
}

fn extend(codec: &Descriptor, additions: &[&Addition]) -> Result<Descriptor, &'static str> {
    let added = additions.iter().filter(|(target, _)| target == codec).flat_map(|(_, members)| members);
    let inner = |codec: &Descriptor| extend(codec, additions);
    Ok(match codec {
        Descriptor::Enum(declared) => {
            let mut members = declared.to_vec();
            let mut known: BTreeSet<Value> = declared.iter().map(Value::from).collect();
            members.extend(added.filter(|&member| known.insert(member.into())).cloned());
            Descriptor::enumeration(members)
        }
        Descriptor::Variant(declared) => {
            let mut cases = extend_fields(declared, additions)?;
            let mut known: BTreeSet<&str> = declared.iter().map(Field::name).collect();
            for member in added {
                let Member::Text(name) = member else { return Err("a member that is added to a variant must be text") };
                if known.insert(name.as_str()) {
                    cases.push((name.as_str(), Descriptor::Nil));
                }
            }
            Descriptor::variant(cases)
        }
        Descriptor::Struct(fields) => Descriptor::structure(extend_fields(fields, additions)?),
        Descriptor::Optional(of) => Descriptor::optional(inner(of)?),
        Descriptor::Array { of, len } => Descriptor::array(inner(of)?, *len),
        Descriptor::List { of, max } => Descriptor::list(inner(of)?, *max),
        Descriptor::Map { key, of, max } => Descriptor::map(inner(key)?, inner(of)?, *max),
        other => other.clone(),
    })
}

fn extend_fields<'f>(fields: &'f [Field], additions: &[&Addition]) -> Result<Vec<(&'f str, Descriptor)>, &'static str> {
    fields.iter().map(|field| Ok((field.name(), extend(field.codec(), additions)?))).collect()
}
