//! The calls that a random program is made of. Many of them are invalid.

use cladding::backend::MapAccess;
use cladding::{MemoryFlags, Migration};
use proptest::prelude::*;
use proptest::sample::select;

/// A program has this many variables for memory objects, for queues and for guards.
pub(super) const OBJECTS: usize = 5;
pub(super) const QUEUES: usize = 3;
pub(super) const GUARDS: usize = 2;

/// The width and height of every image, and the grid as which a buffer is seen for a rectangle.
pub(super) const GRID: [usize; 2] = [4, 5];

/// The number of work-items of a launch.
pub(super) const ITEMS: usize = 8;

/// Sub-buffers start at multiples of this many elements, which is 512 bytes.
const STEP: usize = 128;

/// The elements are `u32`s, or pixels of four bytes. A number that is named `seed` stands for as
/// many different elements as are needed.
#[derive(Clone, Copy, Debug)]
pub(super) enum Call {
    Upload {
        slot: usize,
        len: usize,
        flags: MemoryFlags,
        seed: u32,
    },
    UploadImage {
        slot: usize,
        seed: u32,
    },
    Slice {
        slot: usize,
        parent: usize,
        start: usize,
        len: usize,
        flags: MemoryFlags,
    },
    Forget {
        slot: usize,
    },
    Read(View),
    Write {
        to: View,
        seed: u32,
        blocks: bool,
    },
    /// Starts a read, which the next `Collect` ends.
    ReadLater(View),
    Collect {
        awaits: bool,
    },
    Copy(View, View),
    Fill(View, u32),
    /// After a migration that discards, the object is filled with zeros.
    Migrate(usize, Migration),
    /// `to[i] = to[i] * 31 + from[i]`, or a launch of that with a flaw.
    Launch {
        to: usize,
        from: usize,
        flaw: Option<Flaw>,
    },
    /// Gives what is mapped, and then overwrites it if it may.
    Map {
        guard: usize,
        view: View,
        access: MapAccess,
        seed: u32,
    },
    /// Gives what is mapped, which nothing may have changed.
    Unmap {
        guard: usize,
    },
    /// Chooses the queue of the calls that follow.
    Use {
        queue: usize,
    },
    ReplaceQueue {
        is_unordered: bool,
    },
    /// Makes commands wait for a user event, until the next call that blocks.
    Hold,
    Barrier,
    Flush,
    Finish,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Flaw {
    UnevenGroups,
    MissingArgument,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct View {
    pub(super) slot: usize,
    pub(super) part: Part,
}

/// On an image, a range stands for the whole and a rectangle for a region.
#[derive(Clone, Copy, Debug)]
pub(super) enum Part {
    Whole,
    Range { start: usize, end: usize },
    Rect { origin: [usize; 2], size: [usize; 2] },
}

pub(super) fn elements(seed: u32, len: usize) -> Vec<u32> {
    (0..len as u32).map(|index| seed << 16 | index).collect()
}

/// Two views that mostly have one size, so that a copy between them is mostly valid.
fn views() -> impl Strategy<Value = (View, View)> + Clone {
    let size = prop_oneof![12 => [1..=2_usize, 1..=3], 1 => [0..=5_usize, 0..=5]];
    let start = prop_oneof![20 => 0..16_usize, 4 => STEP..STEP + 16, 1 => Just(usize::MAX - 40)];
    let view = |slot, form, start: usize, size @ [width, height]: [usize; 2]| View {
        slot,
        part: match form {
            0 => Part::Whole,
            1..=3 => Part::Range { start, end: start + width * height },
            _ => Part::Rect { origin: [start % 3, start / 3 % 4], size },
        },
    };
    let other_form = prop::option::weighted(0.2, 0..6);
    ([0..OBJECTS, 0..OBJECTS], 0..6, other_form, [start.clone(), start], size).prop_map(
        move |(slots, form, other_form, starts, size)| {
            (
                view(slots[0], form, starts[0], size),
                view(slots[1], other_form.unwrap_or(form), starts[1], size),
            )
        },
    )
}

fn flags() -> impl Strategy<Value = MemoryFlags> {
    use MemoryFlags as F;
    let rare = vec![
        F::READ_WRITE,
        F::READ_ONLY,
        F::ALLOC_HOST_PTR,
        F::HOST_READ_ONLY,
        F::HOST_WRITE_ONLY,
        F::HOST_NO_ACCESS,
        F::READ_ONLY | F::READ_WRITE,
    ];
    prop_oneof![3 => Just(F::empty()), 1 => select(rare)]
}

fn call() -> impl Strategy<Value = Call> {
    let (slot, guard, seed) = (|| 0..OBJECTS, || 0..GUARDS, || 0..1000_u32);
    let view = || views().prop_map(|pair| pair.0);
    let len = || select(vec![20, 20, 16, STEP + 20, STEP + 20, 2 * STEP + 20, 0]);
    let start = select(vec![0, 0, STEP, STEP, STEP, 2 * STEP, 1]);
    let access = select(vec![MapAccess::Read, MapAccess::Write, MapAccess::Overwrite]);
    let migration = select(vec![Migration::empty(), Migration::TO_HOST, Migration::DISCARD]);
    let flaw = prop::option::weighted(0.1, select(vec![Flaw::UnevenGroups, Flaw::MissingArgument]));
    prop_oneof![
        3 => (slot(), len(), flags(), seed())
            .prop_map(|(slot, len, flags, seed)| Call::Upload { slot, len, flags, seed }),
        1 => (slot(), seed()).prop_map(|(slot, seed)| Call::UploadImage { slot, seed }),
        6 => (slot(), slot(), start, len(), flags())
            .prop_map(|(slot, parent, start, len, flags)| Call::Slice { slot, parent, start, len, flags }),
        1 => slot().prop_map(|slot| Call::Forget { slot }),
        3 => view().prop_map(Call::Read),
        6 => (view(), seed(), prop::bool::weighted(0.3))
            .prop_map(|(to, seed, blocks)| Call::Write { to, seed, blocks }),
        4 => view().prop_map(Call::ReadLater),
        1 => any::<bool>().prop_map(|awaits| Call::Collect { awaits }),
        10 => views().prop_map(|(from, to)| Call::Copy(from, to)),
        5 => (view(), seed()).prop_map(|(to, value)| Call::Fill(to, value)),
        1 => (slot(), migration).prop_map(|(slot, how)| Call::Migrate(slot, how)),
        7 => (slot(), slot(), flaw).prop_map(|(to, from, flaw)| Call::Launch { to, from, flaw }),
        3 => (guard(), view(), access, seed())
            .prop_map(|(guard, view, access, seed)| Call::Map { guard, view, access, seed }),
        8 => guard().prop_map(|guard| Call::Unmap { guard }),
        10 => (0..QUEUES).prop_map(|queue| Call::Use { queue }),
        2 => any::<bool>().prop_map(|is_unordered| Call::ReplaceQueue { is_unordered }),
        5 => select(vec![Call::Hold, Call::Hold, Call::Barrier, Call::Flush, Call::Finish]),
    ]
}

/// Random calls, between some that make objects and some that show all that they hold in the end.
pub(super) fn program() -> impl Strategy<Value = Vec<Call>> {
    prop::collection::vec(call(), 0..100).prop_map(|calls| {
        let flags = MemoryFlags::empty();
        let opening = [
            Call::Upload { slot: 0, len: 2 * STEP + 20, flags, seed: 1000 },
            Call::Upload { slot: 1, len: STEP + 20, flags, seed: 1001 },
            Call::Slice { slot: 2, parent: 0, start: STEP, len: STEP + 20, flags },
            Call::Slice { slot: 3, parent: 0, start: STEP, len: 20, flags },
            Call::UploadImage { slot: 4, seed: 1002 },
        ];
        let unmaps = (0..GUARDS).map(|guard| Call::Unmap { guard });
        let reads = (0..OBJECTS).map(|slot| Call::Read(View { slot, part: Part::Whole }));
        let closing = unmaps.chain(reads).chain([Call::Collect { awaits: false }]);
        opening.into_iter().chain(calls).chain(closing).collect()
    })
}
