//! The loop's metric over its runs. Plotters draws the axes and the lines. The marks are laid over
//! them, because each is a link.

#[cfg(test)]
mod tests;

use std::ops::{Range, RangeInclusive};

use maud::{Markup, PreEscaped, html};
use plotters::coord::types::{RangedCoordf64, RangedCoordi64};
use plotters::prelude::*;
use whetstone_core::settings::Direction;
use whetstone_core::{Error, Result};
use whetstone_evolve::{Log, Metric, Run};

use super::parts::Text;
use super::states::run_summary;
use crate::address;

/// The chart is drawn for a desktop and for a phone, and the style sheet shows the one that fits.
const FORMATS: [Format; 2] = [
    Format { class: "wide", size: (1100, 320), run_labels: 30 },
    Format { class: "narrow", size: (340, 260), run_labels: 8 },
];

// Plotters knows only colours. The style sheet selects by these, and paints for light or dark.
const GRID: RGBColor = RGBColor(0, 0, 1);
const PARENT: RGBColor = RGBColor(0, 0, 2);

struct Format {
    class: &'static str,
    size: (u32, u32),
    /// How many runs may have their number on the axis.
    run_labels: usize,
}

/// Turns a run's number and a value into pixels.
type Scale = Cartesian2d<RangedCoordi64, RangedCoordf64>;

/// The runs that were measured by the loop's present metric.
fn measured(log: &Log) -> impl Iterator<Item = (&Run, &Metric)> {
    log.runs.iter().filter_map(|run| Some((run, metric_of(log, run)?)))
}

/// The chart with its key, or nothing if no run was measured.
pub fn figure(log: &Log) -> Result<Markup> {
    let values = measured(log).flat_map(|(_, it)| [[it.parent, it.candidate], interval(log, it)]);
    let Some(values) = range_of(&values.flatten().collect::<Vec<_>>()) else { return Ok(html! {}) };
    let name = log.metric.as_deref().unwrap_or_default();
    Ok(html! {
        figure.card.chart #chart {
            figcaption {
                b { (Text(name)) " by run" }
                span.key.kept { "Kept" } span.key.rejected { "Not kept" } span.key.unmeasured { "Not measured" }
                span.key.parent { "Parent" } span.key.interval { "95% interval" }
            }
            @for format in &FORMATS { (picture(log, name, values.clone(), format)?) }
        }
    })
}

fn picture(log: &Log, name: &str, values: Range<f64>, format: &Format) -> Result<Markup> {
    let number = |run: Option<&Run>| run.map_or(0, |run| i64::from(run.number));
    let runs = number(log.runs.first())..=number(log.runs.last());
    let line = parent_line(log, *runs.end());
    let mut axes = String::new();
    let scale = draw(runs, values, line, format, &mut axes).map_err(Error::internal)?;
    let (width, height) = format.size;
    Ok(html! {
        svg.(format.class) viewBox={ "0 0 " (width) " " (height) } role="group" aria-label={ (name) " by run" } {
            // Plotters was given only numbers, so there is nothing to escape.
            g aria-hidden="true" { (PreEscaped(axes)) }
            @for run in log.runs.iter().filter(|run| run.ruling.is_some()) { (mark(log, run, &scale)) }
        }
    })
}

fn metric_of<'a>(log: &Log, run: &'a Run) -> Option<&'a Metric> {
    run.metric().filter(|metric| Some(&metric.name) == log.metric.as_ref())
}

/// The gain's interval, as values of the metric.
fn interval(log: &Log, metric: &Metric) -> [f64; 2] {
    metric.interval.map(|gain| match log.direction {
        Direction::Min => metric.parent - gain,
        Direction::Max => metric.parent + gain,
    })
}

/// Room for every value, and below them for the runs that have none.
fn range_of(values: &[f64]) -> Option<Range<f64>> {
    let low = values.iter().copied().reduce(f64::min)?;
    let high = values.iter().copied().reduce(f64::max)?;
    // Labels have four digits, which must tell the ticks apart.
    let span = (high - low).max(high.abs() / 25.0);
    let span = if span.is_normal() { span } else { span.max(1.0) };
    let range = low - span * 0.16..high + span * 0.06;
    (range.end - range.start).is_finite().then_some(range)
}

/// The Parent is measured again beside each candidate, so a step is a gain and a slope is drift.
fn parent_line(log: &Log, last_run: i64) -> Vec<(i64, f64)> {
    let mut line = Vec::new();
    for (run, metric) in measured(log) {
        line.push((run.number.into(), metric.parent));
        line.extend(run.was_kept().then_some((run.number.into(), metric.candidate)));
    }
    line.extend(line.last().map(|&(_, value)| (last_run, value)));
    line
}

/// Writes the axes and `line` to `svg`.
fn draw(
    runs: RangeInclusive<i64>,
    values: Range<f64>,
    line: Vec<(i64, f64)>,
    format: &Format,
    svg: &mut String,
) -> Result<Scale, DrawingAreaErrorKind<std::io::Error>> {
    let area = SVGBackend::with_string(svg, format.size).into_drawing_area();
    let mut chart = ChartBuilder::on(&area)
        .margin(8)
        .x_label_area_size(24)
        .y_label_area_size(64)
        .build_cartesian_2d(runs.start() - 1..runs.end() + 1, values)?;
    let run_label = |at: &i64| if runs.contains(at) { at.to_string() } else { String::new() };
    chart
        .configure_mesh()
        .disable_x_mesh()
        .light_line_style(TRANSPARENT)
        .bold_line_style(GRID)
        .axis_style(TRANSPARENT)
        .x_labels(format.run_labels)
        .y_labels(7)
        .x_label_formatter(&run_label)
        .y_label_formatter(&|value| Metric::figure(*value))
        .draw()?;
    chart.draw_series([PathElement::new(line, PARENT)])?;
    area.present()?;
    Ok(chart.as_coord_spec().clone())
}

/// A dot with its interval or, if the run was not measured, a cross at the bottom.
fn mark(log: &Log, run: &Run, scale: &Scale) -> Markup {
    let at = |value| scale.translate(&(run.number.into(), value));
    let metric = metric_of(log, run);
    let (x, bottom) = at(scale.get_y_range().start);
    let y = metric.map_or(bottom - 10, |metric| at(metric.candidate).1);
    let interval = metric.map(|metric| interval(log, metric).map(|end| at(end).1));
    let measure = run.metric().map(|metric| format!("\n{metric}")).unwrap_or_default();
    html! {
        // The keyboard skips these links, because the table below has them too.
        a.mark.(if run.is_kept() { "kept" } else { "rejected" }) href=(address::run(&run.id)) tabindex="-1" {
            title { "Run " (run.number) ", " (run.outcome()) "\n" (Text(run_summary(run))) (measure) }
            rect x=(x - 9) y=(y - 9) width="18" height="18" {}
            @if let Some([one, other]) = interval {
                path.interval d={ "M" (x) " " (one) "V" (other) "m-4 0h8M" (x - 4) " " (one) "h8" } {}
                circle cx=(x) cy=(y) r="4.5" {}
            } @else {
                path.unmeasured d={ "M" (x - 4) " " (y - 4) "l8 8m0-8l-8 8" } {}
            }
        }
    }
}
