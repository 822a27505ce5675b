//! Makes `docs/workarounds.md` from the rule table, and keeps it current.

use std::fmt::Write;
use std::{env, fs};

use cladding::{Evidence, Policy, Remedy, Result, Rule, Rules, Stack, Standing};
use libtest_mimic::Trial;

use crate::support::plain;

const INTRODUCTION: &str = "\
# Workarounds

Start-up applies every rule that matches a device of the context; `cladding devices` shows which do.
`CLADDING_LAYERS=-NAME` switches off a rule or a layer, and `+NAME` adds its layer on any device.
Strings match in any letter case. No rule changes numerical results. [Layers](layers.md) describes each
layer, and how to write a rule.

This page is made from the rule table by `UPDATE_DOCS=1 cargo test --test suite policies::page`.
";

const SECTIONS: [(Evidence, &str, &str); 4] = [
    (
        Evidence::Specified,
        "Allowed by the specification",
        "Any driver may behave like this, and the mock does.",
    ),
    (Evidence::Seen, "Seen on a real driver", "The source says on which."),
    (
        Evidence::Reported,
        "Reported by others, and only modelled",
        "The defect and its cure are tested on a persona of the mock, and neither on the driver itself.",
    ),
    (
        Evidence::Assumed,
        "Assumed",
        "The symptom or the affected driver is unconfirmed. Where there is a model, it is our guess.",
    ),
];

pub(super) fn trials() -> Vec<Trial> {
    plain![
        the_page_of_workarounds_is_current,
        the_page_of_layers_lists_the_catalogue_in_the_order_of_a_stack
    ]
}

fn row(rule: &Rule) -> String {
    let devices = match &rule.excludes {
        Some(spared) => format!("{}; except if {spared}", rule.matches),
        None => rule.matches.to_string(),
    };
    let remedy = match &rule.remedy {
        Remedy::Layer(policy) => format!("`{}`", policy.name()),
        Remedy::Rank(Standing::Last) => "ranked last".into(),
        _ => "ranked after native drivers".into(),
    };
    format!("| `{}` | {devices} | {} | {remedy} | {} |\n", rule.id, rule.symptom, rule.source)
}

fn page() -> String {
    let (rules, mut page) = (Rules::builtin(), INTRODUCTION.to_owned());
    for (evidence, title, meaning) in SECTIONS {
        let heading = "| Rule | Devices | Symptom | Remedy | Source |\n|---|---|---|---|---|";
        writeln!(page, "\n## {title}\n\n{meaning}\n\n{heading}").unwrap();
        page.extend(rules.rules().iter().filter(|rule| rule.evidence == evidence).map(row));
    }
    page
}

fn the_page_of_workarounds_is_current() -> Result<()> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/workarounds.md");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, page()).unwrap();
    }
    let saved = fs::read_to_string(path).unwrap();
    assert!(
        saved.lines().eq(page().lines()),
        "run `UPDATE_DOCS=1 cargo test --test suite policies::page`"
    );
    Ok(())
}

fn the_page_of_layers_lists_the_catalogue_in_the_order_of_a_stack() -> Result<()> {
    let stack: Stack = Rules::builtin().layers().iter().cloned().collect();
    let row = |layer: &Policy| format!("| `{}` | {:?} ", layer.name(), layer.place());
    let page = include_str!("../../../docs/layers.md").lines();
    let table = page.skip_while(|line| !line.starts_with("| Layer |")).skip(2);
    let rows = table.take_while(|line| !line.is_empty());
    let listed = rows.map(|row| row.split('|').take(3).collect::<Vec<_>>().join("|"));
    assert_eq!(Vec::from_iter(listed), Vec::from_iter(stack.policies().iter().map(row)));
    Ok(())
}
