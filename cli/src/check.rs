//! `cladding check`: compiles OpenCL C with no driver.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use cladding_opencl_c::{Object, Options, Source, Target, compile, limits, link};

use crate::printed;

/// Compile OpenCL C with no driver, and exit with 1 if it has errors
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Look for included files in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// More build options, such as "-cl-std=CL3.0 -Werror"
    #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    options: String,
    /// Link the files into one program, instead of checking each as a program of its own
    #[arg(long)]
    link: bool,
    /// The sources. `-` is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let mut options = Options::parse(&args.options)?;
    options.include_dirs.extend(args.include);
    options.definitions.extend(args.define);

    let mut is_correct = true;
    for files in args.files.chunks(if args.link { args.files.len() } else { 1 }) {
        let objects =
            files.iter().map(|file| object(file, &options)).collect::<Result<Vec<_>>>()?;
        match objects.into_iter().collect::<Option<Vec<_>>>().map(|objects| link(&objects)) {
            Some(Ok(_)) => continue,
            Some(Err(log)) => printed(write!(io::stderr(), "{log}"))?,
            None => {}
        }
        is_correct = false;
    }
    Ok(if is_correct { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Compiles a file and prints what there is to say. One that fails does not stop the others.
fn object(file: &Path, options: &Options) -> Result<Option<Object>> {
    let compiled = read(file).map(|source| compile(&source, &[], options, &Target::default()));
    printed(match &compiled {
        Ok(Ok(object)) => write!(io::stderr(), "{}", object.warnings()),
        Ok(Err(log)) => write!(io::stderr(), "{log}"),
        Err(error) => writeln!(io::stderr(), "error: {error:#}\n"),
    })?;
    Ok(compiled.ok().and_then(Result::ok))
}

fn read(file: &Path) -> Result<Source> {
    let unreadable = || format!("cannot read `{}`", file.display());
    let (name, input): (_, Box<dyn Read>) = match file.to_string_lossy() {
        name if name == "-" => ("<stdin>".into(), Box::new(io::stdin())),
        name => (name, Box::new(File::open(file).with_context(unreadable)?)),
    };
    // This much is enough for the compiler to refuse, and an endless input ends.
    let mut bytes = Vec::new();
    input.take(2 * limits::SOURCE_BYTES as u64).read_to_end(&mut bytes).with_context(unreadable)?;
    Ok(Source::new(&name, bytes))
}
