//! What the verdicts of `cladding doctor` amount to, as text and as JSON.

use std::fmt;

use cladding::Plan;
use cladding_conformance::{Case, Course, Deviation, Verdict};
use serde_json::{Map, Value, json};

pub(super) struct Diagnosis {
    pub(super) plan: Plan,
    pub(super) rows: Vec<Row>,
}

pub(super) struct Row {
    pub(super) case: &'static Case,
    pub(super) bare: Verdict,
    pub(super) layered: Verdict,
    pub(super) deviation: Option<&'static Deviation>,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Passed,
    Skipped,
    Mended,
    Known,
    Unknown,
}

/// Each outcome with its name in JSON and in the totals, and the heading of its cases.
const OUTCOMES: [(Outcome, &str, Option<&str>); 5] = [
    (Outcome::Passed, "passed", None),
    (Outcome::Skipped, "skipped", Some("Skipped")),
    (Outcome::Mended, "mended", Some("The driver gets these wrong, and the layers mend them")),
    (Outcome::Known, "known", Some("These are left, and are known faults of the driver")),
    (Outcome::Unknown, "unexplained", Some("These are left, and are unexplained")),
];

impl Row {
    fn outcome(&self) -> Outcome {
        match &self.layered {
            Verdict::Skipped(_) => Outcome::Skipped,
            Verdict::Passed if !self.bare.is_fault() => Outcome::Passed,
            Verdict::Passed if !self.is_left_to_chance() => Outcome::Mended,
            _ if self.explanation().is_some() => Outcome::Known,
            _ => Outcome::Unknown,
        }
    }

    /// Whether the driver has a fault here that comes and goes, whatever the layers.
    fn is_left_to_chance(&self) -> bool {
        self.deviation.is_some_and(|known| known.course == Course::Erratic && !known.is_mended)
    }

    /// A fault that only the layers bring about is not the driver's.
    fn explanation(&self) -> Option<&'static str> {
        let is_drivers =
            self.bare.is_fault() || self.layered.is_fault() && self.is_left_to_chance();
        self.deviation.filter(|_| is_drivers).map(|known| known.explanation)
    }
}

impl Diagnosis {
    fn with(&self, outcome: Outcome) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(move |row| row.outcome() == outcome)
    }

    pub(super) fn has_unknown_fault(&self) -> bool {
        self.with(Outcome::Unknown).next().is_some()
    }

    pub(super) fn to_json(&self) -> Value {
        let device = &self.plan.devices[0];
        let case = |row: &Row| {
            json!({
                "name": row.case.name(),
                "outcome": OUTCOMES.iter().find(|known| known.0 == row.outcome()).map(|known| known.1),
                "required": row.case.is_required(),
                "bare": row.bare,
                "layered": row.layered,
                "explanation": row.explanation(),
            })
        };
        let totals =
            OUTCOMES.map(|(outcome, name, _)| (name.into(), self.with(outcome).count().into()));
        json!({
            "device": device.name(),
            "platform": device.info().platform.name,
            "driver_version": device.info().driver_version,
            "layers": self.plan.stack.policies().iter().map(|policy| policy.name()).collect::<Vec<_>>(),
            "totals": Map::from_iter(totals),
            "cases": self.rows.iter().map(case).collect::<Vec<_>>(),
        })
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = &self.plan.devices[0];
        writeln!(f, "device: {device}")?;
        writeln!(f, "driver: {}", device.info().driver_version.trim())?;
        writeln!(f, "layers: {}", self.plan.stack)?;
        let mut totals = Vec::new();
        for (outcome, name, heading) in OUTCOMES {
            let count = self.with(outcome).count();
            totals.push(format!("{count} {name}"));
            if let Some(heading) = heading.filter(|_| count > 0) {
                writeln!(f, "\n{heading}:")?;
                self.with(outcome).try_for_each(|row| write!(f, "{row}"))?;
            }
        }
        write!(f, "\n{} cases: {}", self.rows.len(), totals.join(", "))
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.case.name();
        if let Verdict::Skipped(why) = &self.layered {
            return writeln!(f, "  {name}: {why}");
        }
        let leeway =
            if self.case.is_required() { "" } else { " (the specification leaves this open)" };
        writeln!(f, "  {name}{leeway}")?;
        let mut line = |label: &str, text: &dyn fmt::Display| {
            writeln!(f, "    {label:9}{}", text.to_string().replace('\n', "\n             "))
        };
        line("bare:", &self.bare)?;
        if self.layered.is_fault() && self.layered != self.bare {
            line("layered:", &self.layered)?;
        }
        self.explanation().map_or(Ok(()), |why| line("why:", &why))
    }
}
