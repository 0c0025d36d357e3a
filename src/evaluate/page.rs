//! The report: one page that needs nothing from the network.

use super::Evaluation;
use crate::Result;

/// What every report starts with, by which a later run knows that it may replace one.
pub const PAGE_START: &str = "<!doctype html>\n<!-- itemcf report -->\n";

impl Evaluation {
    /// The evaluation as a page with charts.
    pub fn to_html(&self) -> Result<String> {
        Ok(PAGE_START.into())
    }
}
