//! Reads the SQL files: their declarations and their statements.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use regex_lite::{Captures, Regex};

/// A parameter, a column, or a key of a JSON object.
#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub kind: String,
}

/// An `@object`, which goes to SQL as JSON, or a `@row`, which comes back.
#[derive(Clone)]
pub struct Shape {
    pub is_row: bool,
    pub fields: Vec<Field>,
    /// The file that declares it.
    pub file: String,
}

pub struct Statement {
    pub name: String,
    /// The flag without which it is left out.
    pub condition: Option<String>,
    /// `one`, `optional` or `many`, and the row's name.
    pub returns: Option<(String, String)>,
    /// On one line, with `+?N` for each `:name`.
    ///
    /// The plus changes no value. It hides the parameter from SQLite's planner, which would
    /// otherwise plan the statement anew whenever the value changes, at several times the cost of
    /// running it.
    pub text: String,
    pub params: Vec<Field>,
}

#[derive(Default)]
pub struct File {
    pub name: String,
    pub shapes: BTreeMap<String, Shape>,
    pub statements: Vec<Statement>,
    params: BTreeMap<String, String>,
}

pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// The common declarations, and the files of each subject.
pub fn store(directory: &Path) -> Result<(File, Vec<File>)> {
    let types = File::read(&directory.join("types.sql"), &File::default())?;
    let mut files = Vec::new();
    for subject in entries(directory, Path::is_dir)? {
        for path in sql_files(&subject)? {
            files.push(File::read(&path, &types)?);
        }
    }
    Ok((types, files))
}

pub fn sql_files(directory: &Path) -> Result<Vec<PathBuf>> {
    entries(directory, |path| {
        path.extension().is_some_and(|it| it == "sql")
    })
}

fn entries(directory: &Path, keep: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(directory)? {
        paths.push(entry?.path());
    }
    paths.retain(|path| keep(path));
    paths.sort();
    Ok(paths)
}

impl File {
    fn read(path: &Path, shared: &Self) -> Result<Self> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::parse(&name, &fs::read_to_string(path)?, shared)
            .with_context(|| path.display().to_string())
    }

    /// What `shared` declares is in force too.
    pub fn parse(name: &str, source: &str, shared: &Self) -> Result<Self> {
        let mut file = Self {
            name: name.into(),
            shapes: shared.shapes.clone(),
            statements: Vec::new(),
            params: shared.params.clone(),
        };
        let source = regex(r"(?m)^(-- @.*,(?:\n--  .*,)*\n--  .*)$")
            .replace_all(source, |lines: &Captures| lines[1].replace("\n--", ""));
        let sections = source.split("\n-- @").skip(1);
        let sections = sections.map(|section| section.split_once('\n').unwrap_or((section, "")));
        let (statements, declarations): (Vec<_>, Vec<_>) =
            sections.partition(|(heading, _)| heading.starts_with("statement "));
        for (heading, body) in declarations.into_iter().chain(statements) {
            (file.add(heading, &on_one_line(body))).with_context(|| format!("@{heading}"))?;
        }
        Ok(file)
    }

    fn add(&mut self, heading: &str, body: &str) -> Result<()> {
        match heading.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["statement", name, ref clauses @ ..] => {
                self.add_statement(name, &clauses.concat(), body)?
            }
            _ if !body.is_empty() => bail!("SQL must follow a @statement"),
            ["param", name, kind] => _ = self.params.insert(name.into(), kind.into()),
            [word @ ("row" | "object"), name, fields] => {
                let shape = Shape {
                    is_row: word == "row",
                    fields: fields.split(',').map(field).collect::<Result<_>>()?,
                    file: self.name.clone(),
                };
                self.shapes.insert(name.into(), shape);
            }
            _ => bail!("this is no declaration"),
        }
        Ok(())
    }

    fn add_statement(&mut self, name: &str, clauses: &str, body: &str) -> Result<()> {
        let clauses = regex(r"^(?:if (\w+) ?)?(?:returns (one|optional|many) (\w+))?$")
            .captures(clauses)
            .context("expected `if FLAG`, then `returns one|optional|many ROW`")?;
        let clause = |index| clauses.get(index).map(|found| found.as_str().to_owned());
        let body = body.strip_suffix(';').context("it must end in `;`")?;

        let mut names: Vec<String> = Vec::new();
        let text = regex(r":([a-z_]+)").replace_all(body, |found: &Captures| {
            if !names.iter().any(|name| *name == found[1]) {
                names.push(found[1].into());
            }
            let number = names.iter().take_while(|name| **name != found[1]).count() + 1;
            format!("+?{number}")
        });
        let declared = |name: String| match self.params.get(&name) {
            Some(kind) => Ok(Field {
                name,
                kind: kind.clone(),
            }),
            None => bail!("no @param declares :{name}"),
        };
        self.statements.push(Statement {
            name: name.into(),
            condition: clause(1),
            returns: clause(2).zip(clause(3)),
            text: text.into(),
            params: names.into_iter().map(declared).collect::<Result<_>>()?,
        });
        Ok(())
    }
}

fn field(declaration: &str) -> Result<Field> {
    let (name, kind) = (declaration.trim().split_once(' '))
        .with_context(|| format!("`{declaration}` needs a name and a type"))?;
    Ok(Field {
        name: name.into(),
        kind: kind.into(),
    })
}

/// Relies on no string literal in the files holding `--` or a run of spaces.
fn on_one_line(sql: &str) -> String {
    let code = sql.lines().filter_map(|line| line.split("--").next());
    code.flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ")
}
