//! Axes and marks in SVG. Places are percentages, so a chart fits any width and its text keeps its size.

use super::text::short;

/// Where values go along one side.
pub(super) struct Axis {
    end: f64,
    is_logarithmic: bool,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    /// From 0 to a round number that is at least `most`.
    pub fn linear(most: f64) -> Self {
        let most = if most > 0.0 { most } else { 1.0 };
        let power = 10f64.powi((most / 4.0).log10().floor() as i32);
        let steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
        let step = steps.into_iter().find(|step| most / step <= 5.0).unwrap_or(10.0 * power);
        let count = (most / step).ceil() as u32;
        let ticks = (0..=count).map(|tick| f64::from(tick) * step).map(|at| (at, short(at)));
        Self { end: f64::from(count) * step, is_logarithmic: false, ticks: ticks.collect() }
    }

    /// From 1 to `most`, by factors.
    pub fn logarithmic(most: f64) -> Self {
        let end = most.max(10.0);
        let ticks = (0..).map(|power| 10f64.powi(power)).take_while(|&at| at <= end);
        Self { end, is_logarithmic: true, ticks: ticks.map(|at| (at, short(at))).collect() }
    }

    /// A slot for each label. That of number `n` has its middle at `n + 0.5`.
    pub fn slots(labels: Vec<String>) -> Self {
        // A phone has room for about ten.
        let (end, step) = (labels.len().max(1) as f64, labels.len().div_ceil(10).max(1));
        let ticks = labels.into_iter().enumerate().map(|(slot, label)| (slot as f64 + 0.5, label));
        Self { end, is_logarithmic: false, ticks: ticks.step_by(step).collect() }
    }

    pub fn percent(&self, value: f64) -> f64 {
        let share = if self.is_logarithmic { value.ln() / self.end.ln() } else { value / self.end };
        100.0 * share.clamp(0.0, 1.0)
    }
}

/// A chart with two axes.
pub(super) struct Plot {
    across: Axis,
    up: Axis,
    marks: String,
}

impl Plot {
    pub fn new(across: Axis, up: Axis) -> Self {
        Self { across, up, marks: String::new() }
    }

    fn place(&self, (x, y): (f64, f64)) -> (f64, f64) {
        (self.across.percent(x), 100.0 - self.up.percent(y))
    }

    /// A line through the points, perhaps with a shade under it.
    pub fn line(&mut self, class: &str, points: &[(f64, f64)], is_shaded: bool) {
        let places: Vec<_> = points.iter().map(|&point| self.place(point)).collect();
        let Some(((first, _), (last, _))) = places.first().zip(places.last()) else { return };
        let path = String::from_iter(places.iter().map(|(x, y)| format!("{x:.2},{y:.2} ")));
        // Points cannot be percentages, so they get a stretched canvas of their own.
        self.marks +=
            &format!(r#"<svg class="{class}" viewBox="0 0 100 100" preserveAspectRatio="none">"#);
        if is_shaded {
            self.marks += &format!(r#"<polygon points="{path}{last:.2},100 {first:.2},100"/>"#);
        }
        self.marks += &format!(r#"<polyline points="{path}"/></svg>"#);
    }

    /// A bar in a slot. `tip` is HTML.
    pub fn bar(&mut self, slot: usize, value: f64, tip: &str) {
        let ((x, y), width) = (self.place((slot as f64 + 0.1, value)), self.across.percent(0.8));
        self.marks += &format!(
            r#"<rect class="s0" x="{x:.2}%" y="{y:.2}%" width="{width:.2}%" height="{:.2}%" rx="2"><title>{tip}</title></rect>"#,
            100.0 - y
        );
    }

    /// A dot on an upright interval. `tip` is HTML.
    pub fn dot(&mut self, class: &str, at: (f64, f64), (low, high): (f64, f64), tip: &str) {
        let [(x, y), (_, low), (_, high)] = [at.1, low, high].map(|y| self.place((at.0, y)));
        self.marks += &format!(
            r#"<g class="{class}"><title>{tip}</title><line class="range" x1="{x:.2}%" x2="{x:.2}%" y1="{low:.2}%" y2="{high:.2}%"/><circle cx="{x:.2}%" cy="{y:.2}%" r="3.5"/></g>"#
        );
    }

    pub fn finish(self, across_name: &str, up_name: &str) -> String {
        let mut axes = String::new();
        for (value, label) in &self.up.ticks {
            let y = 100.0 - self.up.percent(*value);
            axes += &format!(
                r#"<line class="grid" x2="100%" y1="{y:.2}%" y2="{y:.2}%"/><text x="-8" y="{y:.2}%" dy="4" text-anchor="end">{label}</text>"#
            );
        }
        for (value, label) in &self.across.ticks {
            let x = self.across.percent(*value);
            axes += &format!(
                r#"<text x="{x:.2}%" y="100%" dy="18" text-anchor="middle">{label}</text>"#
            );
        }
        format!(
            r#"<div class="plot"><svg role="img" aria-label="{up_name} by {across_name}">{axes}{}<text x="-40" y="-14">{up_name}</text><text x="50%" y="100%" dy="38" text-anchor="middle">{across_name}</text></svg></div>"#,
            self.marks
        )
    }
}
