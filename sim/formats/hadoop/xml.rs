//! XML with line numbers, and the marks of a template that was never rendered.

use roxmltree::{Document, Error, Node, ParsingOptions};

use crate::formats::text::Text;
use crate::origin::{Origin, Problem};

/// Queues and includes are read by recursion.
const MAX_DEPTH: usize = 64;
/// Jinja, FreeMarker and ERB.
const TEMPLATE_MARKS: [&str; 4] = ["{{", "{%", "<#", "<%"];

pub(super) fn parse(text: &Text) -> Result<Document<'_>, Problem> {
    let options =
        ParsingOptions { allow_dtd: !text.content.contains("<!ENTITY"), ..ParsingOptions::default() };
    let document =
        Document::parse_with_options(&text.content, options).map_err(|error| malformed(text, &error))?;
    let mut elements = document.descendants().filter(Node::is_element);
    if let Some(deep) = elements.find(|element| element.ancestors().nth(MAX_DEPTH + 1).is_some()) {
        let message = format!("nests deeper than the limit of {MAX_DEPTH} elements");
        return Err(text.problem(line(text, deep), message, "close the elements above"));
    }
    Ok(document)
}

fn malformed(text: &Text, error: &Error) -> Problem {
    let row = error.pos().row;
    let content = text.content.lines().nth(row as usize - 1).unwrap_or_default();
    if let Err(template) = refuse_template(content, text.origin(row)) {
        return template;
    }
    match error {
        Error::DtdDetected => text.problem(
            None,
            "declares entities, which slotsim does not expand",
            "write their text in their place",
        ),
        // The parser would quote what follows the `&`, which is often part of a password.
        Error::UnknownEntityReference(..) => {
            text.problem(row, "is not well-formed XML: it has a bare `&`", "write `&amp;`")
        }
        _ => text.problem(
            row,
            format!("is not well-formed XML: {error}"),
            "Hadoop refuses it too; mend the file",
        ),
    }
}

pub(super) fn refuse_template(text: &str, origin: Origin) -> Result<(), Problem> {
    match TEMPLATE_MARKS.iter().find(|mark| text.contains(**mark)) {
        Some(mark) => Err(Problem::new(
            origin,
            format!("is a template: `{mark}` was never filled in"),
            "give the rendered file, as it is on the ResourceManager",
        )),
        None => Ok(()),
    }
}

/// The child elements. A template's loop or condition between them is refused.
pub(super) fn elements<'a, 'i>(text: &Text, node: Node<'a, 'i>) -> Result<Vec<Node<'a, 'i>>, Problem> {
    for between in node.children().filter(Node::is_text) {
        let words = between.text().unwrap_or_default();
        let blank_lines = words[..words.len() - words.trim_start().len()].matches('\n').count() as u32;
        refuse_template(words, text.origin(line(text, between) + blank_lines))?;
    }
    Ok(node.children().filter(Node::is_element).collect())
}

/// An element's text, without the comments in it.
pub(super) fn content(node: Node<'_, '_>) -> String {
    node.children().filter(Node::is_text).filter_map(|child| child.text()).collect()
}

pub(super) fn line(text: &Text, node: Node<'_, '_>) -> u32 {
    text.line_at(node.range().start)
}
