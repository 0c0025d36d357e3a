//! The flags of the general jobs.

use std::path::{Path, PathBuf};

use crate::formats::commit::Shape;
use crate::formats::sequence_file::Layout;
use crate::read::ReadOptions;
use crate::write::Codec;
use crate::{Error, Result};
use clap::{Args, ValueEnum};
use itemcf_text::Settings;

use super::RunArgs;
use super::hadoop::{self, Properties};
use super::reading::LayoutArgs;
use crate::cli::general::{GeneralJob, Work};

#[derive(Args)]
pub struct GeneralArgs {
    /// Files, folders or patterns to read, and then the output
    #[arg(value_name = "IN... OUT")]
    paths: Vec<PathBuf>,
    /// Compress the result
    #[arg(long, value_name = "CODEC")]
    compress: Option<Codec>,
    /// Replace an existing file
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    properties: Properties,
    #[command(flatten)]
    running: RunArgs,
}

#[derive(Args)]
pub struct CountArgs {
    /// The column: a name, or a number from 1
    #[arg(long)]
    column: String,
    #[command(flatten)]
    general: GeneralArgs,
    #[command(flatten, next_help_heading = "Reading")]
    layout: LayoutArgs,
}

#[derive(Args)]
pub struct ConvertArgs {
    /// What to write [default: sequencefile if OUT ends in .seq, else text]
    #[arg(long)]
    format: Option<FormatName>,
    /// What a SequenceFile compresses [default: block with a codec, else none]
    #[arg(long)]
    layout: Option<LayoutName>,
    #[command(flatten)]
    general: GeneralArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FormatName {
    Text,
    Sequencefile,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum LayoutName {
    None,
    Record,
    Block,
}

impl GeneralArgs {
    pub fn into_job(mut self, work: Work) -> Result<GeneralJob> {
        let properties = &mut self.properties;
        let output = properties
            .take(hadoop::OUTPUT)
            .map(PathBuf::from)
            .filter(|_| self.paths.len() < 2)
            .or_else(|| self.paths.pop());
        self.paths.extend(
            properties.take(hadoop::INPUT).map(PathBuf::from).filter(|_| self.paths.is_empty()),
        );
        let Some(output) = output.filter(|_| !self.paths.is_empty()) else {
            return Err(Error::Options(
                "an input and an output are required, as in: IN OUT".into(),
            ));
        };
        let mut settings =
            Settings { codec: self.compress.or(properties.take_codec()?), ..Settings::default() };
        if let Work::Convert(_) = work {
            settings.reducers = 0;
        } else {
            settings.reducers = properties.parse::<u16>(hadoop::REDUCES)?.map_or(1, usize::from);
            settings.separator = properties.take(hadoop::SEPARATOR).unwrap_or(settings.separator);
        }
        let shape = match work {
            Work::Convert(_) => Shape::Folder,
            _ => shape_of_counts(&output, &mut settings)?,
        };
        let running = self.properties.finish(self.running.into_running())?;
        let inputs = self.paths.into_iter().flat_map(hadoop::paths).collect();
        Ok(GeneralJob { work, inputs, output, shape, overwrite: self.overwrite, settings, running })
    }
}

const WRONG_ENDING: &str =
    "the output's name must end in the ending of its codec, by which Hadoop knows it";

/// As for lists, an output that is named like a file is one, in the codec of its ending.
fn shape_of_counts(output: &Path, settings: &mut Settings) -> Result<Shape> {
    let (format, codec) = Codec::split_ending(output);
    let refusal = match format.as_str() {
        "csv" | "json" | "jsonl" | "parquet" | "seq" | "xlsx" => {
            "counts are lines of key<TAB>count: end the output in .txt or .tsv, or name a folder"
        }
        format if codec.is_none() && !["txt", "tsv"].contains(&format) => return Ok(Shape::Folder),
        _ if settings.reducers > 1 => "several reducers need a folder as the output",
        _ if settings.codec.is_some() && settings.codec != codec => WRONG_ENDING,
        _ => {
            settings.codec = codec;
            return Ok(Shape::File);
        }
    };
    Err(Error::Options(refusal.into()))
}

impl CountArgs {
    pub fn into_job(self) -> Result<GeneralJob> {
        let mut options = ReadOptions::default();
        self.layout.apply(&mut options);
        self.general.into_job(Work::Count(self.column, Box::new(options)))
    }
}

impl ConvertArgs {
    pub fn into_job(mut self) -> Result<GeneralJob> {
        let properties = &mut self.general.properties;
        let by_property = properties
            .take(hadoop::COMPRESS_TYPE)
            .map(|name| LayoutName::from_str(&name, true).map_err(Error::Options));
        let layout = self.layout.or(by_property.transpose()?);
        let is_sequence_class = properties
            .take(hadoop::OUTPUT_FORMAT)
            .is_some_and(|class| class.ends_with("SequenceFileOutputFormat"));
        let mut job = self.general.into_job(Work::Convert(None))?;

        let (codec, (ending, by_ending)) = (job.settings.codec, Codec::split_ending(&job.output));
        let is_sequence = self
            .format
            .map_or((ending == "seq" && by_ending.is_none()) || is_sequence_class, |format| {
                format == FormatName::Sequencefile
            });
        if by_ending.is_some() || ["txt", "csv", "tsv", "jsonl", "seq"].contains(&ending.as_str()) {
            job.shape = Shape::File;
        }
        let refusal = if is_sequence && by_ending.is_some() {
            "a SequenceFile is compressed inside: end the output in .seq, and pass --compress"
        } else if !is_sequence
            && job.shape == Shape::File
            && codec.is_some_and(|codec| Some(codec) != by_ending)
        {
            WRONG_ENDING
        } else if !is_sequence && self.layout.is_some() {
            "--layout belongs to --format sequencefile"
        } else if self.layout == Some(LayoutName::None) && codec.is_some() {
            "--layout none compresses nothing: leave out the codec, or pass --layout block"
        } else if ["parquet", "xlsx", "json"].contains(&ending.as_str()) {
            "convert writes text and SequenceFiles only"
        } else {
            let layout = match (layout, codec) {
                (Some(LayoutName::None), _) | (None, None) => Layout::None,
                (Some(LayoutName::Record), _) => Layout::Record(codec.unwrap_or(Codec::Deflate)),
                _ => Layout::Block(codec.unwrap_or(Codec::Deflate)),
            };
            job.settings.codec = codec.or(by_ending).filter(|_| !is_sequence);
            return Ok(GeneralJob { work: Work::Convert(is_sequence.then_some(layout)), ..job });
        };
        Err(Error::Options(refusal.into()))
    }
}
