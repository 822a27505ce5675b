//! The kinds of work, each written once for all contenders, with the check of its result.

use std::hint::black_box;
use std::mem;

use crate::contender::{Call, Contender, Kernel, Then, spun};

#[derive(Clone, Copy)]
pub(crate) enum Work {
    Launch(Then),
    /// Launches that take turns among more buffers than cladding remembers as repeats.
    Rotation,
    LaunchAndRead,
    /// One long kernel of this many rounds, and the wait for it.
    Wait(u32, Then),
    Write,
    Read,
    ReadNew,
    /// A write and a read that do not block, each waited for.
    RoundTrip,
    PinnedWrite,
    PinnedRead,
    /// A new buffer from a slice, and a kernel that reads it.
    Upload,
    /// A new buffer, a kernel that writes it, and the wait if there is one.
    Temporary(Then),
    /// An upload, three kernels with temporaries, and a download.
    Frame,
    FillAndCopy,
    Map,
    /// A write and a read.
    Image,
}

/// Repeats the work so many times, and then checks the result if asked to.
pub(crate) type Runner<'a> = Box<dyn FnMut(usize, bool) + Send + 'a>;

/// A job takes turns among this many frames, so that they do not stay in the host's cache.
pub(crate) const FRAMES: usize = 4;

/// Data that does not repeat.
pub(crate) fn input(len: usize) -> Vec<u32> {
    (1..=len as u32).map(|index| index.wrapping_mul(0x9E37_79B9)).collect()
}

fn expect(actual: &[u32], source: &[u32], amount: u32) {
    let expected = source.iter().map(|value| value.wrapping_add(amount));
    assert!(expected.eq(actual.iter().copied()), "a result is wrong");
}

fn bump<'a, B>(from: &'a B, to: &'a B, value: u32, items: usize) -> Call<'a, B> {
    Call { kernel: Kernel::Bump, from, to, value, items }
}

/// Makes a runner from some state, a step that is repeated, and a check.
fn repeat<'a, S: Send + 'a>(
    mut state: S,
    step: impl Fn(&mut S) + Send + 'a,
    check: impl Fn(&mut S) + Send + 'a,
) -> Runner<'a> {
    Box::new(move |times, checked| {
        (0..times).for_each(|_| step(&mut state));
        if checked {
            check(&mut state);
        }
    })
}

impl Work {
    /// Sets the work up on `data`, which for a frame holds [`FRAMES`] of them.
    pub(crate) fn prepare<'a, C: Contender>(self, host: &'a mut C, data: &'a [u32]) -> Runner<'a> {
        let len = data.len();
        match self {
            Self::Launch(then) => {
                let (from, to) = (host.upload(data), host.buffer(len));
                Box::new(move |times, checked| {
                    host.launch(bump(&from, &to, 1, len), times, then);
                    host.finish();
                    if checked {
                        expect(&host.read_new(&to, len), data, 1);
                    }
                })
            }
            Self::Rotation => {
                let (from, targets) = (host.upload(data), [len; 8].map(|len| host.buffer(len)));
                Box::new(move |times, checked| {
                    for to in targets.iter().cycle().take(times) {
                        host.launch(bump(&from, to, 6, len), 1, Then::Continue);
                    }
                    host.finish();
                    if checked {
                        expect(&host.read_new(&targets[0], len), data, 6);
                    }
                })
            }
            Self::LaunchAndRead => repeat(
                (host.upload(data), host.buffer(len), vec![0; len], host),
                move |(from, to, out, host)| {
                    host.launch(bump(from, to, 2, len), 1, Then::Continue);
                    host.read(to, out);
                },
                move |(_, _, out, _)| expect(out, data, 2),
            ),
            Self::Wait(rounds, then) => repeat(
                (host.upload(data), host.buffer(len), host),
                move |(from, to, host)| {
                    let call = Call { kernel: Kernel::Spin, ..bump(&*from, to, rounds, 1) };
                    host.launch(call, 1, then);
                },
                move |(_, to, host)| assert_eq!(host.read_new(to, len)[0], spun(data[0], rounds)),
            ),
            Self::Write => repeat(
                (host.buffer(len), host),
                move |(buffer, host)| host.write(buffer, data),
                move |(buffer, host)| expect(&host.read_new(buffer, len), data, 0),
            ),
            Self::Read => repeat(
                (resident(host, data), vec![0; len], host),
                move |(buffer, out, host)| host.read(buffer, out),
                move |(_, out, _)| expect(out, data, 0),
            ),
            Self::ReadNew => repeat(
                (resident(host, data), host),
                move |(buffer, host)| drop(black_box(host.read_new(buffer, len))),
                move |(buffer, host)| expect(&host.read_new(buffer, len), data, 0),
            ),
            Self::RoundTrip => repeat(
                (host.buffer(len), data.to_vec(), host),
                move |(buffer, owned, host)| *owned = host.round_trip(buffer, mem::take(owned)),
                move |(buffer, owned, host)| {
                    expect(owned, data, 0);
                    expect(&host.read_new(buffer, len), data, 0);
                },
            ),
            Self::PinnedWrite => {
                let mut pinned = host.pinned(len);
                C::view(&mut pinned).copy_from_slice(data);
                repeat(
                    (host.buffer(len), pinned, host),
                    move |(buffer, pinned, host)| host.write(buffer, C::view(pinned)),
                    move |(buffer, _, host)| expect(&host.read_new(buffer, len), data, 0),
                )
            }
            Self::PinnedRead => repeat(
                (resident(host, data), host.pinned(len), host),
                move |(buffer, pinned, host)| host.read(buffer, C::view(pinned)),
                move |(_, pinned, _)| expect(C::view(pinned), data, 0),
            ),
            Self::Upload => repeat(
                (host.buffer(len), host),
                move |(to, host)| {
                    let from = host.upload(data);
                    host.launch(bump(&from, to, 3, len), 1, Then::Finish);
                    host.discard(from);
                },
                move |(to, host)| expect(&host.read_new(to, len), data, 3),
            ),
            Self::Temporary(then) => {
                let from = resident(host, data);
                Box::new(move |times, checked| {
                    for _ in 0..times {
                        let temporary = host.buffer(len);
                        host.launch(bump(&from, &temporary, 4, len), 1, then);
                        if checked {
                            expect(&host.read_new(&temporary, len), data, 4);
                        }
                        host.discard(temporary);
                    }
                    if then == Then::Continue {
                        host.finish();
                    }
                })
            }
            Self::Frame => {
                let mut out = vec![0; len / FRAMES];
                Box::new(move |times, checked| {
                    for frame in data.chunks(out.len()).cycle().take(times) {
                        process(host, frame, &mut out);
                        if checked {
                            expect(&out, frame, 1 + 2 + 3);
                        }
                    }
                })
            }
            Self::FillAndCopy => repeat(
                (host.buffer(len), host.buffer(len), host),
                move |(from, to, host)| {
                    host.fill_and_copy(from, to, len, 5);
                    host.finish();
                },
                move |(_, to, host)| expect(&host.read_new(to, len), &vec![5; len], 0),
            ),
            Self::Map => repeat(
                (resident(host, data), host),
                move |(buffer, host)| host.inspect(buffer, len, |mapped| _ = black_box(mapped[0])),
                move |(buffer, host)| host.inspect(buffer, len, |mapped| expect(mapped, data, 0)),
            ),
            Self::Image => {
                let side = len.isqrt();
                repeat(
                    (host.image(side), vec![0; len], host),
                    move |(image, out, host)| {
                        host.write_image(image, side, data);
                        host.read_image(image, side, out);
                    },
                    move |(_, out, _)| expect(out, data, 0),
                )
            }
        }
    }
}

/// A buffer that a kernel wrote, so that no driver can serve it from a copy on the host.
fn resident<C: Contender>(host: &mut C, data: &[u32]) -> C::Buffer {
    let (from, to) = (host.upload(data), host.buffer(data.len()));
    host.launch(bump(&from, &to, 0, data.len()), 1, Then::Finish);
    to
}

fn process<C: Contender>(host: &mut C, frame: &[u32], out: &mut [u32]) {
    let len = frame.len();
    let buffers = [host.upload(frame), host.buffer(len), host.buffer(len), host.buffer(len)];
    for (pair, amount) in buffers.windows(2).zip(1..) {
        host.launch(bump(&pair[0], &pair[1], amount, len), 1, Then::Continue);
    }
    host.read(&buffers[3], out);
    buffers.into_iter().for_each(|buffer| host.discard(buffer));
}
