//! Passes signals on to the program, and the signal that killed it on to our caller.

#[cfg(not(unix))]
pub(super) use elsewhere::{Relay, die_of, killer};
#[cfg(unix)]
pub(super) use unix::{Relay, die_of, killer};

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, ExitStatus};

    use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithRawSiginfo;

    const ENDING: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

    pub(crate) struct Relay {
        signals: SignalsInfo<WithRawSiginfo>,
        interruption: Option<i32>,
    }

    impl Relay {
        pub(crate) fn new() -> io::Result<Self> {
            // The program inherits an ignored signal, as under `nohup`, only if we leave it alone.
            let relayed =
                ENDING.into_iter().chain([SIGUSR1, SIGUSR2]).filter(|&signal| !is_ignored(signal));
            let signals = SignalsInfo::new(relayed.chain([SIGCHLD]))?;
            // Our caller may have left it blocked, and we would never hear of the program's end.
            unblock(SIGCHLD);
            Ok(Self { signals, interruption: None })
        }

        pub(crate) fn wait(&mut self, child: &mut Child) -> io::Result<ExitStatus> {
            loop {
                for info in self.signals.wait().filter(|info| info.si_signo != SIGCHLD) {
                    if ENDING.contains(&info.si_signo) {
                        self.interruption = Some(info.si_signo);
                    }
                    // SAFETY: for these signals the field is the sender's id, or zero.
                    let has_sender = unsafe { info.si_pid() } != 0;
                    // One that has no sender is the terminal's, which the program got as well.
                    if has_sender || !ENDING.contains(&info.si_signo) || !has_terminal() {
                        // SAFETY: the child has not been reaped, so the id is still its own.
                        unsafe { libc::kill(child.id().cast_signed(), info.si_signo) };
                    }
                }
                if let Some(status) = child.try_wait()? {
                    return Ok(status);
                }
            }
        }

        pub(crate) fn interruption(&self) -> Option<i32> {
            self.interruption
        }
    }

    /// A signal from outside our container has no sender either.
    fn has_terminal() -> bool {
        std::fs::File::open("/dev/tty").is_ok()
    }

    fn is_ignored(signal: i32) -> bool {
        // SAFETY: zeroes are a valid action, and with no new action the call only reads.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction == libc::SIG_IGN
        }
    }

    fn unblock(signal: i32) {
        // SAFETY: the set is a local, which `sigemptyset` initialises.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::sigemptyset(&mut set);
            libc::sigaddset(&mut set, signal);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
        }
    }

    pub(crate) fn killer(status: ExitStatus) -> Option<i32> {
        status.signal()
    }

    /// Returns only if the signal cannot end a process.
    pub(crate) fn die_of(signal: i32) {
        let no_core = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the pointer is to a local. Our core dump would overwrite the program's.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &no_core) };
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

/// The console delivers its interrupts to the program itself, and a crash is an exit code.
#[cfg(not(unix))]
mod elsewhere {
    use std::io;
    use std::process::{Child, ExitStatus};

    pub(crate) struct Relay;

    impl Relay {
        pub(crate) fn new() -> io::Result<Self> {
            Ok(Self)
        }

        pub(crate) fn wait(&mut self, child: &mut Child) -> io::Result<ExitStatus> {
            child.wait()
        }

        pub(crate) fn interruption(&self) -> Option<i32> {
            None
        }
    }

    pub(crate) fn killer(_: ExitStatus) -> Option<i32> {
        None
    }

    pub(crate) fn die_of(_: i32) {}
}
