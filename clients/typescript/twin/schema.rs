//! Random schemas, and changes to them.

use anyhow::Result;
use cityrp_net::{Descriptor, Layout, Lifecycle, Registry, Schema, Scope};
use fastrand::Rng;

use crate::values;

pub const GROUP: &str = "police";
pub const CLASSES: [&str; 2] = ["car", "__proto__"];
const NAMES: [&str; 4] = ["__proto__", "constructor", "größe", "$x"];

/// The seed of each var, and that of its codec.
#[derive(Clone)]
pub struct Plan {
    layout: Layout,
    lifecycle: Lifecycle,
    vars: Vec<(u64, u64)>,
}

impl Plan {
    pub fn new(rng: &mut Rng) -> Result<Self> {
        let layout = Layout::new(rng.u32(2..7), rng.u32(4..14))?.with_user_id_bits(rng.u32(6..=32))?;
        let lifecycle = if rng.u8(..4) == 0 { Lifecycle::External } else { Lifecycle::Managed };
        let vars = (0..rng.usize(6..18)).map(|_| (rng.u64(..), rng.u64(..))).collect();
        Ok(Self { layout, lifecycle, vars })
    }

    /// Adds a var, removes one, or gives one another codec.
    pub fn change(&mut self, rng: &mut Rng) {
        let at = rng.usize(..self.vars.len());
        match rng.u8(..3) {
            0 if self.vars.len() > 1 => drop(self.vars.remove(at)),
            1 => self.vars[at].1 = rng.u64(..),
            _ => self.vars.push((rng.u64(..), rng.u64(..))),
        }
    }

    /// A var that seal refuses is left out.
    pub fn seal(&self) -> Result<Schema> {
        let mut registry = Registry::new();
        registry.layout(self.layout).lifecycle(self.lifecycle).group(GROUP).class(CLASSES[0]).class(CLASSES[1]);
        for &(seed, codec_seed) in &self.vars {
            let mut amended = registry.clone();
            self.declare(&mut amended, seed, codec_seed);
            if amended.seal().is_ok() {
                registry = amended;
            }
        }
        Ok(registry.seal()?)
    }

    fn declare(&self, registry: &mut Registry, seed: u64, codec_seed: u64) {
        let rng = &mut Rng::with_seed(seed);
        let name = NAMES.get(rng.usize(..48)).map_or_else(|| format!("v{:x}", seed as u16), |name| name.to_string());
        let role = rng.u8(..20);
        // What a client writes keeps its codec, since clients may differ in what they make of a value under another.
        let codec_rng = &mut Rng::with_seed(if role >= 14 { !seed } else { codec_seed });
        let codec = if role < 5 { values::numeric_codec(codec_rng) } else { values::codec(codec_rng) };
        let scope =
            rng.choice([Scope::Global, Scope::Player, Scope::LocalPlayer, Scope::Vehicle]).filter(|_| rng.bool());
        let mut var = registry.var(&name).scope(scope.unwrap_or(Scope::Entity)).codec(codec.clone());
        if rng.u8(..4) == 0 {
            var = var.default(values::value(codec_rng, &codec, self.layout));
        }
        let _ = match role {
            0 | 1 => var.unreliable().smooth(),
            2 => var.smooth(),
            5 => var.unreliable(),
            6 => var.owner(),
            7 => var.group(GROUP),
            8 => var.pvs(),
            9 => var.no_sync(),
            14 | 15 => var.client_owned().debounce(0.05),
            16 => var.owner().predictable(),
            17 => var.no_sync().client_owned(),
            18 => var.request(values::codec(rng)),
            19 => var.player().codec(Descriptor::array(Descriptor::Integer(5), 2)).input(),
            _ => var,
        };
    }
}
