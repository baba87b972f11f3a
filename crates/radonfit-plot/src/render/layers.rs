//! The marks of each kind of layer, and their legend.

use base64::Engine;

use super::canvas::{Canvas, FONT, LETTER};
use crate::panel::MODEL;
use crate::{Colors, Layer};

fn shade(colors: &Colors, value: f64) -> colorous::Color {
    let share = (value - colors.range[0]) / (colors.range[1] - colors.range[0]);
    if colors.signed {
        colorous::RED_BLUE.eval_continuous(1.0 - share)
    } else {
        colorous::VIRIDIS.eval_continuous(share)
    }
}

impl Canvas<'_> {
    /// Cells that fill the height of the axes, and reach `across`.
    pub fn image(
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
        let size = [width as u32, values.len().checked_div(width)? as u32];
        let pixels: Vec<[u8; 4]> = values.chunks(width).rev().flatten().map(pixel).collect();
        let png = super::encode(size, pixels.as_flattened()).ok()?;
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

    pub fn layer(&mut self, layer: &Layer) {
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
    pub fn legend(&mut self) {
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
