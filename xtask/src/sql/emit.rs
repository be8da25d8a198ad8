//! Writes the Rust for a file: its types, `Params::plan` and `Rows::read`.

use std::collections::BTreeMap;

use super::parse::{Field, File, Shape, Statement};

pub fn shared(file: &File) -> String {
    format!("pub mod types {{\n    use super::*;\n{}}}\n", shapes(file))
}

pub fn operation(file: &File) -> String {
    let body = [shapes(file), texts(file), params(file), rows(file)].concat();
    format!(
        "\npub mod {} {{\n    use super::{{types::*, *}};\n{body}}}\n",
        file.name
    )
}

fn lines<T>(items: impl IntoIterator<Item = T>, line: impl Fn(T) -> String) -> String {
    items.into_iter().map(|item| line(item) + "\n").collect()
}

fn identifier(name: &str) -> &str {
    match name {
        "type" => "r#type",
        name => name,
    }
}

/// The Rust for a declared type. A row owns its text, and what goes to SQL borrows it.
fn rust_type(file: &File, kind: &str, is_row: bool) -> String {
    let inner = |kind: &str| rust_type(file, &kind[1..kind.len() - 1], is_row);
    if let Some(kind) = kind.strip_suffix('?') {
        return format!("Option<{}>", rust_type(file, kind, is_row));
    }
    match (kind, kind.chars().next()) {
        ("integer", _) => "u64".into(),
        ("signed", _) => "i64".into(),
        ("flag", _) => "bool".into(),
        ("text", _) if is_row => "String".into(),
        ("text", _) => "&'a str".into(),
        (_, Some('[')) => format!("Vec<{}>", inner(kind)),
        (_, Some('{')) if is_row => format!("std::collections::BTreeMap<String, {}>", inner(kind)),
        (_, Some('{')) => format!("Pairs<'a, {}>", inner(kind)),
        _ if file.shapes.get(kind).is_some_and(|shape| !shape.is_row) => format!("{kind}<'a>"),
        _ => kind.into(),
    }
}

fn is_json(file: &File, kind: &str) -> bool {
    kind.starts_with(['[', '{']) || file.shapes.contains_key(kind.trim_end_matches('?'))
}

fn shapes(file: &File) -> String {
    let own = file
        .shapes
        .iter()
        .filter(|(_, shape)| shape.file == file.name);
    lines(own, |(name, shape)| structure(file, name, shape))
}

fn structure(file: &File, name: &str, shape: &Shape) -> String {
    let fields = lines(&shape.fields, |Field { name, kind }| {
        let attribute = match !shape.is_row && kind.ends_with('?') {
            true => r#"#[serde(skip_serializing_if = "Option::is_none")] "#,
            false => "",
        };
        let rust = rust_type(file, kind, shape.is_row);
        format!("        {attribute}pub {}: {rust},", identifier(name))
    });
    if !shape.is_row {
        return format!("\n    #[derive(Serialize)]\n    pub struct {name}<'a> {{\n{fields}    }}");
    }
    let reads = lines(&shape.fields, |Field { name, kind }| {
        let reader = match kind.as_str() {
            "flag" => "flag",
            _ if file.shapes.contains_key(kind.trim_matches(['[', ']'])) => "rows",
            _ if is_json(file, kind) => "json",
            _ => "get",
        };
        format!(
            "                {}: columns.{reader}(\"{name}\")?,",
            identifier(name)
        )
    });
    format!(
        "\n    pub struct {name} {{\n{fields}    }}\n\n    impl Row for {name} {{
        fn read(columns: &Columns) -> Result<Self, Unreadable> {{
            Ok(Self {{\n{reads}            }})\n        }}\n    }}"
    )
}

fn params(file: &File) -> String {
    let bound: BTreeMap<&str, &str> = (file.statements.iter())
        .flat_map(|statement| &statement.params)
        .map(|field| (field.name.as_str(), field.kind.as_str()))
        .collect();
    let mut all = bound.clone();
    let conditions = file
        .statements
        .iter()
        .filter_map(|statement| statement.condition.as_deref());
    all.extend(conditions.map(|name| (name, "flag")));
    let fields = lines(&all, |(name, kind)| {
        format!(
            "        pub {}: {},",
            identifier(name),
            rust_type(file, kind, false)
        )
    });
    let values = lines(&bound, |(name, kind)| {
        let (name, convert) = (
            identifier(name),
            if is_json(file, kind) { "json" } else { "from" },
        );
        format!("            let {name} = Param::{convert}(self.{name});")
    });
    let steps = lines(&file.statements, step);
    let lifetime = if fields.contains("'a") { "<'a>" } else { "" };
    format!(
        "\n    pub struct Params{lifetime} {{\n{fields}    }}\n\n    impl{lifetime} Params{lifetime} {{
        pub fn plan(self) -> Vec<Statement> {{\n{values}            let mut plan = Plan::default();
{steps}            plan.statements\n        }}\n    }}\n"
    )
}

fn step(statement: &Statement) -> String {
    let values: Vec<_> = (statement.params.iter())
        .map(|field| format!("&{}", identifier(&field.name)))
        .collect();
    let yields = match statement.returns.as_ref().map(|(_, row)| row.as_str()) {
        None => "Nothing",
        Some("Ring") => "Ring",
        Some(_) => "Answer",
    };
    let condition = statement
        .condition
        .as_ref()
        .map_or("true".into(), |flag| format!("self.{flag}"));
    format!(
        "            plan.add({condition}, Yield::{yields}, &[{}], &{});",
        values.join(", "),
        statement.name.to_uppercase(),
    )
}

fn texts(file: &File) -> String {
    lines(&file.statements, |statement| {
        let names: Vec<_> = statement.params.iter().map(|field| &field.name).collect();
        format!(
            "    pub static {}: Sql = Sql {{ name: \"{}/{}\", parameters: &{names:?}, text: {:?} }};",
            statement.name.to_uppercase(),
            file.name,
            statement.name,
            statement.text,
        )
    })
}

/// The list of every statement.
pub fn all(files: &[File]) -> String {
    let each = lines(files, |file| {
        let name = |it: &Statement| format!("&{}::{},", file.name, it.name.to_uppercase());
        file.statements.iter().map(name).collect()
    });
    format!("\npub static STATEMENTS: &[&Sql] = &[\n{each}];\n")
}

/// The rows that only steer the bell are read by the round trip itself.
fn rows(file: &File) -> String {
    let read: Vec<_> = (file.statements.iter())
        .filter_map(|statement| Some((&statement.name, statement.returns.as_ref()?)))
        .filter(|(_, (_, row))| row != "Ring")
        .collect();
    if read.is_empty() {
        return String::new();
    }
    let fields = lines(&read, |(name, (count, row))| match count.as_str() {
        "many" => format!("        pub {name}: Vec<{row}>,"),
        "optional" => format!("        pub {name}: Option<{row}>,"),
        _ => format!("        pub {name}: {row},"),
    });
    let reads = lines(&read, |(name, (count, _))| {
        format!(
            "                {name}: returned.{count}(\"{}/{name}\")?,",
            file.name
        )
    });
    format!(
        "\n    pub struct Rows {{\n{fields}    }}\n\n    impl Rows {{
        pub fn read(returned: &Returned) -> Result<Self, Unreadable> {{
            Ok(Self {{\n{reads}            }})\n        }}\n    }}\n"
    )
}
