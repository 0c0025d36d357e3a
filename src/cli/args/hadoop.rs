//! Hadoop's generic options.

use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::Args;
use itemcf::write::{Codec, OutputOptions};
use itemcf::{Error, Result};

/// Generic options that have one dash and a value, and only mean something to a cluster.
pub const CLUSTER_OPTIONS: [&str; 6] = ["-conf", "-fs", "-jt", "-files", "-libjars", "-archives"];

/// The properties that have a meaning here, under their new and old names.
#[derive(Clone, Copy)]
pub struct Property([&'static str; 2]);

pub const INPUT: Property =
    Property(["mapreduce.input.fileinputformat.inputdir", "mapred.input.dir"]);
pub const OUTPUT: Property =
    Property(["mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir"]);
const REDUCES: Property = Property(["mapreduce.job.reduces", "mapred.reduce.tasks"]);
const COMPRESS: Property =
    Property(["mapreduce.output.fileoutputformat.compress", "mapred.output.compress"]);
const CODEC: Property = Property([
    "mapreduce.output.fileoutputformat.compress.codec",
    "mapred.output.compression.codec",
]);

#[derive(Args)]
#[command(next_help_heading = "Hadoop")]
pub struct Properties {
    /// A Hadoop property. Those that mean nothing here are ignored, with a notice
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = name_and_value)]
    properties: Vec<(String, String)>,
}

fn name_and_value(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as name=value")?;
    Ok((name.trim().into(), value.trim().into()))
}

/// The paths in a list that commas part, unless a file has that very name.
pub fn paths(list: PathBuf) -> Vec<PathBuf> {
    match list.to_str().filter(|_| !list.exists()) {
        Some(text) => text.split(',').map(PathBuf::from).collect(),
        None => vec![list],
    }
}

impl Properties {
    /// Removes a property, and gives its last value.
    pub fn take(&mut self, Property(names): Property) -> Option<String> {
        self.properties
            .extract_if(.., |(name, _)| names.contains(&name.as_str()))
            .last()
            .map(|(_, value)| value)
    }

    /// Takes the properties that shape an output.
    pub fn take_output_options(&mut self) -> Result<OutputOptions> {
        let mut options = OutputOptions::default();
        let invalid = |Property([name, _]), value: &str| {
            Error::Options(format!("-D {name} cannot be {value}"))
        };
        if let Some(reduces) = self.take(REDUCES) {
            options.parts =
                Some(reduces.parse::<NonZeroU16>().map_err(|_| invalid(REDUCES, &reduces))?);
        }
        let class = self.take(CODEC).unwrap_or_else(|| "GzipCodec".into());
        if self.take(COMPRESS).is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            options.codec = Some(
                class
                    .ends_with("GzipCodec")
                    .then_some(Codec::Gzip)
                    .ok_or_else(|| invalid(CODEC, &class))?,
            );
        }
        Ok(options)
    }

    /// Says once which properties nothing took.
    pub fn notice_the_rest(self) {
        let names: Vec<_> = self.properties.into_iter().map(|(name, _)| name).collect();
        if !names.is_empty() {
            crate::say(format_args!(
                "notice: these mean nothing here, and are ignored: {}",
                names.join(", ")
            ));
        }
    }
}
