//! One panel as SVG: its frame, its axes and its text.

use super::PANEL;
use crate::ticks::labelled;
use crate::{Axis, Panel};

pub const FONT: f64 = 11.0;
/// A generous width of a letter, over the size of its font.
pub const LETTER: f64 = 0.62;

pub struct Canvas<'a> {
    pub panel: &'a Panel,
    /// The edges of the axes: left and right, then bottom and top.
    pub edges: [[f64; 2]; 2],
    pub out: String,
}

fn share(axis: &Axis, value: f64) -> f64 {
    let [low, high, value] =
        [axis.range[0], axis.range[1], value].map(|own| if axis.log { own.ln() } else { own });
    (value - low) / (high - low)
}

fn widest(ticks: &[(f64, String)]) -> f64 {
    ticks.iter().map(|(_, text)| text.chars().count()).max().unwrap_or(0).min(18) as f64
        * LETTER
        * FONT
}

impl<'a> Canvas<'a> {
    pub fn new(panel: &'a Panel) -> Self {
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

    pub fn place(&self, point: [f64; 2]) -> [f64; 2] {
        let axes = [&self.panel.x, &self.panel.y];
        [0, 1].map(|k| {
            self.edges[k][0]
                + share(axes[k], point[k]).clamp(-9.0, 9.0) * (self.edges[k][1] - self.edges[k][0])
        })
    }

    pub fn path(&self, points: impl Iterator<Item = [f64; 2]>) -> String {
        points.map(|point| self.place(point)).map(|[x, y]| format!("{x:.2},{y:.2} ")).collect()
    }

    /// Users' text stays text. What does not fit in `room` shrinks a little, and is then cut.
    pub fn text(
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

    pub fn frame(&self, [left, right]: [f64; 2]) -> String {
        let [bottom, top] = self.edges[1];
        format!(r#"x="{left:.1}" y="{top}" width="{:.1}" height="{}""#, right - left, bottom - top)
    }

    pub fn draw(mut self, index: usize) -> String {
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
}
