//! The results, as a table and as a plot.

use std::fmt::Write;

use crate::field::{NAMES, Times};

pub(crate) struct Row {
    pub(crate) name: String,
    pub(crate) times: Times,
}

impl Row {
    /// How many times faster cladding is than the better of the two crates.
    fn ratio(&self) -> f64 {
        let [ours, opencl3, ocl, _] = self.times;
        opencl3.min(ocl) / ours
    }
}

pub(crate) fn duration(seconds: f64) -> String {
    let (value, unit) = match seconds {
        ..1e-3 => (seconds * 1e6, "µs"),
        ..1.0 => (seconds * 1e3, "ms"),
        _ => (seconds, "s"),
    };
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}

pub(crate) fn size(bytes: usize) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB"), (0, "B")];
    let (shift, unit) =
        units.into_iter().find(|unit| bytes.trailing_zeros() >= unit.0).unwrap_or(units[3]);
    format!("{} {unit}", bytes >> shift)
}

/// A Markdown table, whose lines end with the ratio.
pub(crate) fn table(rows: &[Row]) -> String {
    let width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0);
    let line = |name: &str, cells: [String; 6]| {
        format!("| {name:width$} | {}\n", cells.map(|cell| format!("{cell:>9}")).join(" | "))
    };
    let [a, b, c, d] = NAMES;
    let mut text = line("Case", [a, b, c, d, "vs C", "vs crates"].map(String::from));
    text += &line(&"-".repeat(width), ["--------:"; 6].map(String::from));
    for row in rows {
        let [a, b, c, d] = row.times.map(duration);
        let [floor, crates] =
            [row.times[3] / row.times[0], row.ratio()].map(|ratio| format!("{ratio:.2}x"));
        text += &line(&row.name, [a, b, c, d, floor, crates]);
    }
    text
}

/// An SVG with a bar for each row's ratio, on a logarithmic scale, in two columns.
pub(crate) fn plot(title: &str, rows: &[Row]) -> Result<String, std::fmt::Error> {
    const COLUMN: f64 = 500.0;
    const LINE: f64 = 15.0;
    const TOP: f64 = 56.0;
    let at = |ratio: f64| 270.0 + 32.0 * ratio.clamp(0.5, 64.0).log2();
    let per_column = rows.len().div_ceil(2).max(1);
    let bottom = TOP + LINE * per_column as f64;
    let title = title.replace('&', "&amp;").replace('<', "&lt;");

    let mut svg = String::new();
    let (width, height) = (2.0 * COLUMN, bottom + 10.0);
    writeln!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11">"#
    )?;
    writeln!(svg, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
    writeln!(
        svg,
        r#"<text x="12" y="22" font-size="14">{title}: times faster than the better of opencl3 and ocl</text>"#
    )?;
    for (column, rows) in rows.chunks(per_column).enumerate() {
        writeln!(svg, r#"<g transform="translate({})">"#, column as f64 * COLUMN)?;
        for tick in [0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0] {
            let (x, y) = (at(tick), TOP - 8.0);
            writeln!(
                svg,
                r##"<path d="M{x} {TOP}V{bottom}" stroke="#ddd"/><text x="{x}" y="{y}" text-anchor="middle">{tick}x</text>"##
            )?;
        }
        for (line, row) in rows.iter().enumerate() {
            let (ratio, y) = (row.ratio(), TOP + LINE * (line as f64 + 0.5));
            let colour = if ratio < 0.95 { "#c0392b" } else { "#2b6cb0" };
            let (label, one, end) = (at(0.5) - 6.0, at(1.0), at(ratio));
            writeln!(
                svg,
                r#"<text x="{label}" y="{y}" dy="4" text-anchor="end">{}</text>"#,
                row.name
            )?;
            writeln!(
                svg,
                r#"<path d="M{one} {y}H{end:.1}" stroke="{colour}" stroke-width="11"/>"#
            )?;
            writeln!(
                svg,
                r#"<text x="{:.1}" y="{y}" dy="4" fill="{colour}">{ratio:.2}</text>"#,
                end.max(one) + 4.0
            )?;
        }
        writeln!(svg, "</g>")?;
    }
    Ok(svg + "</svg>\n")
}
