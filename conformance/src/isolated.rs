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

    /// Runs a case on the subject that the child knows by this name. Fails if no child starts.
    pub fn run(&mut self, subject: &str, case: &Case, limit: Duration) -> io::Result<Verdict> {
        let request = Request {
            subject: subject.into(),
            case: case.name().into(),
            // A case that gives up by itself can say what it was waiting for.
            patience: limit / 2,
        };
        let (mut worker, is_fresh) = match self.worker.take() {
            Some(worker) => (worker, false),
            None => (Worker::start(&mut self.command)?, true),
        };
        let verdict = worker.ask(&request, limit)?;
        if !verdict.is_fault() {
            self.worker = Some(worker);
        } else if !is_fresh
            && case.hazard() == Hazard::None
            && !matches!(verdict, Verdict::Failed(_))
        {
            drop(worker);
            if !self.run(subject, case, limit)?.is_fault() {
                return Ok(Verdict::Failed(format!(
                    "it passes alone, but after other cases it {verdict}"
                )));
            }
        }
        Ok(verdict)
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

    fn ask(&mut self, request: &Request, limit: Duration) -> io::Result<Verdict> {
        let line = serde_json::to_string(request)?;
        if let Some(input) = &mut self.child.stdin {
            // A child that has died shows below, with its status.
            _ = writeln!(input, "{line}");
        }
        let mut allowed = START_UP;
        loop {
            match self.replies.recv_timeout(allowed) {
                Ok(Reply::Started) => allowed = limit,
                Ok(Reply::Ended(verdict)) => return Ok(verdict),
                Err(RecvTimeoutError::Timeout) => return Ok(Verdict::Hung),
                Err(RecvTimeoutError::Disconnected) => {
                    return Ok(Verdict::Crashed(self.child.wait()?.to_string()));
                }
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
        reply(&Reply::Ended(match (subject, Case::named(&case)) {
            (Ok(subject), Some(case)) => {
                subject.patience = patience;
                subject.warm_up();
                reply(&Reply::Started);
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
