//! Draws panels as SVG, which resvg turns into PNG. Lengths are in points.

use std::fmt::Write;

use base64::Engine;
use resvg::{tiny_skia, usvg};

use crate::panel::MODEL;
use crate::ticks::labelled;
use crate::{Axis, Colors, Layer, Panel};

const PANEL: [f64; 2] = [420.0, 320.0];
const FONT: f64 = 11.0;
/// A generous width of a letter, over the size of its font.
const LETTER: f64 = 0.62;
const PIXELS_PER_POINT: f32 = 2.0;

/// The panels in rows of up to three.
pub fn svg(panels: &[Panel]) -> String {
    let across = if panels.len() == 4 { 2 } else { panels.len().clamp(1, 3) };
    let (width, height) =
        (across as f64 * PANEL[0], panels.len().div_ceil(across).max(1) as f64 * PANEL[1]);
    let mut out = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="DejaVu Sans, Verdana, sans-serif"><rect width="100%" height="100%" fill="white"/>"#
    );
    for (index, panel) in panels.iter().enumerate() {
        let drawn = Canvas::new(panel).draw(index);
        let _ = write!(
            out,
            r#"<g transform="translate({} {})">{drawn}</g>"#,
            (index % across) as f64 * PANEL[0],
            (index / across) as f64 * PANEL[1]
        );
    }
    out + "</svg>\n"
}

/// The same as the contents of a PNG file.
pub fn png(panels: &[Panel]) -> std::io::Result<Vec<u8>> {
    let (text, mut fonts) = (svg(panels), usvg::fontdb::Database::new());
    fonts.load_font_data(dejavu::sans::regular().to_vec());
    // Finding the system's fonts takes long, and only scripts that ours lacks need them.
    if text.chars().any(|letter| letter > '\u{6ff}' && !('\u{1e00}'..'\u{2400}').contains(&letter))
    {
        fonts.load_system_fonts();
    }
    let font = usvg::FontdbResolver::new(move || fonts);
    let tree = usvg::Tree::from_str(
        &text,
        &Default::default(),
        &usvg::Resolvers { font: &font, ..Default::default() },
    )
    .map_err(std::io::Error::other)?;
    let size = tree.size().to_int_size().scale_by(PIXELS_PER_POINT);
    let mut pixels = size
        .and_then(|size| tiny_skia::Pixmap::new(size.width(), size.height()))
        .ok_or(std::io::ErrorKind::OutOfMemory)?;
    resvg::render(
        &tree,
        tiny_skia::Transform::from_scale(PIXELS_PER_POINT, PIXELS_PER_POINT),
        &mut pixels.as_mut(),
    );
    pixels.encode_png().map_err(std::io::Error::other)
}

struct Canvas<'a> {
    panel: &'a Panel,
    /// The edges of the axes: left and right, then bottom and top.
    edges: [[f64; 2]; 2],
    out: String,
}

macro_rules! put {
    ($canvas:expr, $($format:tt)*) => {{
        let element = format!($($format)*);
        $canvas.out += &element;
    }};
}

fn share(axis: &Axis, value: f64) -> f64 {
    let [low, high, value] =
        [axis.range[0], axis.range[1], value].map(|own| if axis.log { own.ln() } else { own });
    (value - low) / (high - low)
}

fn shade(colors: &Colors, value: f64) -> colorous::Color {
    let share = (value - colors.range[0]) / (colors.range[1] - colors.range[0]);
    if colors.signed {
        colorous::RED_BLUE.eval_continuous(1.0 - share)
    } else {
        colorous::VIRIDIS.eval_continuous(share)
    }
}

fn widest(ticks: &[(f64, String)]) -> f64 {
    ticks.iter().map(|(_, text)| text.chars().count()).max().unwrap_or(0).min(18) as f64
        * LETTER
        * FONT
}

impl<'a> Canvas<'a> {
    fn new(panel: &'a Panel) -> Self {
        let right = panel
            .colors
            .as_ref()
            .map_or(22.0, |colors| 56.0 + widest(&labelled(&Axis::exact("", colors.range))));
        Self {
            panel,
            edges: [
                [36.0 + widest(&labelled(&panel.y)), PANEL[0] - right],
                [PANEL[1] - 46.0, 30.0],
            ],
            out: String::new(),
        }
    }

    fn place(&self, point: [f64; 2]) -> [f64; 2] {
        let axes = [&self.panel.x, &self.panel.y];
        [0, 1].map(|k| {
            self.edges[k][0]
                + share(axes[k], point[k]).clamp(-9.0, 9.0) * (self.edges[k][1] - self.edges[k][0])
        })
    }

    fn path(&self, points: impl Iterator<Item = [f64; 2]>) -> String {
        points.map(|point| self.place(point)).map(|[x, y]| format!("{x:.2},{y:.2} ")).collect()
    }

    /// Users' text stays text. What does not fit in `room` shrinks a little, and is then cut.
    fn text(
        &mut self,
        text: &str,
        [x, y]: [f64; 2],
        anchor: &str,
        size: f64,
        room: f64,
        turn: i32,
    ) {
        let size = size.min(room / (LETTER * text.chars().count() as f64)).max(0.8 * size);
        let (most, clean) = (
            (room / (LETTER * size)).round() as usize,
            text.chars().filter(|c| !c.is_control() && !['\u{fffe}', '\u{ffff}'].contains(c)),
        );
        let shown: String = if clean.clone().count() > most {
            clean.take(most - 1).chain(['…']).collect()
        } else {
            clean.collect()
        };
        put!(
            self,
            r#"<text transform="translate({x:.1} {y:.1}) rotate({turn})" text-anchor="{anchor}" font-size="{size:.1}">{}</text>"#,
            quick_xml::escape::escape(shown)
        );
    }

    fn frame(&self, [left, right]: [f64; 2]) -> String {
        let [bottom, top] = self.edges[1];
        format!(r#"x="{left:.1}" y="{top}" width="{:.1}" height="{}""#, right - left, bottom - top)
    }

    fn image(
        &mut self,
        colors: &Colors,
        width: usize,
        values: &[f64],
        across: [f64; 2],
    ) -> Option<()> {
        let pixel = |&value: &f64| {
            if value.is_finite() {
                let (r, g, b) = shade(colors, value).as_tuple();
                [r, g, b, 255]
            } else {
                [0; 4]
            }
        };
        let size =
            tiny_skia::IntSize::from_wh(width as u32, values.len().checked_div(width)? as u32)?;
        let png = tiny_skia::Pixmap::from_vec(
            values.chunks(width).rev().flatten().flat_map(pixel).collect(),
            size,
        )?
        .encode_png()
        .ok()?;
        let (data, smoothing) = (
            base64::engine::general_purpose::STANDARD.encode(png),
            if width < 100 { "optimizeSpeed" } else { "auto" },
        );
        put!(
            self,
            r#"<image {} preserveAspectRatio="none" image-rendering="{smoothing}" href="data:image/png;base64,{data}"/>"#,
            self.frame(across)
        );
        Some(())
    }

    fn draw(mut self, index: usize) -> String {
        let (panel, [[left, right], [bottom, top]]) = (self.panel, self.edges);
        put!(
            self,
            r#"<clipPath id="c{index}"><rect {}/></clipPath><g clip-path="url(#c{index})">"#,
            self.frame([left, right])
        );
        panel.layers.iter().for_each(|layer| self.layer(layer));
        put!(
            self,
            r#"</g><rect {} fill="none" stroke="black" stroke-width="0.8"/>"#,
            self.frame([left, right])
        );
        for (tick, text) in labelled(&panel.x) {
            let [x, _] = self.place([tick, panel.y.range[0]]);
            put!(self, r#"<path d="M{x:.1} {bottom}v4" stroke="black" stroke-width="0.8"/>"#);
            self.text(&text, [x, bottom + 16.0], "middle", FONT, 120.0, 0);
        }
        self.vertical_axis(&panel.y, left, -1.0);
        self.text(
            &panel.x.label,
            [(left + right) / 2.0, bottom + 34.0],
            "middle",
            FONT,
            right - left + 40.0,
            0,
        );
        self.text(
            &panel.title,
            [(left + right) / 2.0, top - 9.0],
            "middle",
            FONT + 2.0,
            right - left + 40.0,
            0,
        );
        if let Some(colors) = &panel.colors {
            let (axis, across) =
                (Axis::exact(colors.label.clone(), colors.range), [right + 10.0, right + 22.0]);
            self.image(colors, 1, &axis.middles(256).collect::<Vec<_>>(), across);
            self.vertical_axis(&axis, across[1], 1.0);
        }
        self.legend();
        self.out
    }

    /// Its ticks and its label lie to this `side` of `x`.
    fn vertical_axis(&mut self, axis: &Axis, x: f64, side: f64) {
        let (ticks, [bottom, top]) = (labelled(axis), self.edges[1]);
        for (tick, text) in &ticks {
            let y = bottom + share(axis, *tick) * (top - bottom);
            put!(
                self,
                r#"<path d="M{x:.1} {y:.1}h{}" stroke="black" stroke-width="0.8"/>"#,
                4.0 * side
            );
            self.text(
                text,
                [x + 6.0 * side, y + 4.0],
                if side < 0.0 { "end" } else { "start" },
                FONT,
                widest(&ticks),
                0,
            );
        }
        self.text(
            &axis.label,
            [x + side * (widest(&ticks) + 18.0) + 4.0, (bottom + top) / 2.0],
            "middle",
            FONT,
            bottom - top + 40.0,
            -90,
        );
    }

    fn layer(&mut self, layer: &Layer) {
        match layer {
            Layer::Line { points, color, .. } => {
                put!(
                    self,
                    r#"<polyline points="{}" fill="none" stroke="{color}" stroke-width="1.6" stroke-linejoin="round"/>"#,
                    self.path(points.iter().copied())
                );
            }
            Layer::Band { points, .. } => {
                let outline = points
                    .iter()
                    .map(|own| [own[0], own[1]])
                    .chain(points.iter().rev().map(|own| [own[0], own[2]]));
                put!(
                    self,
                    r#"<polygon points="{}" fill="{MODEL}" opacity="0.2"/>"#,
                    self.path(outline)
                );
            }
            Layer::Dots { points, radii, values, color, .. } => {
                for (index, (&point, radius)) in points.iter().zip(radii).enumerate() {
                    let own = self
                        .panel
                        .colors
                        .as_ref()
                        .zip(values.get(index))
                        .map(|(colors, &value)| shade(colors, value));
                    let paint =
                        own.map_or(format!(r#"fill="{color}" fill-opacity="0.7""#), |own| {
                            format!(
                                r##"fill="#{own:x}" stroke="black" stroke-width="{:.2}""##,
                                (radius / 5.0).min(0.5)
                            )
                        });
                    let [x, y] = self.place(point);
                    put!(self, r#"<circle cx="{x:.2}" cy="{y:.2}" r="{radius:.1}" {paint}/>"#);
                }
            }
            Layer::Segments { ends, widths, color, .. } => {
                let all: Vec<_> = ends.iter().zip(widths).collect();
                for alike in all.chunk_by(|a, b| a.1 == b.1) {
                    let lines: String = alike
                        .iter()
                        .map(|(ends, _)| format!("M{}", self.path(ends.iter().copied())))
                        .collect();
                    put!(
                        self,
                        r#"<path d="{lines}" fill="none" stroke="{color}" stroke-width="{:.2}" stroke-linecap="round"/>"#,
                        alike[0].1
                    );
                }
            }
            Layer::Image { width, values } => {
                _ = self
                    .panel
                    .colors
                    .as_ref()
                    .map(|colors| self.image(colors, *width, values, self.edges[0]))
            }
            Layer::Bars { values } => {
                for (&value, row) in values.iter().zip((0..).map(f64::from)) {
                    let corners = [
                        [0.0, row - 0.35],
                        [value, row - 0.35],
                        [value, row + 0.35],
                        [0.0, row + 0.35],
                    ];
                    put!(
                        self,
                        r#"<polygon points="{}" fill="{MODEL}"/>"#,
                        self.path(corners.into_iter())
                    );
                }
            }
        }
    }

    /// In the upper corner that hides fewer marks.
    fn legend(&mut self) {
        let (mut entries, mut marks) = (Vec::new(), Vec::new());
        for layer in &self.panel.layers {
            let (label, swatch) = match layer {
                Layer::Line { label, color, .. } | Layer::Segments { label, color, .. } => {
                    (label, format!(r#"d="M0 0h16" stroke="{color}" stroke-width="1.6""#))
                }
                Layer::Dots { label, color, .. } => (
                    label,
                    format!(
                        r#"d="M8 0h0.1" stroke="{color}" stroke-width="5" stroke-linecap="round""#
                    ),
                ),
                Layer::Band { label, .. } => (
                    label,
                    format!(r#"d="M0 0h16" stroke="{MODEL}" stroke-width="9" opacity="0.2""#),
                ),
                _ => continue,
            };
            if let Layer::Line { points, .. } | Layer::Dots { points, .. } = layer {
                marks.extend(points.iter().map(|&point| self.place(point)));
            }
            entries.extend((!label.is_empty()).then_some((label, swatch)));
        }
        let Some(letters) = entries.iter().map(|(label, _)| label.chars().count()).max() else {
            return;
        };
        let (width, height, top) = (
            28.0 + letters as f64 * LETTER * (FONT - 1.0),
            14.0 * entries.len() as f64 + 5.0,
            self.edges[1][1] + 5.0,
        );
        let hidden = |left: &f64| {
            marks
                .iter()
                .filter(|[x, y]| (*left..left + width).contains(x) && *y < top + height)
                .count()
        };
        let left = [self.edges[0][0] + 5.0, self.edges[0][1] - 5.0 - width]
            .into_iter()
            .min_by_key(hidden)
            .unwrap_or(0.0);
        put!(
            self,
            r#"<rect x="{left:.1}" y="{top}" width="{width:.1}" height="{height}" fill="white" opacity="0.85"/>"#
        );
        for ((label, swatch), row) in entries.into_iter().zip((0..).map(f64::from)) {
            let y = top + 10.0 + 14.0 * row;
            put!(self, r#"<path transform="translate({:.1} {y})" {swatch}/>"#, left + 4.0);
            self.text(label, [left + 25.0, y + 3.5], "start", FONT - 1.0, width, 0);
        }
    }
}
