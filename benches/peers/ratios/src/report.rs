//! The figures, as a table and as JSON.

use serde_json::{Value, json};

/// Our cost and a peer's for the same work.
pub struct Figure {
    pub work: String,
    pub peer: &'static str,
    pub ours: f64,
    pub theirs: f64,
    pub unit: &'static str,
    pub target: f64,
}

impl Figure {
    /// Rounded down, so that rounding never meets a target.
    fn ratio(&self) -> f64 {
        (self.theirs / self.ours * 100.0).floor() / 100.0
    }
}

pub fn table(figures: &[Figure]) -> String {
    let number = |cost: f64| format!("{cost:.*}", if cost < 100.0 { 2 } else { 0 });
    let row = |figure: &Figure| {
        let Figure { work, peer, ours, theirs, unit, target } = figure;
        let (ours, theirs, ratio) = (number(*ours), number(*theirs), figure.ratio());
        let verdict = if ratio < *target { ", missed" } else { "" };
        format!("| {work} | {peer} | {ours} {unit} | {theirs} {unit} | {ratio:.2} | {target}{verdict} |\n")
    };
    let head = "| work | peer | cityrp | peer's | ratio | target |\n|---|---|--:|--:|--:|--:|\n";
    figures.iter().map(row).fold(head.into(), |table, row| table + &row)
}

pub fn json(figures: &[Figure]) -> Value {
    let object = |it: &Figure| json!({ "work": it.work, "peer": it.peer, "ratio": it.ratio(), "target": it.target });
    figures.iter().map(object).collect()
}
