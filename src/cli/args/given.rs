//! Refusing options that the other ones leave no use for.

use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

use crate::{Error, Result};

/// The command that was chosen, and its flags.
pub struct Given<'g> {
    pub command: &'g Command,
    pub matches: &'g ArgMatches,
}

impl<'g> Given<'g> {
    pub fn new(cli: &'g Command, matches: &'g ArgMatches) -> Self {
        match matches.subcommand() {
            Some((name, matches)) => {
                Self { command: cli.find_subcommand(name).unwrap_or(cli), matches }
            }
            None => Self { command: cli, matches },
        }
    }

    /// The options that are on the command line.
    pub fn options(&self) -> impl Iterator<Item = &'g Arg> {
        let is_given = |arg: &&Arg| {
            self.matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine)
        };
        self.command.get_arguments().filter(is_given)
    }

    /// The options as flags, without those that only this machine can follow.
    pub fn portable_flags(&self) -> Vec<String> {
        let is_local = |arg: &Arg| {
            let is_path =
                arg.get_value_parser().type_id() == clap::value_parser!(PathBuf).type_id();
            is_path || arg.get_id() == "memory"
        };
        let mut flags = vec!["--input=-".to_owned(), "--output=-".to_owned()];
        for arg in self.options().filter(|arg| !is_local(arg)) {
            let (name, values) =
                (arg.get_long().unwrap_or_default(), self.matches.get_raw(arg.get_id().as_str()));
            if arg.get_action().takes_values() {
                flags.extend(
                    values
                        .into_iter()
                        .flatten()
                        .map(|value| format!("--{name}={}", value.display())),
                );
            } else {
                flags.push(format!("--{name}"));
            }
        }
        let command =
            ["similar", "train"].into_iter().find(|&name| name == self.command.get_name());
        command.map(String::from).into_iter().chain(flags).collect()
    }

    pub fn refuse(&self, ids: &[&str], why: &str) -> Result<()> {
        self.refuse_if(|arg| ids.contains(&arg.get_id().as_str()), why)
    }

    /// Refuses every option that `--help` lists under these headings.
    pub fn refuse_under(&self, headings: &[&str], why: &str) -> Result<()> {
        self.refuse_if(|arg| headings.contains(&arg.get_help_heading().unwrap_or_default()), why)
    }

    fn refuse_if(&self, is_useless: impl Fn(&&Arg) -> bool, why: &str) -> Result<()> {
        let useless = self.options().find(is_useless).and_then(Arg::get_long);
        useless.map_or(Ok(()), |name| Err(Error::Options(format!("--{name} {why}"))))
    }
}
