//! Schedules: the one source of every choice that the mock makes.

use std::fmt;
use std::str::FromStr;

use cladding_core::backend::Generator;
use cladding_core::{Error, error};

/// Decides the order of commands and work-groups, and when callbacks fire.
///
/// The default takes the first option at each choice: only what the host waits for runs, oldest
/// first. As text, a schedule is a seed, or `v1:` and its choices. Both forms keep their meaning.
///
/// ```
/// use cladding_mock::Schedule;
///
/// assert_eq!("17".parse::<Schedule>()?, Schedule::Seed(17));
/// assert_eq!("v1:0.2".parse::<Schedule>()?, Schedule::Choices(vec![0, 2]));
/// # Ok::<(), cladding_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Schedule {
    /// Draws each choice from a [`Generator`].
    Seed(u64),
    /// Takes these options, each modulo the number that there are, and afterwards the first.
    Choices(Vec<u32>),
}

impl Default for Schedule {
    fn default() -> Self {
        Self::Choices(Vec::new())
    }
}

impl From<u64> for Schedule {
    fn from(seed: u64) -> Self {
        Self::Seed(seed)
    }
}

impl Schedule {
    /// The schedule that makes these choices again.
    pub fn replaying(choices: &[Choice]) -> Self {
        let end = choices.iter().rposition(|choice| choice.taken != 0);
        let needed = &choices[..end.map_or(0, |last| last + 1)];
        Self::Choices(needed.iter().map(|choice| choice.taken).collect())
    }

    /// The schedule after the one that made these choices, in a walk that starts at the default
    /// and visits every order once.
    pub fn following(choices: &[Choice]) -> Option<Self> {
        let is_open = |choice: &Choice| choice.taken + 1 < choice.options;
        let mut next = choices[..=choices.iter().rposition(is_open)?].to_vec();
        next.last_mut()?.taken += 1;
        Some(Self::replaying(&next))
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Seed(seed) => seed.fmt(f),
            Self::Choices(choices) => {
                let choices: Vec<_> = choices.iter().map(u32::to_string).collect();
                write!(f, "v1:{}", choices.join("."))
            }
        }
    }
}

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // A saved case is often the first line of a file, and so behind its byte order mark.
        let text = text.trim_start_matches('\u{feff}').trim();
        let parsed = match text.split_once(':') {
            None => text.parse().map(Self::Seed).ok(),
            Some(("v1", choices)) => {
                let choices = choices.split_terminator('.').map(|it| it.parse().ok());
                choices.collect::<Option<_>>().map(Self::Choices)
            }
            Some(_) => None,
        };
        parsed.ok_or_else(|| {
            error!(INVALID_VALUE, "`{text}` is no schedule that this version knows")
                .with_cure("give a seed such as 17, or saved choices such as v1:0.2.1")
        })
    }
}

/// One decision that the mock made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    /// The option that it took, from 0.
    pub taken: u32,
    /// How many options a walk over every order tries.
    pub options: u32,
}

/// The choices of one run.
#[derive(Debug)]
pub(crate) struct Chooser {
    schedule: Schedule,
    generator: Generator,
    count: usize,
    made: Vec<Choice>,
}

impl Chooser {
    /// Past this many, choices are no longer kept, and only the seed replays the run.
    const MOST_KEPT: usize = 1 << 16;

    pub(crate) fn new(schedule: Schedule) -> Self {
        let seed = match schedule {
            Schedule::Seed(seed) => seed,
            Schedule::Choices(_) => 0,
        };
        Self { schedule, generator: Generator::new(seed), count: 0, made: Vec::new() }
    }

    /// A number below `bound`, of which a walk over every order tries the first `options`.
    pub(crate) fn choose(&mut self, bound: u32, options: u32) -> u32 {
        let taken = match &self.schedule {
            Schedule::Seed(_) => self.generator.below(bound),
            Schedule::Choices(choices) => choices.get(self.count).map_or(0, |it| it % bound),
        };
        self.count += 1;
        if self.count <= Self::MOST_KEPT {
            self.made.push(Choice { taken, options });
        }
        taken
    }

    pub(crate) fn made(&self) -> Option<Vec<Choice>> {
        (self.count <= Self::MOST_KEPT).then(|| self.made.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_walk_visits_each_combination_once() {
        let (mut seen, mut next) = (Vec::new(), Some(Schedule::default()));
        while let Some(schedule) = next {
            let mut chooser = Chooser::new(schedule);
            seen.push([chooser.choose(2, 2), chooser.choose(3, 3)]);
            next = Schedule::following(&chooser.made().unwrap());
        }
        assert_eq!(seen, [[0, 0], [0, 1], [0, 2], [1, 0], [1, 1], [1, 2]]);
    }

    #[test]
    fn text_from_another_version_is_refused() {
        for text in ["v2:1", "v1:x", "", "-1"] {
            assert!(text.parse::<Schedule>().is_err(), "{text}");
        }
        assert_eq!("v1:".parse::<Schedule>().unwrap(), Schedule::default());
    }
}
