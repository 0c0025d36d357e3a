//! Hadoop's generic options.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use crate::formats::store;
use crate::write::Codec;
use crate::{Error, Result};
use clap::Args;

use crate::cli::running::Running;

/// Generic options that have one dash and a value, and only mean something to a cluster.
const CLUSTER_OPTIONS: [&str; 6] = ["-conf", "-fs", "-jt", "-files", "-libjars", "-archives"];
/// Hadoop's size of a split on a local disk, which the two limits on it then move.
const HADOOP_SPLIT_BYTES: usize = 32 << 20;

/// A property that has a meaning here, under its new and its old name.
#[derive(Clone, Copy)]
pub struct Property(&'static str, &'static str);

pub const INPUT: Property =
    Property("mapreduce.input.fileinputformat.inputdir", "mapred.input.dir");
pub const OUTPUT: Property =
    Property("mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir");
pub const REDUCES: Property = Property("mapreduce.job.reduces", "mapred.reduce.tasks");
pub const SEPARATOR: Property =
    Property("mapreduce.output.textoutputformat.separator", "mapred.textoutputformat.separator");
pub const OUTPUT_FORMAT: Property =
    Property("mapreduce.job.outputformat.class", "mapreduce.outputformat.class");
pub const COMPRESS_TYPE: Property =
    Property("mapreduce.output.fileoutputformat.compress.type", "mapred.output.compression.type");
const COMPRESS: Property =
    Property("mapreduce.output.fileoutputformat.compress", "mapred.output.compress");
const CODEC: Property =
    Property("mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec");
const LARGEST_SPLIT: Property =
    Property("mapreduce.input.fileinputformat.split.maxsize", "mapred.max.split.size");
const SMALLEST_SPLIT: Property =
    Property("mapreduce.input.fileinputformat.split.minsize", "mapred.min.split.size");
const COMPRESS_SPILLS: Property =
    Property("mapreduce.map.output.compress", "mapred.compress.map.output");
const SORT_MEGABYTES: Property = Property("mapreduce.task.io.sort.mb", "io.sort.mb");
const SORT_FACTOR: Property = Property("mapreduce.task.io.sort.factor", "io.sort.factor");
/// These ask for what happens anyway: every codec and format is known, and spills have their own.
const ALWAYS_MET: [Property; 4] = [
    Property("mapreduce.job.inputformat.class", "mapreduce.inputformat.class"),
    Property("mapreduce.map.output.compress.codec", "mapred.map.output.compression.codec"),
    Property("mapreduce.input.fileinputformat.input.dir.recursive", "mapred.input.dir.recursive"),
    Property("io.compression.codecs", "io.compression.codec.lzo.class"),
];

#[derive(Args)]
pub struct Properties {
    /// A Hadoop property. Those that mean nothing here are ignored, with a notice
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = name_and_value, help_heading = "Hadoop")]
    properties: Vec<(String, String)>,
}

fn name_and_value(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as name=value")?;
    Ok((name.trim().into(), value.into()))
}

/// Rewrites the options for a cluster as properties that nothing takes.
pub fn respell(arguments: &mut [OsString]) {
    for place in 1..arguments.len() {
        if let Some(option) = CLUSTER_OPTIONS.iter().find(|&&option| arguments[place - 1] == option)
        {
            (arguments[place - 1], arguments[place]) =
                ("-D".into(), format!("{}=", &option[1..]).into());
        }
    }
}

/// The paths in a list that commas part, unless a file has that very name. Commas in braces stay.
pub fn paths(list: PathBuf) -> Vec<PathBuf> {
    let Some(text) = list.to_str().filter(|_| !list.exists()) else { return vec![list] };
    let mut depth = 0;
    let parts_paths = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    text.split(parts_paths).map(PathBuf::from).collect()
}

/// A path as Hadoop would take it. If that is not as it looks, the user is told.
pub fn resolve(path: PathBuf) -> Result<PathBuf> {
    let Some(resolved) = store::on_default_fs(&path)? else { return Ok(path) };
    crate::cli::say(format_args!("{} is {}, by fs.defaultFS", path.display(), resolved.display()));
    Ok(resolved)
}

impl Properties {
    /// Removes a property, and gives its last value.
    pub fn take(&mut self, Property(new, old): Property) -> Option<String> {
        self.properties
            .extract_if(.., |(name, _)| name == new || name == old)
            .last()
            .map(|(_, value)| value)
    }

    pub fn parse<T: FromStr>(&mut self, property: Property) -> Result<Option<T>> {
        let parse = |value: String| {
            value.trim().to_lowercase().parse().map_err(|_| invalid(property, &value))
        };
        self.take(property).map(parse).transpose()
    }

    pub fn take_codec(&mut self) -> Result<Option<Codec>> {
        let named = self
            .take(CODEC)
            .map(|class| Codec::of_class(class.trim()).ok_or_else(|| invalid(CODEC, &class)));
        let codec = named.transpose()?.unwrap_or(Codec::Deflate);
        Ok((self.parse(COMPRESS)? == Some(true)).then_some(codec))
    }

    /// Applies the properties about running, and says once which of the rest nothing took.
    pub fn finish(mut self, mut running: Running) -> Result<Running> {
        running.plan.split_bytes =
            match (self.parse::<usize>(LARGEST_SPLIT)?, self.parse(SMALLEST_SPLIT)?) {
                (None, None) => None,
                (largest, smallest) => Some(
                    largest
                        .unwrap_or(usize::MAX)
                        .min(HADOOP_SPLIT_BYTES)
                        .max(smallest.unwrap_or(1)),
                ),
            };
        // A task has room for its sort buffer and for sorting it.
        running.plan.task_bytes = self
            .parse::<std::num::NonZeroU16>(SORT_MEGABYTES)?
            .map(|size| (3 * usize::from(size.get())) << 20);
        running.plan.merge_factor = self.parse(SORT_FACTOR)?;
        running.memory.compress_spills |= self.parse(COMPRESS_SPILLS)? == Some(true);
        ALWAYS_MET.into_iter().for_each(|property| drop(self.take(property)));
        let names: Vec<_> = self.properties.into_iter().map(|(name, _)| name).collect();
        if !names.is_empty() {
            crate::cli::say(format_args!(
                "notice: these mean nothing here, and are ignored: {}",
                names.join(", ")
            ));
        }
        Ok(running)
    }
}

fn invalid(Property(name, _): Property, value: &str) -> Error {
    Error::Options(format!("-D {name} cannot be {value}"))
}
