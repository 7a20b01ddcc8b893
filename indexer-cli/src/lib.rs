//! The `supra-indexer` command. This library is its inside, and has no stable API.

/// Prints a line. Unlike `println!`, it does not panic when the reader has gone.
macro_rules! say {
    ($($message:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stdout(), $($message)*);
    }};
}

mod abi;
mod args;
mod doctor;
mod files;
mod migrate;
mod project;
mod scaffold;
mod scan;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use supra_indexer::__private::read_command_line;
use supra_indexer_model::names::printable;

use args::{AbiCommand, Args, Command, MigrateCommand};
use project::Project;
use scaffold::Types;

/// Runs the command line, and returns the exit status.
#[doc(hidden)]
pub fn main() -> ExitCode {
    let matches = read_command_line(Args::command(), std::env::args_os());
    let args = matches.and_then(|matches| Args::from_arg_matches(&matches));
    let args = args.unwrap_or_else(|error| error.exit());
    match run(args.command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let lines: Vec<_> = format!("{error:#}").lines().map(printable).collect();
            eprintln!("error: {}", lines.join("\n"));
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::New { dir, events, others, choices, source, sdk } => {
            scaffold::new(&dir, &Types { events, others }, choices, &source, sdk.as_deref())
        }
        Command::Add { events, others, choices, source } => {
            scaffold::add(Project::open()?, &Types { events, others }, choices, &source)
        }
        Command::Abi(AbiCommand::Pull { source }) => abi::pull(Project::open()?, &source),
        Command::Migrate(MigrateCommand::Generate { name, permissions }) => {
            migrate::generate(Project::open()?, &name, permissions)
        }
        Command::Migrate(MigrateCommand::Redo { permissions }) => {
            migrate::redo(Project::open()?, permissions)
        }
        Command::Migrate(MigrateCommand::New { name }) => migrate::new(Project::open()?, &name),
        Command::Migrate(MigrateCommand::Check) => migrate::check(Project::open()?),
        Command::Doctor(doctor) => doctor::run(doctor),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "supra-indexer", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}

/// For the commands that ask a node.
fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
