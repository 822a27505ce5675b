//! Runs cases in a child process, which may hang or abort without harm to the run.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Case, Hazard, Subject, Verdict};

/// Tells a child's replies from whatever its driver prints.
const MARK: &str = "cladding-conformance: ";

/// How long a child may take to load its driver and open a context.
const START_UP: Duration = Duration::from_secs(120);

/// How many children may die on the way there, since some drivers crash at random.
const START_ATTEMPTS: usize = 3;

#[derive(Serialize, Deserialize)]
struct Request {
    subject: String,
    case: String,
    patience: Duration,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    Started,
    Ended(Verdict),
}

/// Runs cases in a child process that calls [`serve`].
///
/// Drivers are slow to start, so one child runs case after case, and is replaced after any fault.
#[derive(Debug)]
pub struct Isolated {
    command: Command,
    worker: Option<Worker>,
}

impl Isolated {
    /// Prepares to start children with this command, whose standard input and output it takes over.
    pub fn new(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        Self { command, worker: None }
    }

    /// Runs a case on the subject that the child knows by this name.
    ///
    /// Fails if children do not get as far as starting it, as when the device is gone.
    pub fn run(&mut self, subject: &str, case: &Case, limit: Duration) -> io::Result<Verdict> {
        let request = Request {
            subject: subject.into(),
            case: case.name().into(),
            // A case that gives up by itself can say what it was waiting for.
            patience: limit / 2,
        };
        let (mut worker, is_fresh) = self.begin(&request)?;
        let verdict = worker.verdict(limit)?;
        if !verdict.is_fault() {
            self.worker = Some(worker);
        } else if !is_fresh
            && case.hazard() == Hazard::None
            && !matches!(verdict, Verdict::Failed(_))
        {
            drop(worker);
            if !self.run(subject, case, limit)?.is_fault() {
                return Ok(match verdict {
                    Verdict::Crashed(status) => {
                        Verdict::Crashed(format!("{status}, though it passes alone"))
                    }
                    _ => {
                        Verdict::Failed("it hung after other cases, though it passes alone".into())
                    }
                });
            }
        }
        Ok(verdict)
    }

    /// A child that has started the case, and whether it is its first.
    fn begin(&mut self, request: &Request) -> io::Result<(Worker, bool)> {
        let mut deaths = 0;
        loop {
            let (mut worker, is_fresh) = match self.worker.take() {
                Some(worker) => (worker, false),
                None => (Worker::start(&mut self.command)?, true),
            };
            worker.send(request)?;
            match worker.replies.recv_timeout(START_UP) {
                Ok(_started) => return Ok((worker, is_fresh)),
                Err(RecvTimeoutError::Timeout) => {
                    let why = format!("the driver opened no context within {START_UP:?}");
                    return Err(io::Error::new(io::ErrorKind::TimedOut, why));
                }
                Err(RecvTimeoutError::Disconnected) => deaths += 1,
            }
            if deaths == START_ATTEMPTS {
                let status = worker.child.wait()?;
                return Err(io::Error::other(format!(
                    "child processes end before they open a context, with {status}"
                )));
            }
        }
    }
}

#[derive(Debug)]
struct Worker {
    child: Child,
    replies: Receiver<Reply>,
}

impl Worker {
    fn start(command: &mut Command) -> io::Result<Self> {
        let (sender, replies) = channel();
        let mut worker = Self { child: command.spawn()?, replies };
        let output = worker.child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let reply = |line: Vec<u8>| {
            serde_json::from_str(String::from_utf8_lossy(&line).split_once(MARK)?.1).ok()
        };
        std::thread::Builder::new().spawn(move || {
            let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
            lines.filter_map(reply).try_for_each(|reply| sender.send(reply))
        })?;
        Ok(worker)
    }

    fn send(&mut self, request: &Request) -> io::Result<()> {
        let line = serde_json::to_string(request)?;
        if let Some(input) = &mut self.child.stdin {
            // That a child has died shows when its replies end.
            _ = writeln!(input, "{line}");
        }
        Ok(())
    }

    /// How the case ends that the child has started.
    fn verdict(&mut self, limit: Duration) -> io::Result<Verdict> {
        match self.replies.recv_timeout(limit) {
            Ok(Reply::Ended(verdict)) => Ok(verdict),
            Ok(Reply::Started) => Err(io::Error::other("the child started a case twice")),
            Err(RecvTimeoutError::Timeout) => Ok(Verdict::Hung),
            Err(RecvTimeoutError::Disconnected) => {
                Ok(Verdict::Crashed(self.child.wait()?.to_string()))
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The child's side of [`Isolated`]: runs the cases that the parent asks for, and ends the process
/// when the parent is gone, even in the middle of a case that hangs.
///
/// `open` makes the subject of a name. It is called again whenever the name changes.
pub fn serve(mut open: impl FnMut(&str) -> cladding_core::Result<Subject>) -> ! {
    let (sender, requests) = channel::<Request>();
    std::thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        let mut requests = lines.map_while(|line| serde_json::from_str(&line).ok());
        _ = requests.try_for_each(|request| sender.send(request));
        std::process::exit(0)
    });
    let mut current = None;
    for Request { subject: name, case, patience } in requests {
        current.take_if(|(known, _)| *known != name);
        let (_, subject) = current.get_or_insert_with(|| (name.clone(), open(&name)));
        subject.iter_mut().for_each(Subject::warm_up);
        reply(&Reply::Started);
        reply(&Reply::Ended(match (subject, Case::named(&case)) {
            (Ok(subject), Some(case)) => {
                subject.patience = patience;
                subject.run(case)
            }
            (Err(error), _) => Verdict::Failed(error.to_string()),
            (_, None) => Verdict::Failed(format!("there is no case {case}")),
        }));
    }
    std::process::exit(0)
}

fn reply(reply: &Reply) {
    if let Ok(json) = serde_json::to_string(reply) {
        // With the parent gone, the thread that reads from it ends the process.
        _ = writeln!(io::stdout(), "{MARK}{json}");
    }
}
