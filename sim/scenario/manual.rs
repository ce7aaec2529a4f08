//! A file format described for editors and for people, from the tables that the reader follows.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::shape::{Absent, Field, Rest, Shape, Type};
use crate::units::Dimension;

/// Bounds above this are there to keep the arithmetic sound, and would tell a reader nothing.
const SHOWN_BOUND: f64 = 1e6;

pub fn json_schema(top: &Shape, title: &str) -> Value {
    let mut schema = json!({ "$schema": "http://json-schema.org/draft-07/schema#", "title": title });
    merge(&mut schema, table_schema(top));
    schema
}

fn merge(schema: &mut Value, more: Value) {
    if let (Value::Object(schema), Value::Object(more)) = (schema, more) {
        schema.extend(more);
    }
}

fn table_schema(shape: &Shape) -> Value {
    let properties = shape.fields().map(|field| {
        let mut schema = json!({ "description": field.doc });
        merge(&mut schema, type_schema(field.kind));
        if let Absent::Neutral(text) | Absent::Assumed(text) = field.absent {
            schema["default"] = field.kind.read(field.name, text).map_or(Value::Null, |value| json!(value));
        }
        (field.name.into(), schema)
    });
    let required = shape.fields().filter(|field| field.absent == Absent::Required).map(|field| field.name);
    json!({
        "type": "object",
        "properties": properties.collect::<Map<_, _>>(),
        "required": required.collect_vec(),
        "additionalProperties": shape.takes_any_key(),
    })
}

fn type_schema(kind: Type) -> Value {
    const STARTS_WITH_A_NUMBER: &str = r"^\s*[-+.0-9]";
    const ZERO_OR_WITH_A_UNIT: &str = r"^\s*(0|[-+.0-9].*[A-Za-z])\s*$";
    const PERCENTAGE_OR_BELOW_ONE: &str = r"^\s*([.0-9]+\s*%|0|0?\.[0-9]+)\s*$";
    match kind {
        Type::Flag => json!({ "type": "boolean" }),
        Type::Text | Type::Command => json!({ "type": "string" }),
        Type::Version => json!({ "type": "string", "pattern": r"^\s*[vV]?[0-9]+\.[0-9]+" }),
        Type::Word(words) => json!({ "enum": words }),
        Type::Count(low, high) => {
            json!({ "type": ["integer", "string"], "minimum": low, "maximum": high, "pattern": STARTS_WITH_A_NUMBER })
        }
        Type::Amount(Dimension::Size | Dimension::Time | Dimension::Bandwidth, ..) => {
            json!({ "type": ["string", "integer"], "minimum": 0, "maximum": 0, "pattern": ZERO_OR_WITH_A_UNIT })
        }
        Type::Amount(_, low, high) => {
            json!({ "type": ["number", "string"], "minimum": low, "maximum": high, "pattern": STARTS_WITH_A_NUMBER })
        }
        Type::Margin => {
            json!({ "type": ["number", "string"], "minimum": 0, "exclusiveMaximum": 1, "pattern": PERCENTAGE_OR_BELOW_ONE })
        }
        Type::Many(item) => {
            json!({ "anyOf": [type_schema(*item), { "type": "array", "items": type_schema(*item) }] })
        }
        Type::Foreign => json!({}),
        Type::Table(shape) => table_schema(shape),
        Type::List(shape) => json!({ "type": "array", "items": table_schema(shape) }),
        Type::Settings | Type::Sweep => json!({ "type": "object" }),
    }
}

/// Every field, as Markdown tables.
pub fn field_reference(top: &'static Shape) -> String {
    let mut shapes = Vec::new();
    collect_shapes(top, &mut shapes);
    shapes.retain(|shape| !shape.own.is_empty());
    let first_sharing =
        shapes.iter().find(|shape| matches!(shape.rest, Rest::Shared(_))).map(|shape| shape.header);
    let table = |shape: &&Shape| {
        let heading =
            if shape.header == top.header { "Top level".into() } else { format!("`{}`", shape.header) };
        let (shared, remark) = match (shape.rest, first_sharing) {
            (Rest::Shared(fields), Some(first)) if first == shape.header => (fields, String::new()),
            (Rest::Shared(fields), Some(first)) => {
                (&[][..], format!("It has the fields of `{first}` from `{}` on, and:\n\n", fields[0].name))
            }
            _ => (&[][..], String::new()),
        };
        let rows = shape.own.iter().chain(shared).map(row).format("");
        format!("### {heading}\n\n{remark}| Field | Value | Default | Meaning |\n|---|---|---|---|\n{rows}")
    };
    shapes.iter().map(table).join("\n")
}

fn collect_shapes(shape: &'static Shape, shapes: &mut Vec<&'static Shape>) {
    if shapes.iter().all(|known| known.header != shape.header) {
        shapes.push(shape);
        for field in shape.fields() {
            if let Type::Table(inner) | Type::List(inner) = field.kind {
                collect_shapes(inner, shapes);
            }
        }
    }
}

fn row(field: &Field) -> String {
    let absent = match field.absent {
        Absent::Nothing => String::new(),
        Absent::Required => "required".into(),
        Absent::Neutral(text) => format!("`{text}`"),
        Absent::Assumed(text) => format!("`{text}`, assumed"),
    };
    format!("| `{}` | {} | {absent} | {} |\n", field.name, type_name(field.kind), field.doc)
}

fn type_name(kind: Type) -> String {
    match kind {
        Type::Flag => "true or false".into(),
        Type::Text | Type::Command | Type::Version | Type::Foreign => "text".into(),
        Type::Word(words) => words.iter().map(|word| format!("`{word}`")).join(", "),
        Type::Count(low, high) if low < high && high <= SHOWN_BOUND => format!("{low} to {high}"),
        Type::Count(..) => "count".into(),
        Type::Margin => "share".into(),
        Type::Amount(dimension, ..) => format!("{dimension:?}").to_lowercase(),
        Type::Many(item) => format!("{}, or a list", type_name(*item)),
        Type::Table(_) | Type::Settings | Type::Sweep => "table".into(),
        Type::List(_) => "list of tables".into(),
    }
}
