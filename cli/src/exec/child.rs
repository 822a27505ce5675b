//! Runs the program as if it had been started directly: its input, its signals and its status.

use std::io::{self, IsTerminal, Read, Write};
use std::process::{ChildStdin, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use super::signals::Relay;

/// Starts the runs of one command, one after another.
pub(super) struct Runner {
    relay: Relay,
    /// What has been read of a standard input that every run is to get.
    recording: Option<Arc<Mutex<Vec<u8>>>>,
}

impl Runner {
    pub(super) fn new(repeats: bool) -> io::Result<Self> {
        Ok(Self {
            relay: Relay::new()?,
            recording: (repeats && !io::stdin().is_terminal()).then(Arc::default),
        })
    }

    pub(super) fn run(&mut self, command: &mut Command) -> io::Result<ExitStatus> {
        if self.recording.is_some() {
            command.stdin(Stdio::piped());
        }
        let mut child = command.spawn()?;
        if let (Some(recording), Some(pipe)) = (self.recording.clone(), child.stdin.take()) {
            // It ends with the input, or with an error once the program has closed the pipe.
            thread::spawn(move || feed(&recording, pipe));
        }
        self.relay.wait(&mut child)
    }

    /// The signal, if any has come, that asks us to start no further run.
    pub(super) fn interruption(&self) -> Option<i32> {
        self.relay.interruption()
    }
}

/// Replays the recording, and extends it as far as this run reads.
fn feed(recording: &Mutex<Vec<u8>>, mut pipe: ChildStdin) -> io::Result<()> {
    let recorded = || recording.lock().unwrap_or_else(PoisonError::into_inner);
    let mut sent = 0;
    loop {
        let fresh = recorded()[sent..].to_vec();
        sent += fresh.len();
        pipe.write_all(&fresh)?;
        // An earlier run's thread may still be reading, and then records what it gets.
        let mut stdin = io::stdin().lock();
        if recorded().len() == sent {
            let mut chunk = [0; 1 << 16];
            match stdin.read(&mut chunk)? {
                0 => return Ok(()),
                bytes => recorded().extend(&chunk[..bytes]),
            }
        }
    }
}
