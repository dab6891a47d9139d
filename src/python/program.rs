//! A Python file, parsed within limits.

use std::sync::Arc;

use ruff_python_ast::{Expr, Stmt, StmtImportFrom, Suite};
use ruff_python_parser::{parse_expression, parse_module};
use ruff_text_size::Ranged;

use super::interpreter::{Inheritance, Interpreter};
use super::limits;
use super::paste::Paste;
use crate::config::{Data, Origin, OriginKind, Source, Span, Splice, Value};
use crate::error::{Error, Result};

pub struct Program {
    pub(super) source: Arc<Source>,
    pub(super) body: Suite,
    repairs: Vec<Splice>,
}

/// A module that is imported under `with read_base():`.
pub struct BaseImport {
    /// With its leading dots.
    pub module: String,
    /// From the end of `from` to the end of the module's name.
    pub span: Span,
}

impl Program {
    /// A paste may have prose around it, or a margin.
    pub fn parse(source: &Arc<Source>) -> Result<Self> {
        let attempt = |text: &str, repairs| {
            Ok(Self {
                source: source.clone(),
                body: parse_text(source, text)?,
                repairs,
            })
        };
        attempt(source.text(), Vec::new()).or_else(|error| {
            let paste = Paste::clean(source.text());
            if paste.repairs.is_empty() {
                Err(error)
            } else {
                attempt(&paste.code, paste.repairs)
            }
        })
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// What Python itself needs before it reads a paste. Empty for a valid file.
    pub fn repairs(&self) -> &[Splice] {
        &self.repairs
    }

    /// The dict of the file's top-level names.
    pub fn run(&self) -> Result<Value> {
        Ok(Interpreter::new(&self.source, None).run(&self.body)?.0)
    }

    /// As MMEngine runs a config: gives the file's own names, and `_base_` as the file left it.
    pub fn run_with(&self, inheritance: &Inheritance) -> Result<(Value, Value)> {
        Interpreter::new(&self.source, Some(inheritance)).run(&self.body)
    }

    /// The first top-level `_base_ = ...`. MMEngine evaluates it alone; MMCV 1.x runs the file, so it may use names.
    pub fn bases(&self) -> Result<Option<Value>> {
        let inheritance = Inheritance::none(&self.source);
        let Some(expression) = self.body.iter().find_map(base_assignment) else {
            return Ok(None);
        };
        match Interpreter::new(&self.source, Some(&inheritance)).value_of(expression)? {
            alone if alone.first_unknown().is_none() => Ok(Some(alone)),
            _ => Ok(self.run()?.at("_base_").cloned()),
        }
    }

    pub fn base_imports(&self) -> Vec<BaseImport> {
        let blocks = self
            .body
            .iter()
            .filter_map(Stmt::as_with_stmt)
            .filter(|block| {
                let called = block
                    .items
                    .first()
                    .and_then(|item| item.context_expr.as_call_expr()?.func.as_name_expr());
                called.is_some_and(|name| name.id == "read_base")
            });
        let imports = blocks
            .flat_map(|block| &block.body)
            .filter_map(Stmt::as_import_from_stmt);
        let base = |import: &StmtImportFrom| {
            let span =
                usize::from(import.start()) + "from".len()..import.module.as_ref()?.end().into();
            Some(BaseImport {
                module: module_name(import),
                span,
            })
        };
        imports.filter_map(base).collect()
    }
}

impl Value {
    /// A value in Python's syntax, from the command line or a knob. A bare word is text, as in `--cfg-options`.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        limits::check(text)?;
        let source = Arc::new(Source::new("", text));
        let parsed = parse_expression(source.text())
            .ok()
            .filter(|parsed| limits::long_name(parsed.tokens()).is_none());
        let value = parsed.map(|parsed| {
            Interpreter::new(&source, None)
                .on_command_line()
                .value_of(parsed.expr())
        });
        let is_unread = |value: &Self| matches!(value.data, Data::Unknown(_) | Data::Imported(_));
        let data = match text {
            _ if let Some(value) = value
                .transpose()?
                .filter(|value| value.search(&is_unread).is_none()) =>
            {
                value.data
            }
            "true" => Data::Bool(true),
            "false" => Data::Bool(false),
            _ if !text.is_empty() && !text.contains(['(', '[', '{', '\'', '"']) => {
                Data::Text(text.into())
            }
            _ => {
                let next_step =
                    "Write it as in the config, such as 4, (1333, 800), 'text' or dict(type='GN')";
                return Err(Error::new(
                    format!("`{text}` is not a Python value"),
                    next_step,
                ));
            }
        };
        Ok(Self {
            data,
            origin: Origin {
                kind: OriginKind::CommandLine,
                ..Origin::file(&source)
            },
        })
    }
}

/// `text` has the offsets of `source`.
pub(super) fn parse_text(source: &Source, text: &str) -> Result<Suite> {
    limits::check(text).map_err(|error| error.at(source.place(limits::first_excess(text))))?;
    let parsed = parse_module(text).map_err(|error| {
        let next_step = "Correct the syntax there. If the file was pasted, restore its indentation";
        Error::new(
            format!("This is not valid Python: {}", error.error),
            next_step,
        )
        .at(source.place(error.location.start().into()))
    })?;
    match limits::long_name(parsed.tokens()) {
        Some((offset, error)) => Err(error.at(source.place(offset))),
        None => Ok(parsed.into_suite()),
    }
}

pub(super) fn base_assignment(statement: &Stmt) -> Option<&Expr> {
    let assignment = statement.as_assign_stmt()?;
    (assignment.targets.first()?.as_name_expr()?.id == "_base_").then_some(&assignment.value)
}

pub(super) fn module_name(import: &StmtImportFrom) -> String {
    ".".repeat(import.level as usize) + import.module.as_ref().map_or("", |module| module.as_str())
}
