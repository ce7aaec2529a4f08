//! The built-in font, and text cut or wrapped to the room that it has.

use std::sync::LazyLock;

use ab_glyph::{Font as _, FontRef};
use unicode_width::UnicodeWidthChar;

use crate::report::text::one_line;

/// What an SVG asks its viewer for. The widest of these is DejaVu Sans, the usual `sans-serif` on Linux.
pub(super) const FAMILY: &str = "Helvetica, Arial, sans-serif";
/// DejaVu Sans over its condensed cut, which the PNGs use. Text is given room for the wider one.
const WIDEST_FALLBACK: f64 = 1.11;

/// A size in pixels to the em, and a weight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Font {
    pub size: f64,
    pub bold: bool,
}

impl Font {
    pub const TITLE: Self = Self { size: 36.0, bold: true };
    pub const HEADING: Self = Self { size: 22.0, bold: true };
    pub const BODY: Self = Self { size: 22.0, bold: false };
    pub const SMALL: Self = Self { size: 19.0, bold: false };

    pub fn face(self) -> &'static FontRef<'static> {
        static FACES: LazyLock<[FontRef<'static>; 2]> = LazyLock::new(|| {
            [dejavu::sans_condensed::regular(), dejavu::sans_condensed::bold()]
                .map(|file| FontRef::try_from_slice(file).expect("the built-in font is valid"))
        });
        &FACES[usize::from(self.bold)]
    }

    pub fn line_height(self) -> f64 {
        self.size * 1.27
    }

    /// From the start of a character to the start of the next, in a PNG.
    pub fn advance(self, c: char) -> f64 {
        let face = self.face();
        match face.glyph_id(c) {
            // Another font has it: Unifont in a PNG, and whichever its viewer finds in an SVG.
            ab_glyph::GlyphId(0) => self.size * [0.0, 0.7, 1.0][c.width().unwrap_or(0).min(2)],
            glyph => {
                self.size * f64::from(face.h_advance_unscaled(glyph) / face.units_per_em().unwrap_or(1.0))
            }
        }
    }

    /// The most room that the text takes, in either format.
    pub fn width(self, text: &str) -> f64 {
        text.chars().map(|c| self.advance(c)).sum::<f64>() * WIDEST_FALLBACK
    }

    /// The widest of several.
    pub fn widest(self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
        texts.into_iter().map(|text| self.width(text.as_ref())).fold(0.0, f64::max)
    }

    /// One line, shortened in the middle, since long names tend to differ at their ends.
    pub fn fit(self, text: &str, room: f64) -> String {
        let text = one_line(text);
        if self.width(&text) <= room {
            return text.into_owned();
        }
        let half = (room - self.width("…")) / 2.0;
        let (head, tail) =
            (self.bytes_within(text.chars(), half), self.bytes_within(text.chars().rev(), half));
        format!("{}…{}", text[..head].trim_end(), text[text.len() - tail..].trim_start())
    }

    /// At most `most` lines, broken after a space if there is one, else after punctuation, else anywhere.
    pub fn wrap(self, text: &str, room: f64, most: usize) -> Vec<String> {
        let text = one_line(text);
        let mut rest = text.trim();
        let mut lines = Vec::new();
        while lines.len() + 1 < most {
            let within = self.bytes_within(rest.chars(), room);
            if within == rest.len() || within == 0 {
                break;
            }
            let late = |at: &usize| *at > within / 3;
            let gaps = rest[..within].rmatch_indices(' ').map(|(at, _)| at).filter(late);
            let gap = gaps.min_by_key(|at| belong_together(&rest[..*at], &rest[at + 1..]));
            let end =
                gap.or(rest[..within].rfind(['-', '.', '_', '/']).filter(late)).map_or(within, |at| at + 1);
            lines.push(rest[..end].trim_end().to_owned());
            rest = rest[end..].trim_start();
        }
        lines.extend((!rest.is_empty()).then(|| self.fit(rest, room)));
        lines
    }

    fn bytes_within(self, characters: impl Iterator<Item = char>, mut room: f64) -> usize {
        let fitting = characters.take_while(|&c| {
            room -= self.advance(c) * WIDEST_FALLBACK;
            room >= -1e-6
        });
        fitting.map(char::len_utf8).sum()
    }
}

/// Whether a line that broke between these would part a figure from its unit, or a setting from its value.
fn belong_together(before: &str, after: &str) -> bool {
    let word = after.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let unit = word.ends_with('B') || matches!(word, "ms" | "s" | "min" | "h");
    (unit && before.ends_with(|c: char| c.is_ascii_digit()))
        || before.ends_with('=')
        || after.starts_with('=')
}
