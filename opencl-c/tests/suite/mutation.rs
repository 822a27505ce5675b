//! Damaged programs get diagnostics: no panic, stack overflow or hang.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn this into a fuzzer.

use std::fs;
use std::path::Path;

use cladding_opencl_c::{Options, Source, Target, compile, link};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

#[derive(Clone, Copy, Debug)]
enum Damage {
    /// Puts a piece of any program in the place of one of this program.
    Replace(Index),
    /// The same with a word for a word, which often still parses.
    Rename(Index),
    Insert(Index, usize),
    Delete(usize),
    Repeat(usize),
    Character(char),
}

fn damage() -> impl Strategy<Value = Damage> {
    prop_oneof![
        2 => any::<Index>().prop_map(Damage::Replace),
        6 => any::<Index>().prop_map(Damage::Rename),
        2 => (any::<Index>(), 1..8_usize).prop_map(|(from, length)| Damage::Insert(from, length)),
        2 => (1..6_usize).prop_map(Damage::Delete),
        1 => (1..8_usize).prop_map(Damage::Repeat),
        1 => any::<char>().prop_map(Damage::Character),
    ]
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Words, and the single characters between them.
fn pieces(mut text: &str) -> Vec<String> {
    let mut all = Vec::new();
    while let Some(first) = text.chars().next() {
        let end = text.find(|c| !is_word(c)).unwrap_or(text.len()).max(first.len_utf8());
        all.push(text[..end].to_owned());
        text = &text[end..];
    }
    all
}

/// Each test kernel with the declarations before it, and each program of the diagnostics table.
fn corpus() -> Vec<Vec<String>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/language");
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut programs = Vec::new();
    for path in paths {
        let mut declarations = String::new();
        for paragraph in fs::read_to_string(path).unwrap().split("\n\n") {
            if paragraph.starts_with("TEST") {
                programs.extend(vec![pieces(&format!("{declarations}{paragraph}")); 8]);
            } else {
                declarations += &format!("{paragraph}\n");
            }
        }
    }
    for line in include_str!("../diagnostics.txt").lines() {
        let Some((text, _)) = line.split_once(" //~ ") else {
            continue;
        };
        let start = if text.starts_with('{') { "kernel void k(global int *g) " } else { "" };
        programs.push(pieces(&format!("{start}{text}")));
    }
    programs
}

#[test]
fn damaged_programs_never_crash_the_compiler() {
    let corpus = corpus();
    let all = corpus.concat();
    let words: Vec<_> = all.iter().filter(|piece| piece.starts_with(is_word)).collect();
    let headers = [Source::new("check.h", include_str!("../language/check.h"))];
    let options = ["", "-cl-std=CL3.0", "-cl-std=CL3.0 -DAT_RUN_TIME"]
        .map(|text| Options::parse(text).unwrap());

    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        (config.rng_seed, config.cases) = (RngSeed::Fixed(1), 3000);
    }
    let cases =
        (any::<Index>(), any::<Index>(), prop::collection::vec((any::<Index>(), damage()), 1..4));
    let result = TestRunner::new(config).run(&cases, |(program, option, damages)| {
        let mut text = program.get(&corpus).clone();
        for (at, damage) in damages {
            text.push("\n".to_owned());
            let at = at.index(text.len());
            let span = |length: usize| at..text.len().min(at + length);
            let (range, new) = match damage {
                Damage::Replace(from) => (span(1), vec![from.get(&all).clone()]),
                Damage::Rename(from) => {
                    let word =
                        (at..text.len()).find(|&at| text[at].starts_with(is_word)).unwrap_or(at);
                    (word..word + 1, vec![(*from.get(&words)).clone()])
                }
                Damage::Insert(from, length) => (
                    span(0),
                    all.iter().skip(from.index(all.len())).take(length).cloned().collect(),
                ),
                Damage::Delete(length) => (span(length), Vec::new()),
                Damage::Repeat(length) => (span(0), text[span(length)].to_vec()),
                Damage::Character(c) => (span(0), vec![c.to_string()]),
            };
            text.splice(range, new);
        }
        let source = Source::from(text.concat().as_str());
        let built = std::panic::catch_unwind(|| {
            let object = compile(&source, &headers, option.get(&options), &Target::default())?;
            link(&[object]).map(drop)
        });
        let is_explained = built.is_ok_and(|built| built.err().is_none_or(|log| !log.is_empty()));
        prop_assert!(is_explained, "{}", source.text());
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}
