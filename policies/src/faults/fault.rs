//! One fault: which call it strikes, how, and with what code; and its text.

use std::fmt;
use std::str::FromStr;

use cladding_core::backend::{CommandKind, Generator};
use cladding_core::{BuildLog, Code, Error, Result, ensure, error};

use super::Call;

const MILLION: u32 = 1_000_000;

/// A failure to inject.
///
/// | Text | Meaning |
/// |---|---|
/// | `memory@3` | the third memory object cannot be created |
/// | `memory@3:first-use` | it is created, and the first command that uses it is refused |
/// | `launch@2:event` | the second launch is accepted, and its event fails |
/// | `launch@2:lost` | the device is lost there: this call and all later ones fail |
/// | `build@1:CL_OUT_OF_HOST_MEMORY` | the first build fails with that code |
/// | `write@5%7` | each write fails with a chance of 5 percent, by seed 7 |
/// | `memory-limit=1048576` | memory objects may take that many bytes in all |
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fault {
    call: Call,
    trigger: Trigger,
    pub(super) manner: Manner,
    code: Option<Code>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Trigger {
    Nth(u64),
    Chance { per_million: u32, seed: u64 },
    MemoryLimit(u64),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Manner {
    AtOnce,
    FirstUse,
    Event,
    Lost,
}

const MANNERS: [(Manner, &str); 3] =
    [(Manner::FirstUse, "first-use"), (Manner::Event, "event"), (Manner::Lost, "lost")];

impl Manner {
    fn suits(self, call: Call) -> bool {
        match self {
            Self::FirstUse => call == Call::CreateMemory,
            Self::Event => matches!(call, Call::Command(_)),
            // A refused unmap would leave the memory mapped for good.
            Self::AtOnce => call != Call::Command(CommandKind::Unmap),
            Self::Lost => true,
        }
    }
}

impl Fault {
    /// Fails the `n`th call of a kind, counted from 1.
    pub fn nth(call: impl Into<Call>, n: u64) -> Self {
        Self::new(call.into(), Trigger::Nth(n))
    }

    /// Fails each call of a kind with a probability from 0 to 1. The seed decides which.
    pub fn by_chance(call: impl Into<Call>, probability: f64, seed: u64) -> Self {
        let per_million = (probability.clamp(0.0, 1.0) * f64::from(MILLION)).round() as u32;
        Self::new(call.into(), Trigger::Chance { per_million, seed })
    }

    /// Refuses a memory object that would bring those of its context to more than `bytes`.
    pub fn memory_limit(bytes: u64) -> Self {
        Self::new(Call::CreateMemory, Trigger::MemoryLimit(bytes))
    }

    /// Every way in which the `n`th call of a kind can fail.
    pub fn all(call: Call, n: u64) -> impl Iterator<Item = Self> {
        let plain = Self::nth(call, n);
        let codes = call.codes()[1..].iter().map(move |&it| plain.with_code(it));
        let at_once = [plain].into_iter().chain(codes);
        let at_once = at_once.filter(move |_| Manner::AtOnce.suits(call));
        let later = MANNERS.into_iter().filter(move |it| it.0.suits(call));
        at_once.chain(later.map(move |(manner, _)| plain.in_manner(manner)))
    }

    /// Lets a memory object be created, and refuses the first command that uses it. Other calls
    /// still fail at once.
    #[must_use]
    pub fn at_first_use(self) -> Self {
        self.in_manner(Manner::FirstUse)
    }

    /// Accepts a command and fails its event. Other calls still fail at once.
    ///
    /// As on a GPU the failure spreads: each later command of the context fails too, until a
    /// blocking call has returned the error. The thread that enqueued it is told in any case.
    #[must_use]
    pub fn through_event(self) -> Self {
        self.in_manner(Manner::Event)
    }

    /// Loses the device: from this call on, the context only lets its objects be released.
    #[must_use]
    pub fn losing_device(self) -> Self {
        self.in_manner(Manner::Lost)
    }

    /// Fails with this code, and not with the call's [most usual](Call::codes).
    #[must_use]
    pub fn with_code(self, code: Code) -> Self {
        let code = Some(code).filter(|code| code.0 < 0);
        Self { code, ..self }
    }

    /// The code with which it fails.
    pub fn code(&self) -> Code {
        self.code.unwrap_or(match self.manner {
            Manner::AtOnce | Manner::FirstUse => self.call.codes()[0],
            Manner::Event | Manner::Lost => Code::OUT_OF_RESOURCES,
        })
    }

    fn new(call: Call, trigger: Trigger) -> Self {
        let refusable = Manner::AtOnce.suits(call);
        Self {
            call,
            trigger,
            manner: if refusable { Manner::AtOnce } else { Manner::Event },
            code: None,
        }
    }

    fn in_manner(self, manner: Manner) -> Self {
        let manner = if manner.suits(self.call) { manner } else { self.manner };
        Self { manner, ..self }
    }

    pub(super) fn strikes(&self, call: Call, number: u64) -> bool {
        self.call == call
            && match self.trigger {
                Trigger::Nth(n) => n == number,
                Trigger::Chance { per_million, seed } => {
                    let of_this_call = Generator::new(seed).draw() ^ number;
                    Generator::new(of_this_call).below(MILLION) < per_million
                }
                Trigger::MemoryLimit(_) => false,
            }
    }

    pub(super) fn refuses_memory(&self, bytes: u128) -> bool {
        matches!(self.trigger, Trigger::MemoryLimit(limit) if bytes > limit.into())
    }

    pub(super) fn error(self) -> Error {
        let error = Error::carrying(self.code(), Injected(self));
        if self.code() != Code::BUILD_PROGRAM_FAILURE {
            return error;
        }
        error.with_logs(vec![BuildLog {
            device: "every device".into(),
            text: "error: the test has made this build fail".into(),
        }])
    }
}

/// The [payload](Error::payload) of an error that a fault has caused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Injected(pub Fault);

impl fmt::Display for Injected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the fault `{}` was injected", self.0)
    }
}

impl std::error::Error for Injected {}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.trigger {
            Trigger::Nth(n) => write!(f, "{}@{n}", self.call),
            Trigger::Chance { per_million, seed } => {
                let percent = f64::from(per_million) / f64::from(MILLION / 100);
                write!(f, "{}@{percent}%{seed}", self.call)
            }
            Trigger::MemoryLimit(bytes) => write!(f, "memory-limit={bytes}"),
        }?;
        if let Some((_, name)) = MANNERS.iter().find(|it| it.0 == self.manner) {
            write!(f, ":{name}")?;
        }
        self.code.map_or(Ok(()), |code| write!(f, ":{code}"))
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Fault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            error!(INVALID_VALUE, "`{text}` is no fault").with_cure(
                "write CALL@N with N from 1, or CALL@PERCENT%SEED, or memory-limit=BYTES, \
                 then perhaps :first-use, :event or :lost, and :CL_CODE",
            )
        };
        let mut parts = text.trim().split(':');
        let head = parts.next().unwrap_or_default();
        let fault = match head.split_once('@') {
            Some((call, when)) => parse_trigger(call.parse()?, when),
            None => (head.strip_prefix("memory-limit="))
                .and_then(|bytes| bytes.parse().ok().map(Self::memory_limit)),
        };
        parts.try_fold(fault.ok_or_else(malformed)?, |fault, part| {
            if let Some(&(manner, _)) = MANNERS.iter().find(|it| it.1.eq_ignore_ascii_case(part)) {
                let call = fault.call;
                ensure!(manner.suits(call), INVALID_VALUE, "`{call}` cannot fail by `{part}`");
                return Ok(fault.in_manner(manner));
            }
            let code = Code::try_from(part.to_uppercase()).ok();
            let code = code.filter(|code| code.0 < 0).ok_or_else(malformed)?;
            Ok(fault.with_code(code))
        })
    }
}

fn parse_trigger(call: Call, when: &str) -> Option<Fault> {
    let Some((percent, seed)) = when.split_once('%') else {
        return when.parse().ok().filter(|&n| n > 0).map(|n| Fault::nth(call, n));
    };
    let percent: f64 = percent.parse().ok().filter(|it: &f64| (0.0..=100.0).contains(it))?;
    let seed = if seed.is_empty() { 0 } else { seed.parse().ok()? };
    Some(Fault::by_chance(call, percent / 100.0, seed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fault_survives_its_text() {
        let others = [
            Fault::by_chance(Call::Flush, 0.0125, 9).losing_device(),
            Fault::memory_limit(64).at_first_use(),
            Fault::nth(Call::Wait, 1).with_code(Code(-9999)),
        ];
        for fault in Call::all().flat_map(|it| Fault::all(it, 2)).chain(others) {
            assert_eq!(fault.to_string().parse::<Fault>().unwrap(), fault);
        }
    }

    #[test]
    fn text_that_would_inject_nothing_is_refused() {
        for text in ["", "launch", "launch@0", "lunch@1", "build@1:event", "read@101%", "read@1:0"]
        {
            assert!(text.parse::<Fault>().is_err(), "{text}");
        }
    }

    #[test]
    fn chance_strikes_about_as_often_as_asked() {
        let fault = Fault::by_chance(Call::Build, 0.25, 1);
        let struck = (1..=4000).filter(|&n| fault.strikes(Call::Build, n)).count();
        assert!((900..1100).contains(&struck), "{struck}");
    }
}
