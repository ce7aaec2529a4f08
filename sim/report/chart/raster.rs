//! plotters' bitmap backend, with what it lacks: smooth lines, evenly spaced letters, and a second font.

use std::sync::{LazyLock, Mutex, PoisonError};

use ab_glyph::{Font as _, point};
use itertools::Itertools;
use plotters::prelude::BitMapBackend;
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind, FontStyle,
};
use unifont_bitmap::Unifont;

use super::canvas::{Pen, Xy};
use super::font::Font;

/// plotters divides a font's size by this to get its em.
pub(super) const POINTS_PER_EM: f64 = 1.24;

type Error = <BitMapBackend<'static> as DrawingBackend>::ErrorType;
type Drawn = Result<(), DrawingErrorKind<Error>>;

pub(super) struct Raster<'a>(pub BitMapBackend<'a>);

impl Raster<'_> {
    fn cover(&mut self, at: BackendCoord, colour: BackendColor, coverage: f64) -> Drawn {
        if coverage <= 0.0 {
            return Ok(());
        }
        self.0.draw_pixel(at, BackendColor { alpha: colour.alpha * coverage.min(1.0), ..colour })
    }

    /// Covers all that lies within `radius` of a segment.
    fn stroke(&mut self, from: Xy, to: Xy, radius: f64, colour: BackendColor) -> Drawn {
        let (dx, dy) = (to.0 - from.0, to.1 - from.1);
        let (squared_length, reach) = ((dx * dx + dy * dy).max(f64::EPSILON), radius + 1.0);
        let pixels = |a: f64, b: f64| (a.min(b) - reach).floor() as i32..(a.max(b) + reach).ceil() as i32;
        let x_at = |y: f64| from.0 + dx * ((y - from.1) / dy).clamp(0.0, 1.0);
        for y in pixels(from.1, to.1) {
            let middle = f64::from(y) + 0.5;
            let near = if dy == 0.0 {
                pixels(from.0, to.0)
            } else {
                pixels(x_at(middle - reach), x_at(middle + reach))
            };
            for x in near {
                let (px, py) = (f64::from(x) + 0.5 - from.0, middle - from.1);
                let along = ((px * dx + py * dy) / squared_length).clamp(0.0, 1.0);
                let (off_x, off_y) = (px - along * dx, py - along * dy);
                self.cover((x, y), colour, radius + 0.5 - (off_x * off_x + off_y * off_y).sqrt())?;
            }
        }
        Ok(())
    }

    /// `origin` is where the character starts, on the baseline.
    fn letter(&mut self, c: char, font: Font, origin: Xy, colour: BackendColor) -> Drawn {
        let face = font.face();
        if face.glyph_id(c) == ab_glyph::GlyphId(0) {
            return self.spare_letter(c, font, origin, colour);
        }
        let scale = font.size as f32 * face.height_unscaled() / face.units_per_em().unwrap_or(1.0);
        let glyph = face.glyph_id(c).with_scale_and_position(scale, point(origin.0 as f32, origin.1 as f32));
        let Some(outline) = face.outline_glyph(glyph) else { return Ok(()) };
        let (corner, mut covered) = (outline.px_bounds().min, Vec::new());
        outline.draw(|right, down, share| {
            covered.push(((corner.x as i32 + right as i32, corner.y as i32 + down as i32), share))
        });
        covered.into_iter().try_for_each(|(pixel, share)| self.cover(pixel, colour, share.into()))
    }

    /// For what DejaVu lacks, such as Chinese: Unifont's dots, with strokes between neighbours so that they scale.
    fn spare_letter(&mut self, c: char, font: Font, origin: Xy, colour: BackendColor) -> Drawn {
        const ROWS: i32 = 16;
        const ABOVE_THE_BASELINE: f64 = 14.0;
        static UNIFONT: LazyLock<Mutex<Box<Unifont>>> = LazyLock::new(|| Mutex::new(Unifont::open().into()));
        let rows =
            UNIFONT.lock().unwrap_or_else(PoisonError::into_inner).load_bitmap(c.into()).get_bytes().to_vec();
        let columns = rows.len() as i32 * 8 / ROWS;
        let is_set = |(x, y): (i32, i32)| {
            let is_inside = (0..columns).contains(&x) && (0..ROWS).contains(&y);
            is_inside && rows[(y * columns + x) as usize / 8] & (0x80 >> (x % 8)) != 0
        };
        let (width, height) = (font.advance(c) / f64::from(columns), font.size / f64::from(ROWS));
        let centre = |(x, y): (i32, i32)| {
            (
                origin.0 + (f64::from(x) + 0.5) * width,
                origin.1 + (f64::from(y) + 0.5 - ABOVE_THE_BASELINE) * height,
            )
        };
        let radius = height * if font.bold { 0.55 } else { 0.3 };
        for (x, y) in (0..columns).cartesian_product(0..ROWS).filter(|dot| width > 0.0 && is_set(*dot)) {
            // A diagonal across a corner would blot it.
            let diagonals =
                [x - 1, x + 1].into_iter().filter(|&side| !is_set((side, y)) && !is_set((x, y + 1)));
            let neighbours =
                [(x, y), (x + 1, y), (x, y + 1)].into_iter().chain(diagonals.map(|side| (side, y + 1)));
            for neighbour in neighbours.filter(|dot| is_set(*dot)) {
                self.stroke(centre((x, y)), centre(neighbour), radius, colour)?;
            }
        }
        Ok(())
    }
}

fn place((x, y): BackendCoord) -> Xy {
    (x.into(), y.into())
}

impl DrawingBackend for Raster<'_> {
    type ErrorType = Error;

    fn get_size(&self) -> (u32, u32) {
        self.0.get_size()
    }

    fn ensure_prepared(&mut self) -> Drawn {
        self.0.ensure_prepared()
    }

    fn present(&mut self) -> Drawn {
        self.0.present()
    }

    fn draw_pixel(&mut self, at: BackendCoord, colour: BackendColor) -> Drawn {
        self.0.draw_pixel(at, colour)
    }

    fn draw_rect<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        style: &S,
        fill: bool,
    ) -> Drawn {
        self.0.draw_rect(from, to, style, fill)
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        path: I,
        style: &S,
    ) -> Drawn {
        self.0.fill_polygon(path, style)
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        path: I,
        style: &S,
    ) -> Drawn {
        let radius = f64::from(style.stroke_width()) / 2.0;
        let mut segments = path.into_iter().map(place).tuple_windows();
        segments.try_for_each(|(from, to)| self.stroke(from, to, radius, style.color()))
    }

    fn draw_circle<S: BackendStyle>(
        &mut self,
        centre: BackendCoord,
        radius: u32,
        style: &S,
        _: bool,
    ) -> Drawn {
        self.stroke(place(centre), place(centre), radius.into(), style.color())
    }

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, at: BackendCoord) -> Drawn {
        let font =
            Font { size: style.size() / POINTS_PER_EM, bold: matches!(style.style(), FontStyle::Bold) };
        let width: f64 = text.chars().map(|c| font.advance(c)).sum();
        let mut x = f64::from(at.0) - Pen::lead(style.anchor().h_pos) * width;
        // Half the height of an `x` below the middle, as in the SVG.
        let baseline = (f64::from(at.1) + 0.27 * font.size).round();
        for c in text.chars() {
            self.letter(c, font, (x, baseline), style.color())?;
            x += font.advance(c);
        }
        Ok(())
    }
}
