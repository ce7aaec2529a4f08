//! The expression language of strategies and assertions.
//!
//! ```
//! use slotsim::origin::Origin;
//! use slotsim::scenario::formula::{Formula, Names, Term};
//! use slotsim::units::Dimension;
//!
//! let names = Names::from_iter([("memory".into(), Term::amount(64.0 * 1024.0 * 1024.0 * 1024.0, Dimension::Size))]);
//! let formula = Formula::parse("min(floor(memory / 30000 MB), 8)", &Origin::Default)?;
//! assert_eq!(formula.evaluate(&names)?.number(), Some(2.0));
//! # Ok::<(), slotsim::origin::Problem>(())
//! ```

mod operators;
mod term;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use exmex::{Express, FlatEx};
use operators::{FUNCTIONS, Operators, Partial};
use regex::Regex;
pub use term::{Amount, Term};

use crate::origin::{Origin, Problem};

const MAX_NESTING: usize = 32;
const MAX_CHARACTERS: usize = 2000;
const SYNTAX: &str = "write numbers with their units, names, quoted words, + - * /, comparisons, `and`, `or` and \
                      functions such as min(a, b)";

/// The names that a formula may use, with their values.
pub type Names = indexmap::IndexMap<String, Term>;

/// A formula whose syntax is sound.
#[derive(Clone, Debug)]
pub struct Formula {
    text: String,
    origin: Origin,
    operands: Vec<Operand>,
    /// The positions of the operands that follow `==` or `!=`.
    equated: Vec<usize>,
    expression: FlatEx<Partial, Operators>,
}

#[derive(Clone, Debug)]
enum Operand {
    Literal(Term),
    Name(String),
}

enum Token<'a> {
    Operand(Operand),
    /// An operator, a function or a parenthesis.
    Symbol(&'a str),
}

impl Formula {
    /// Reads `text`, which was written at `origin`.
    pub fn parse(text: &str, origin: &Origin) -> Result<Self, Problem> {
        if text.chars().count() > MAX_CHARACTERS {
            let message = format!("the formula is longer than {MAX_CHARACTERS} characters");
            return Err(Problem::new(origin.clone(), message, "split it into several formulas"));
        }
        let problem = |fault: String| Problem::new(origin.clone(), format!("in `{text}`: {fault}"), SYNTAX);
        let Skeleton { text: skeleton, operands, equated } = skeleton(text).map_err(problem)?;
        let expression = FlatEx::parse_wo_compile(&skeleton).map_err(|error| problem(error.to_string()))?;
        Ok(Self { text: text.into(), origin: origin.clone(), operands, equated, expression })
    }

    /// As it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where it was written.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// Each name that is compared with a word in quotes, and that word.
    pub fn compared_words(&self) -> impl Iterator<Item = (&str, &str)> {
        self.equated.iter().filter_map(|&right| match &self.operands[right - 1..=right] {
            [Operand::Name(name), Operand::Literal(Term::Word(word))]
            | [Operand::Literal(Term::Word(word)), Operand::Name(name)] => Some((name.as_str(), &**word)),
            _ => None,
        })
    }

    /// The names in it, in the order written.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Name(name) => Some(name.as_str()),
            Operand::Literal(_) => None,
        })
    }

    /// Whether it reads as plain text: one number or unknown name, or such joined by hyphens or slashes alone.
    pub fn is_plain(&self, names: &Names) -> bool {
        let text = self.text.trim();
        let one_word = self.operands.len() == 1 || !text.contains([' ', '*', '+']);
        one_word && !text.contains(['(', '"', '\'']) && self.names().all(|name| !names.contains_key(name))
    }

    /// Its value. No part is skipped and unknown values keep their units, so any misspelt name or clash of units is
    /// found whatever the values are: evaluate with unknown ones to check a formula before there are results.
    pub fn evaluate(&self, names: &Names) -> Result<Term, Problem> {
        let value = |operand: &Operand| match operand {
            Operand::Literal(term) => Ok(Partial::from(term.clone())),
            Operand::Name(name) => {
                names.get(name).cloned().map(Partial::from).ok_or_else(|| self.unknown(name, names))
            }
        };
        let values = self.operands.iter().map(value).collect::<Result<Vec<_>, _>>()?;
        let result =
            self.expression.eval(&values).map_err(|error| error.to_string()).and_then(Partial::single);
        result.map_err(|fault| self.problem(&fault, "give each number its unit, and combine like with like"))
    }

    /// A problem with this formula.
    pub fn problem(&self, fault: &str, remedy: impl Into<String>) -> Problem {
        Problem::new(self.origin.clone(), format!("in `{}`: {fault}", self.text), remedy)
    }

    fn unknown(&self, name: &str, names: &Names) -> Problem {
        let remedy = super::suggest(name, names.keys().map(String::as_str));
        self.problem(&format!("`{name}` is not a known name, nor a word in quotes"), remedy)
    }
}

/// The formula with numbered variables for its operands, which is what exmex is given. On the text as written it would
/// read `max_lag_s` as `max` and `_lag_s`, accept `* 2 3`, and misplace the commas of nested calls.
struct Skeleton {
    text: String,
    operands: Vec<Operand>,
    equated: Vec<usize>,
}

fn skeleton(mut text: &str) -> Result<Skeleton, String> {
    let (mut skeleton, mut operands, mut equated) = (String::new(), Vec::new(), Vec::new());
    let (mut depth, mut wants_value, mut function) = (0, true, None);
    while !text.trim_start().is_empty() {
        let rest = text.trim_start();
        let (token, length) = token(rest)?;
        let written = &rest[..length];
        text = &rest[length..];
        if let Some(function) = function.take().filter(|_| written != "(") {
            return Err(format!("`{function}` needs parentheses"));
        }
        match (token, wants_value) {
            (Token::Operand(operand), true) => {
                // exmex sorts its variables by name.
                skeleton += &format!("{{{:04}}}", operands.len());
                operands.push(operand);
                wants_value = false;
                continue;
            }
            (Token::Symbol("("), true) if depth < MAX_NESTING => depth += 1,
            (Token::Symbol("("), true) => {
                return Err(format!("parentheses nest more than {MAX_NESTING} deep"));
            }
            (Token::Symbol(")"), false) if depth > 0 => depth -= 1,
            (Token::Symbol("-"), true) => {}
            (Token::Symbol(name), true) if FUNCTIONS.contains(&name) => function = Some(name),
            (Token::Symbol(name), false) if !FUNCTIONS.contains(&name) && !"()".contains(name) => {
                equated.extend(matches!(name, "==" | "!=").then_some(operands.len()));
                wants_value = true;
            }
            (_, true) => return Err(format!("a value is missing before `{written}`")),
            (Token::Symbol("("), false) => return Err(format!("the functions are {}", FUNCTIONS.join(", "))),
            (_, false) => return Err(format!("`{written}` is out of place")),
        }
        skeleton += if written == "," { ";" } else { written };
        skeleton += " ";
    }
    match (wants_value, depth) {
        (true, _) => Err("a value is missing at the end".into()),
        (_, 1..) => Err("a parenthesis is not closed".into()),
        _ => Ok(Skeleton { text: skeleton, operands, equated }),
    }
}

/// The first token, and its length.
fn token(text: &str) -> Result<(Token<'_>, usize), String> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let number = r"(?<number>(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)";
        let unit = r"(?<unit> *(?:%|[A-Za-zµμ]+))?(?:/(?:s|min|h|d)(?-u:\b))?";
        let others = r#""[^"]*"|'[^']*'|\{[^}]+\}|[A-Za-z_][A-Za-z0-9_.]*|[<>=!]=|[-+*/(),<>]"#;
        Regex::new(&format!("^(?:{number}{unit}|{others})")).expect("the pattern is valid")
    });
    let found = TOKEN.captures(text).ok_or_else(|| format!("cannot read `{text}`"))?;
    let mut written = &text[..found[0].len()];
    if found.name("unit").is_some_and(|unit| matches!(unit.as_str().trim(), "and" | "or")) {
        written = &text[..found["number"].len()];
    }
    let inside = || &written[1..written.len() - 1];
    let operand = match written.as_bytes()[0] {
        b'0'..=b'9' | b'.' => Operand::Literal(Term::Amount(Amount::literal(written)?)),
        b'"' | b'\'' => Operand::Literal(Term::word(inside())),
        b'{' => Operand::Name(inside().into()),
        _ if matches!(written, "true" | "false") => Operand::Literal(Term::Truth(Some(written == "true"))),
        b'A'..=b'Z' | b'a'..=b'z' | b'_'
            if !matches!(written, "and" | "or") && !FUNCTIONS.contains(&written) =>
        {
            Operand::Name(written.into())
        }
        _ => return Ok((Token::Symbol(written), written.len())),
    };
    Ok((Token::Operand(operand), written.len()))
}
