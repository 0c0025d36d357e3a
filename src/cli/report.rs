use crate::args::RunArgs;
use itemcf::engine::StageReport;
use itemcf::read::ReadSummary;
use itemcf::write::Written;
use serde_json::{Map, Value};
use std::path::Path;
use std::time::Duration;
pub struct Report<'r> {
    pub inputs: Vec<String>,
    pub read: &'r ReadSummary,
    pub stages: Vec<StageReport>,
    pub written: Written,
    pub output: &'r Path,
    pub elapsed: Duration,
}
impl Report<'_> {
    pub fn to_json(&self) -> Map<String, Value> {
        Map::new()
    }
    pub fn print(&self, running: &RunArgs) {
        for s in &self.stages {
            eprintln!(
                "{:20} {:>10} {:.3} {}",
                s.name,
                s.records,
                s.elapsed.as_secs_f64(),
                if running.verbose { format!("{:?}", s.counters) } else { String::new() }
            );
        }
    }
}
