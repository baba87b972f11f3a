//! Draws panels as SVG, which resvg turns into PNG. Lengths are in points.

/// Appends formatted text to a canvas, whose methods the arguments may call.
macro_rules! put {
    ($canvas:expr, $($format:tt)*) => {{
        let element = format!($($format)*);
        $canvas.out += &element;
    }};
}

mod canvas;
mod layers;

use std::fmt::Write;

use resvg::{tiny_skia, usvg};

use crate::Panel;
use canvas::Canvas;

const PANEL: [f64; 2] = [420.0, 320.0];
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
    Ok(encode([pixels.width(), pixels.height()], pixels.data())?)
}

/// Rows of RGBA pixels as PNG. The usual compression would take longer than drawing them.
fn encode([width, height]: [u32; 2], pixels: &[u8]) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(bytes)
}
