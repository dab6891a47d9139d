//! The names in a trainer's Python package that a script is followed through. The trainers supply them.

#[derive(Clone, Copy)]
pub struct Library {
    /// Marks the configs that its functions make.
    pub name: &'static str,
    /// Classes that are used as `Class(file).train(...)`. The first is assumed where a script does not show the class.
    pub model_classes: &'static [&'static str],
    pub functions: &'static [Function],
}

#[derive(Clone, Copy)]
pub struct Function {
    /// How the name of its module or class ends. Empty text matches any.
    owner: &'static str,
    name: &'static str,
    gives: Gives,
}

/// What a function returns. The text goes in front of the function's first argument.
#[derive(Clone, Copy)]
pub enum Gives {
    DefaultConfig,
    /// The config in the file at that path.
    ConfigUnder(&'static str),
    PathUnder(&'static str),
}

impl Function {
    pub const fn new(owner: &'static str, name: &'static str, gives: Gives) -> Self {
        Self { owner, name, gives }
    }
}

impl Library {
    /// What `owner.name(...)` returns, if it is one of this library's functions.
    pub(super) fn result_of(&self, owner: &str, name: &str) -> Option<Gives> {
        let is_called =
            |function: &&Function| function.name == name && owner.ends_with(function.owner);
        Some(self.functions.iter().find(is_called)?.gives)
    }
}
