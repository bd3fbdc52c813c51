//! The loop's metric over its runs. Plotters draws the axes and the lines. The marks are laid over
//! them, because each is a link.

use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use plotters::prelude::*;
use whetstone_core::settings::Direction;
use whetstone_core::{Error, Result};
use whetstone_evolve::{Log, Metric, Run};

use super::runs;
use super::widgets::Text;

/// The chart is drawn for a desk and for a phone, and the style sheet shows the one that fits.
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

/// A run's place in the picture.
struct Mark<'a> {
    run: &'a Run,
    x: i32,
    y: i32,
    /// The two ends of its interval, if it was measured.
    interval: Option<[i32; 2]>,
}

/// The runs that were measured by the loop's present metric.
fn measured(log: &Log) -> impl Iterator<Item = (&Run, &Metric)> {
    log.runs.iter().filter_map(|run| Some((run, metric_of(log, run)?)))
}

/// The chart with its key, or nothing if no run was measured.
pub fn figure(log: &Log) -> Result<Markup> {
    let Some(values) = value_range(log) else { return Ok(html! {}) };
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
    let mut axes = String::new();
    let marks = draw(log, values, format, &mut axes).map_err(Error::internal)?;
    let (width, height) = format.size;
    Ok(html! {
        svg.(format.class) viewBox={ "0 0 " (width) " " (height) } role="group" aria-label={ (name) " by run" } {
            // Only numbers went into this.
            g aria-hidden="true" { (PreEscaped(axes)) }
            @for it in &marks { (mark(it)) }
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
fn value_range(log: &Log) -> Option<Range<f64>> {
    let values = measured(log).flat_map(|(_, it)| [[it.parent, it.candidate], interval(log, it)]);
    let values: Vec<_> = values.flatten().collect();
    let low = values.iter().copied().reduce(f64::min)?;
    let high = values.iter().copied().reduce(f64::max)?;
    // Labels have four digits, which must tell the ticks apart.
    let span = (high - low).max(high.abs() / 25.0);
    let span = if span.is_normal() { span } else { span.max(1.0) };
    let range = low - span * 0.16..high + span * 0.06;
    (range.end - range.start).is_finite().then_some(range)
}

fn draw<'a>(
    log: &'a Log,
    values: Range<f64>,
    format: &Format,
    svg: &mut String,
) -> Result<Vec<Mark<'a>>, DrawingAreaErrorKind<std::io::Error>> {
    let place = |run: &Run| i64::from(run.number);
    let (first, last) = (log.runs.first().map_or(0, place), log.runs.last().map_or(0, place));
    let floor = values.start;
    let area = SVGBackend::with_string(svg, format.size).into_drawing_area();
    let mut chart = ChartBuilder::on(&area)
        .margin(8)
        .x_label_area_size(24)
        .y_label_area_size(64)
        .build_cartesian_2d(first - 1..last + 1, values)?;
    let run_label =
        |at: &i64| if (first..=last).contains(at) { at.to_string() } else { String::new() };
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

    // The Parent is measured anew beside each candidate, so a step is a gain and a slope is drift.
    let mut line = Vec::new();
    for (run, metric) in measured(log) {
        line.push((place(run), metric.parent));
        line.extend(run.was_kept().then_some((place(run), metric.candidate)));
    }
    line.extend(line.last().map(|&(_, value)| (last, value)));
    chart.draw_series([PathElement::new(line, PARENT)])?;
    area.present()?;

    let settled = log.runs.iter().filter(|run| run.ruling.is_some());
    let marks = settled.map(|run| {
        let at = |value| chart.backend_coord(&(place(run), value));
        let metric = metric_of(log, run);
        let (x, bottom) = at(floor);
        let y = metric.map_or(bottom - 10, |metric| at(metric.candidate).1);
        Mark { run, x, y, interval: metric.map(|it| interval(log, it).map(|end| at(end).1)) }
    });
    Ok(marks.collect())
}

fn mark(&Mark { run, x, y, interval }: &Mark) -> Markup {
    let measure = run.metric().map(|metric| format!("\n{metric}")).unwrap_or_default();
    html! {
        // The table has the same links, and is the keyboard's way to them.
        a.mark.(if run.is_kept() { "kept" } else { "rejected" }) href=(runs::address(run)) tabindex="-1" {
            title { "Run " (run.number) ", " (run.outcome()) "\n" (Text(runs::summary(run))) (measure) }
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
