//! Evaluates expressions and calls.

use std::rc::Rc;

use ruff_python_ast::{
    BoolOp, Comprehension, ConversionFlag, Expr, ExprCall, ExprCompare, ExprDict, ExprFString,
    ExprSet, ExprSubscript, FStringPart, InterpolatedStringElement, Number, Parameters, UnaryOp,
};

use super::builtins::{Arguments, is_builtin};
use super::heap::{Contents, Flavour, Object, Outcome, Slots, Stop, settled};
use super::interpreter::{Body, Flow, Frame, Function, Interpreter};
use super::text;
use crate::config::budget::BYTES_IN_A_STEP;
use crate::config::{Data, Key, OriginKind, Shape, Value};

impl<'a> Interpreter<'a> {
    /// What cannot be known is an unknown object, not a failure.
    pub fn evaluate(&mut self, expression: &'a Expr) -> Outcome<Object> {
        let is_literal = match expression {
            Expr::List(_) | Expr::Tuple(_) | Expr::Dict(_) => true,
            Expr::UnaryOp(signed) => signed.operand.is_number_literal_expr(),
            other => other.is_literal_expr(),
        };
        let kind = if is_literal {
            OriginKind::Literal
        } else {
            OriginKind::Computed
        };
        settled(
            self.at(expression, kind, |this| match this.expression(expression) {
                Err(Stop::Unknown(_))
                    if this.trace.is_some()
                        && let Some(path) = this.path_end(expression) =>
                {
                    path
                }
                outcome => outcome,
            }),
        )
    }

    fn expression(&mut self, expression: &'a Expr) -> Outcome<Object> {
        match expression {
            Expr::Name(name) => self.variable(&name.id),
            Expr::List(list) => self.sequence(Shape::List, &list.elts),
            Expr::Tuple(tuple) => self.sequence(Shape::Tuple, &tuple.elts),
            Expr::Dict(dict) => self.dict(dict),
            Expr::Set(set) => self.template(set),
            Expr::Call(call) => self.call(call, false),
            Expr::Attribute(field) => {
                let owner = self.evaluate(&field.value)?;
                let Some(part) = self.part_of_config(&owner) else {
                    return self.heap.attribute(&owner, &field.attr);
                };
                self.heap
                    .make(Data::Text(field.attr.as_str().into()))
                    .and_then(|name| self.config_part(part, &name))
            }
            Expr::Subscript(item) => self.subscript(item),
            Expr::BinOp(sum) => {
                let left = self.evaluate(&sum.left)?;
                let right = self.evaluate(&sum.right)?;
                self.heap.binary(sum.op, &left, &right)
            }
            Expr::UnaryOp(unary) => self.unary(unary.op, &unary.operand),
            Expr::BoolOp(chain) => self.either(chain.op, &chain.values),
            Expr::Compare(comparison) => self.compare(comparison),
            Expr::If(choice) => match self.condition(&choice.test)? {
                Ok(truth) => self.evaluate(if truth { &choice.body } else { &choice.orelse }),
                Err(cause) => self.maybe([&*choice.body, &*choice.orelse], cause),
            },
            Expr::Named(named) => self
                .evaluate(&named.value)
                .and_then(|value| self.assign(&named.target, value.clone()).map(|()| value)),
            Expr::Lambda(lambda) => {
                self.define(lambda.parameters.as_deref(), Body::Lambda(&lambda.body))
            }
            Expr::ListComp(each) => self.comprehension(&each.generators, None, &each.elt),
            Expr::Generator(each) => self.comprehension(&each.generators, None, &each.elt),
            Expr::DictComp(each) if let Some(key) = &each.key => {
                self.comprehension(&each.generators, Some(key), &each.value)
            }
            Expr::FString(parts) => self.f_string(parts),
            literal => self.literal(literal),
        }
    }

    fn literal(&mut self, expression: &Expr) -> Outcome<Object> {
        let data = match expression {
            Expr::NoneLiteral(_) => Some(Data::None),
            Expr::BooleanLiteral(flag) => Some(Data::Bool(flag.value)),
            Expr::NumberLiteral(number) => match &number.value {
                Number::Int(whole) => whole.as_i64().map(Data::Int),
                Number::Float(number) => Some(Data::Float(*number)),
                Number::Complex { .. } => None,
            },
            Expr::StringLiteral(literal) => Some(Data::Text(match literal.value.to_str() {
                text if self.inheritance.is_some() && text.contains("{{") => {
                    text::substituted(text, self.heap.here.source.path()).into()
                }
                text => text.into(),
            })),
            _ => None,
        };
        self.heap.make(data.ok_or_else(|| self.heap.unsupported())?)
    }

    fn variable(&mut self, name: &str) -> Outcome<Object> {
        let key = Key::from(name);
        let found = self
            .frame
            .scopes
            .iter()
            .rev()
            .find_map(|&scope| self.heap.slot(&Object::Cell(scope), &key));
        match (found, name) {
            (Some(object), _) => Ok(object),
            (_, "_base_") if let Some(base) = self.base()? => Ok(base),
            (_, "__name__") => self.heap.make(Data::Text("__main__".into())),
            (_, "__file__") => self.heap.make(Data::Text(
                self.heap.here.source.path().to_string_lossy().into(),
            )),
            _ if is_builtin(name) => self.heap.make(Data::Imported(name.into())),
            _ => Err(self
                .heap
                .unknown(format!("`{name}` is not defined in this file"))),
        }
    }

    fn spread(&mut self, expressions: &'a [Expr]) -> Outcome<Vec<Object>> {
        let mut items = Vec::with_capacity(expressions.len());
        for expression in expressions {
            match expression {
                Expr::Starred(many) => items.extend(
                    self.evaluate(&many.value)
                        .and_then(|all| self.heap.items(&all))?,
                ),
                one => items.push(self.evaluate(one)?),
            }
        }
        Ok(items)
    }

    fn sequence(&mut self, shape: Shape, expressions: &'a [Expr]) -> Outcome<Object> {
        self.spread(expressions)
            .and_then(|items| self.heap.sequence(shape, items))
    }

    /// Adds one entry, or without a key all those of `**value`.
    fn add_entry(&mut self, slots: &mut Slots, key: Option<Key>, value: &'a Expr) -> Outcome<()> {
        let value = self.evaluate(value)?;
        match key {
            Some(key) => drop(slots.insert(key, value)),
            None => slots.extend(self.heap.pairs(&value)?),
        }
        Ok(())
    }

    fn key(&mut self, expression: &'a Expr) -> Outcome<Key> {
        self.evaluate(expression)
            .and_then(|key| self.heap.key(&key))
    }

    fn dict(&mut self, dict: &'a ExprDict) -> Outcome<Object> {
        let mut slots = Slots::new();
        for item in &dict.items {
            let key = item.key.as_ref().map(|key| self.key(key)).transpose()?;
            self.add_entry(&mut slots, key, &item.value)?;
        }
        self.heap.allocate(Contents::Dict(Flavour::Plain, slots))
    }

    /// MMEngine's `{{_base_.x}}` and `{{'$NAME:default'}}`, which Python parses as a set in a set.
    fn template(&mut self, set: &'a ExprSet) -> Outcome<Object> {
        let ([Expr::Set(inner)], Some(_)) = (&set.elts[..], self.base()?) else {
            return Err(self.heap.unsupported());
        };
        let written = self.heap.here.source.text()[std::ops::Range::from(inner.range)]
            .trim_matches(['{', '}', ' ']);
        if let Some(path) = written.strip_prefix("_base_.") {
            return Ok(Object::Placeholder(path.into(), self.heap.here.clone()));
        }
        let value = text::from_environment(written).and_then(|text| Value::parse(&text).ok());
        self.heap
            .make(value.ok_or_else(|| self.heap.unsupported())?.data)
    }

    fn subscript(&mut self, item: &'a ExprSubscript) -> Outcome<Object> {
        let owner = self.evaluate(&item.value)?;
        let Expr::Slice(slice) = &*item.slice else {
            let index = self.evaluate(&item.slice)?;
            return match self.part_of_config(&owner) {
                Some(part) => self.config_part(part, &index),
                None => self.heap.item(&owner, &index),
            };
        };
        let mut bound = |bound: &'a Option<Box<Expr>>| {
            bound
                .as_ref()
                .map(|bound| {
                    self.evaluate(bound)
                        .and_then(|bound| self.heap.integer(&bound))
                })
                .transpose()
        };
        let lower = bound(&slice.lower)?;
        let upper = bound(&slice.upper)?;
        let step = bound(&slice.step)?;
        self.heap.slice(&owner, lower, upper, step.unwrap_or(1))
    }

    fn unary(&mut self, operator: UnaryOp, operand: &'a Expr) -> Outcome<Object> {
        let operand = self.evaluate(operand)?;
        let sign = match operator {
            UnaryOp::Not => {
                return self
                    .heap
                    .truth(&operand)
                    .and_then(|truth| self.heap.make(Data::Bool(!truth)));
            }
            UnaryOp::Invert => return Err(self.heap.unsupported()),
            UnaryOp::UAdd => self.heap.make(Data::Int(1))?,
            UnaryOp::USub => self.heap.make(Data::Int(-1))?,
        };
        self.heap
            .binary(ruff_python_ast::Operator::Mult, &operand, &sign)
    }

    fn either(&mut self, operator: BoolOp, operands: &'a [Expr]) -> Outcome<Object> {
        for (index, operand) in operands.iter().enumerate() {
            let object = self.evaluate(operand)?;
            match (index + 1 < operands.len()).then(|| self.heap.truth(&object)) {
                Some(Ok(truth)) if truth == operator.is_and() => {}
                Some(Err(Stop::Unknown(cause))) => {
                    return self.maybe(&operands[index + 1..], cause);
                }
                truth => return truth.transpose().map(|_| object),
            }
        }
        Err(self.heap.unsupported())
    }

    /// Expressions that may or may not be evaluated, for what they would change.
    fn maybe(
        &mut self,
        expressions: impl IntoIterator<Item = &'a Expr>,
        cause: Value,
    ) -> Outcome<Object> {
        let mark = self.heap.mark();
        expressions
            .into_iter()
            .try_for_each(|expression| self.evaluate(expression).map(drop))?;
        self.heap
            .doubt(mark, &cause)
            .map(|()| Object::Scalar(cause))
    }

    fn compare(&mut self, comparison: &'a ExprCompare) -> Outcome<Object> {
        let mut left = self.evaluate(&comparison.left)?;
        for (&operator, right) in comparison.ops.iter().zip(&comparison.comparators) {
            let right = self.evaluate(right)?;
            if !self.heap.compare(operator, &left, &right)? {
                return self.heap.make(Data::Bool(false));
            }
            left = right;
        }
        self.heap.make(Data::Bool(true))
    }

    fn comprehension(
        &mut self,
        loops: &'a [Comprehension],
        key: Option<&'a Expr>,
        value: &'a Expr,
    ) -> Outcome<Object> {
        let mut items = Vec::new();
        let mut slots = Slots::new();
        self.frame.scopes.push(self.heap.scope());
        let outcome = self.generate(loops, &mut |this| match key {
            Some(key) => this
                .key(key)
                .and_then(|key| this.add_entry(&mut slots, Some(key), value)),
            None => this.evaluate(value).map(|item| items.push(item)),
        });
        self.frame.scopes.pop();
        outcome?;
        let contents = key.map_or(Contents::Sequence(Shape::List, items), |_| {
            Contents::Dict(Flavour::Plain, slots)
        });
        self.heap.allocate(contents)
    }

    fn generate(
        &mut self,
        loops: &'a [Comprehension],
        emit: &mut dyn FnMut(&mut Self) -> Outcome<()>,
    ) -> Outcome<()> {
        let Some((first, inner)) = loops.split_first() else {
            return emit(self);
        };
        'items: for item in self
            .evaluate(&first.iter)
            .and_then(|all| self.heap.items(&all))?
        {
            self.assign(&first.target, item)?;
            for test in &first.ifs {
                if !self.condition(test)?.map_err(Stop::Unknown)? {
                    continue 'items;
                }
            }
            self.at(first, OriginKind::Computed, |this| {
                this.generate(inner, emit)
            })?;
        }
        Ok(())
    }

    fn f_string(&mut self, string: &'a ExprFString) -> Outcome<Object> {
        let mut text = String::new();
        for part in &string.value {
            match part {
                FStringPart::Literal(literal) => text.push_str(&literal.value),
                FStringPart::FString(part) => text.push_str(&self.interpolate(&part.elements)?),
            }
        }
        self.heap.make(Data::Text(text.into()))
    }

    fn interpolate(&mut self, elements: &'a [InterpolatedStringElement]) -> Outcome<String> {
        let mut out = String::new();
        for element in elements {
            let piece = match element {
                InterpolatedStringElement::Literal(literal) => literal.value.to_string(),
                InterpolatedStringElement::Interpolation(field) => {
                    let value = self
                        .evaluate(&field.expression)
                        .and_then(|value| self.heap.known(&value))?;
                    let spec = field
                        .format_spec
                        .as_ref()
                        .map(|spec| self.interpolate(&spec.elements))
                        .transpose()?;
                    let is_plain =
                        field.debug_text.is_none() && field.conversion == ConversionFlag::None;
                    match text::formatted(&value, &spec.unwrap_or_default()) {
                        Some(piece) if is_plain => piece,
                        _ => return Err(self.heap.unsupported()),
                    }
                }
            };
            self.heap.spend(piece.len() / BYTES_IN_A_STEP)?;
            out.push_str(&piece);
        }
        Ok(out)
    }

    /// `for_effect` says that the result is dropped.
    pub fn call(&mut self, call: &'a ExprCall, for_effect: bool) -> Outcome<Object> {
        let (callee, method) = match &*call.func {
            Expr::Attribute(field) => (self.evaluate(&field.value)?, Some(field.attr.as_str())),
            other => (self.evaluate(other)?, None),
        };
        let arguments = self.arguments(call);
        let name = match (&callee, method) {
            (
                Object::Scalar(Value {
                    data: Data::Imported(name),
                    ..
                }),
                _,
            ) => method.map_or_else(|| name.to_string(), |method| format!("{name}.{method}")),
            (&Object::Function(function), None) => return self.invoke(function, arguments?),
            (Object::Cell(_), Some(method)) => {
                return self.heap.container_method(&callee, method, arguments);
            }
            (
                Object::Scalar(Value {
                    data: Data::Text(text),
                    ..
                }),
                Some(method),
            ) => {
                return self.heap.text_method(text, method, &arguments?);
            }
            _ => self.heap.here.source.text()
                [std::ops::Range::from(ruff_text_size::Ranged::range(&*call.func))]
            .into(),
        };
        self.heap.spend(name.len() / BYTES_IN_A_STEP)?;
        if self.trace.is_some()
            && let Some(object) = self.traced(call, &name, &callee, &arguments)?
        {
            return Ok(object);
        }
        let arguments = arguments?;
        self.heap
            .builtin(&name, &arguments)?
            .map_or_else(|| self.heap.foreign(&name, &arguments, for_effect), Ok)
    }

    fn arguments(&mut self, call: &'a ExprCall) -> Outcome<Arguments> {
        let mut arguments = Arguments {
            positional: self.spread(&call.arguments.args)?,
            named: Slots::new(),
        };
        for keyword in &call.arguments.keywords {
            let key = keyword.arg.as_ref().map(|name| name.as_str().into());
            if let Some(key) = key
                .as_ref()
                .filter(|&key| arguments.named.contains_key::<Key>(key))
            {
                return Err(self.heap.refuse(
                    format!("`{key}` is given twice in this call"),
                    "Remove one of the two",
                ));
            }
            self.add_entry(&mut arguments.named, key, &keyword.value)?;
        }
        Ok(arguments)
    }

    pub fn define(
        &mut self,
        parameters: Option<&'a Parameters>,
        body: Body<'a>,
    ) -> Outcome<Object> {
        self.heap
            .spend(parameters.map_or(0, Parameters::len) + self.frame.scopes.len())?;
        let mut defaults = Slots::new();
        for parameter in parameters
            .into_iter()
            .flat_map(Parameters::iter_non_variadic_params)
        {
            if let Some(default) = &parameter.default {
                self.add_entry(
                    &mut defaults,
                    Some(parameter.name().as_str().into()),
                    default,
                )?;
            }
        }
        self.functions.push(Rc::new(Function {
            parameters,
            defaults,
            body,
            scopes: self.frame.scopes.clone(),
        }));
        Ok(Object::Function(self.functions.len() - 1))
    }

    pub fn invoke(&mut self, function: usize, arguments: Arguments) -> Outcome<Object> {
        let function = self.functions[function].clone();
        let scopes = [&function.scopes[..], &[self.heap.scope()]].concat();
        let caller = std::mem::replace(&mut self.frame, Frame::within(scopes));
        let flow = self
            .bind_parameters(&function, arguments)
            .and_then(|()| match function.body {
                Body::Block(body) => self.block(body),
                Body::Lambda(body) => self.evaluate(body).map(Flow::Return),
            });
        match (flow, std::mem::replace(&mut self.frame, caller).returned) {
            (Err(stop), _) => Err(stop),
            (_, Some((mark, cause))) => self
                .heap
                .doubt(mark, &cause)
                .map(|()| Object::Scalar(cause)),
            (Ok(Flow::Return(result)), None) => Ok(result),
            (Ok(_), None) => self.heap.make(Data::None),
        }
    }

    fn bind_parameters(
        &mut self,
        function: &Function<'a>,
        Arguments {
            positional,
            mut named,
        }: Arguments,
    ) -> Outcome<()> {
        let Some(parameters) = function.parameters else {
            return Ok(());
        };
        let mut positional = positional.into_iter();
        let by_position = parameters.posonlyargs.len() + parameters.args.len();
        for (index, parameter) in parameters.iter_non_variadic_params().enumerate() {
            let key = Key::from(parameter.name().as_str());
            let given = (index < by_position).then(|| positional.next()).flatten();
            let value = given
                .or_else(|| named.shift_remove(&key))
                .or_else(|| function.defaults.get(&key).cloned());
            self.heap.spend(1 + named.len())?;
            self.bind(
                parameter.name(),
                value.ok_or_else(|| self.heap.unknown("an argument is missing"))?,
            )?;
        }
        if let Some(rest) = &parameters.vararg {
            self.heap
                .sequence(Shape::Tuple, positional.collect())
                .and_then(|items| self.bind(&rest.name, items))?;
        }
        if let Some(rest) = &parameters.kwarg {
            self.heap
                .allocate(Contents::Dict(Flavour::Plain, named))
                .and_then(|dict| self.bind(&rest.name, dict))?;
        }
        Ok(())
    }
}
