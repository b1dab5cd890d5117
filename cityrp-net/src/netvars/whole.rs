//! Reading and writing a whole struct, a field at a time.

use cityrp_manifest::__private::{Rewrite, rewrite};

use crate::handle::{Locate, Locator};
use crate::{Key, Server, Value, VarError, VarErrorKind, VarKey, World};

/// One var must not cost the others, so one that cannot be read counts as unset.
pub fn read_field<K: VarKey>(world: &World, target: impl Locate, key: K) -> Result<Option<K::Value>, VarError> {
    world.read(target.locator(), key).or_else(|error| match error.kind() {
        VarErrorKind::StaleHandle => Err(error),
        _ => Ok(None),
    })
}

/// What a field reads as when it has no value and no default.
pub fn zero<T, On, Role>(key: Key<T, On, Role>) -> Result<T, VarError> {
    key.zero()
        .ok_or_else(|| VarError::new(&key.label(), VarErrorKind::Unreadable, "it is unset, and its type has no zero"))
}

/// What a write will do with a field, once every field has been checked.
pub enum Plan {
    Leave,
    Set,
    /// The field's changes, with what the var holds beyond the field.
    Merge(Value),
}

/// The first pass of a write. `unset` gives what the field reads as when its var does not give it a value.
#[inline(always)]
pub fn plan_field<F, T, On, Role>(
    server: &mut Server,
    target: impl Locate,
    key: Key<T, On, Role>,
    field: &F,
    is_var: bool,
    value_of: fn(&F) -> Option<&T>,
    unset: fn() -> Result<F, VarError>,
) -> Result<Plan, VarError> {
    if !is_var {
        return Ok(Plan::Leave);
    }
    let (locator, value) = (target.locator(), value_of(field));
    // A var that cannot be found is reported by the check of the set.
    if matches!(server.read(locator, key.exactness()), Ok(Some(false)))
        && let Some(plan) = plan_rewrite(server, locator, key, unset().ok().as_ref().and_then(value_of), value)?
    {
        return Ok(plan);
    }
    Ok(if server.is_needless(locator, key, value)? { Plan::Leave } else { Plan::Set })
}

/// For a var that holds more than its field. `None` if the field is simply set.
#[cold]
fn plan_rewrite<T, On, Role>(
    server: &mut Server,
    locator: Locator,
    key: Key<T, On, Role>,
    fallback: Option<&T>,
    value: Option<&T>,
) -> Result<Option<Plan>, VarError> {
    let var = server.find(key)?.clone();
    let held = server.read(locator, &var)?.unwrap_or_default();
    match rewrite(key, &var, &held, fallback, value) {
        Rewrite::Unchanged => Ok(Some(Plan::Leave)),
        Rewrite::Replaced => Ok(None),
        Rewrite::Merged(merged) => server.is_needless(locator, &var, Some(&merged)).map(|_| Some(Plan::Merge(merged))),
        Rewrite::Lossy => {
            let cause = "it holds a value that its field cannot, which this change would lose: \
                         to replace it, set this var alone";
            Err(VarError::new(var.name(), VarErrorKind::Unreadable, cause))
        }
    }
}

/// The second pass of a write.
pub fn write_field<T, On, Role>(
    server: &mut Server,
    target: impl Locate,
    key: Key<T, On, Role>,
    value: Option<&T>,
    plan: Plan,
) -> Result<(), VarError> {
    match plan {
        Plan::Leave => Ok(()),
        Plan::Set => server.write(target.locator(), key, value).map(drop),
        Plan::Merge(merged) => server.write(target.locator(), &key.label(), Some(&merged)).map(drop),
    }
}
