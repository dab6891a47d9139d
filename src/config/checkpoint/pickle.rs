//! A pickle as inert data, after CPython's `pickletools`. Calls are recorded, and nothing is imported or run.

use std::io::{self, BufRead, Read};

use rustc_hash::FxHashMap;

/// The pickle of YOLOv9e with its optimizer has about 250,000.
const MOST_OPCODES: usize = 2_500_000;

/// Indexes `Pickle::objects`.
pub(super) type Id = usize;

pub(super) enum Object {
    /// Also bytes, and integers past 64 bits.
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    /// A list, tuple or set.
    List(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    /// A dotted name.
    Global(String),
    Instance {
        class: Id,
        arguments: Id,
        state: Option<Id>,
        /// What was put into it as into a dict or list.
        items: Vec<Id>,
    },
}

pub(super) struct Pickle {
    pub objects: Vec<Object>,
    pub root: Id,
}

struct Machine<R> {
    input: R,
    objects: Vec<Object>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: FxHashMap<u64, Id>,
}

/// Reads up to the first STOP.
pub(super) fn read(input: impl BufRead) -> io::Result<Pickle> {
    let mut machine = Machine {
        input,
        objects: Vec::new(),
        stack: Vec::new(),
        marks: Vec::new(),
        memo: <_>::default(),
    };
    for _ in 0..MOST_OPCODES {
        match machine.number(1)? as u8 {
            b'.' => {
                return Ok(Pickle {
                    root: machine.pop()?,
                    objects: machine.objects,
                });
            }
            opcode => machine.step(opcode)?,
        }
    }
    Err(io::Error::other(format!(
        "its pickle has over {MOST_OPCODES} steps"
    )))
}

fn broken() -> io::Error {
    io::Error::other("its pickle is broken")
}

impl<R: BufRead> Machine<R> {
    fn step(&mut self, opcode: u8) -> io::Result<()> {
        let object = match opcode {
            b'N' => Object::None,
            0x88 | 0x89 => Object::Bool(opcode == 0x88),
            b'K' => Object::Int(self.number(1)? as i64),
            b'M' => Object::Int(self.number(2)? as i64),
            b'J' => Object::Int((self.number(4)? as i32).into()),
            0x8a => self.long()?,
            b'G' => Object::Float(f64::from_bits(self.number(8)?.swap_bytes())),
            0x8c | b'U' => self.text(1)?,
            b'X' | b'T' => self.text(4)?,
            0x8d => self.text(8)?,
            b'C' => self.counted(1).map(|_| Object::None)?,
            b'B' | 0x8b => self.counted(4).map(|_| Object::None)?,
            0x8e | 0x96 => self.counted(8).map(|_| Object::None)?,
            b']' | b')' | 0x8f => Object::List(Vec::new()),
            b'}' => Object::Dict(Vec::new()),
            b't' | b'l' | 0x91 => Object::List(self.marked()?),
            b'd' => Object::Dict(self.marked()?),
            0x85..=0x87 => Object::List(self.last(usize::from(opcode - 0x84))?),
            b'c' => Object::Global(format!("{}.{}", self.line()?, self.line()?)),
            0x93 => match self
                .last(2)?
                .iter()
                .map(|&id| &self.objects[id])
                .collect::<Vec<_>>()[..]
            {
                // A name is copied, so a long one must not be repeated at will.
                [Object::Text(module), Object::Text(name)] if module.len() + name.len() < 256 => {
                    Object::Global(format!("{module}.{name}"))
                }
                _ => return Err(broken()),
            },
            b'R' | 0x81 | 0x92 => {
                let call = self.last(if opcode == 0x92 { 3 } else { 2 })?;
                Object::Instance {
                    class: call[0],
                    arguments: call[1],
                    state: None,
                    items: Vec::new(),
                }
            }
            _ => return self.rearrange(opcode),
        };
        self.stack.push(self.objects.len());
        self.objects.push(object);
        Ok(())
    }

    /// The opcodes that make no object.
    fn rearrange(&mut self, opcode: u8) -> io::Result<()> {
        match opcode {
            0x80 => drop(self.number(1)?),
            0x95 => drop(self.number(8)?),
            b'(' => self.marks.push(self.stack.len()),
            b'0' => drop(self.pop()?),
            b'1' => drop(self.marked()?),
            b'2' => self.stack.push(self.top()?),
            b'q' | b'r' | 0x94 => {
                let key = match opcode {
                    0x94 => self.memo.len() as u64,
                    _ => self.number(if opcode == b'q' { 1 } else { 4 })?,
                };
                self.memo.insert(key, self.top()?);
            }
            b'h' | b'j' => {
                let key = self.number(if opcode == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key).ok_or_else(broken)?);
            }
            b'a' | b's' | b'e' | b'u' | 0x90 => {
                let new = match opcode {
                    b'a' => self.last(1)?,
                    b's' => self.last(2)?,
                    _ => self.marked()?,
                };
                let top = self.top()?;
                match &mut self.objects[top] {
                    Object::List(items) | Object::Dict(items) | Object::Instance { items, .. } => {
                        items.extend(new)
                    }
                    _ => return Err(broken()),
                }
            }
            // A persistent ID's second item is a storage's type or, before PyTorch 1.6, a module's class.
            b'Q' => {
                let id = self.pop()?;
                let Object::List(items) = &self.objects[id] else {
                    return Err(broken());
                };
                self.stack.push(*items.get(1).ok_or_else(broken)?);
            }
            b'b' => {
                let (new, top) = (self.pop()?, self.top()?);
                let Object::Instance { state, .. } = &mut self.objects[top] else {
                    return Err(broken());
                };
                *state = Some(new);
            }
            _ => {
                return Err(io::Error::other(format!(
                    "its pickle has the unknown opcode {opcode:#04x}"
                )));
            }
        }
        Ok(())
    }

    fn top(&self) -> io::Result<Id> {
        self.stack.last().copied().ok_or_else(broken)
    }

    fn pop(&mut self) -> io::Result<Id> {
        self.stack.pop().ok_or_else(broken)
    }

    fn last(&mut self, count: usize) -> io::Result<Vec<Id>> {
        Ok(self
            .stack
            .split_off(self.stack.len().checked_sub(count).ok_or_else(broken)?))
    }

    fn marked(&mut self) -> io::Result<Vec<Id>> {
        let mark = self
            .marks
            .pop()
            .filter(|&mark| mark <= self.stack.len())
            .ok_or_else(broken)?;
        Ok(self.stack.split_off(mark))
    }

    /// Little-endian.
    fn number(&mut self, width: usize) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.input.read_exact(&mut bytes[..width])?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// Bytes after their count, which is not trusted with an allocation.
    fn counted(&mut self, width: usize) -> io::Result<Vec<u8>> {
        let (length, mut bytes) = (self.number(width)?, Vec::new());
        (&mut self.input).take(length).read_to_end(&mut bytes)?;
        if bytes.len() as u64 == length {
            Ok(bytes)
        } else {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }

    fn text(&mut self, width: usize) -> io::Result<Object> {
        Ok(Object::Text(
            String::from_utf8_lossy(&self.counted(width)?).into(),
        ))
    }

    fn long(&mut self) -> io::Result<Object> {
        let bytes = self.counted(1)?;
        let sign = -i64::from(bytes.last().is_some_and(|&high| high >= 0x80));
        let value = bytes
            .iter()
            .rev()
            .fold(sign, |value, &byte| value << 8 | i64::from(byte));
        Ok(if bytes.len() <= 8 {
            Object::Int(value)
        } else {
            Object::None
        })
    }

    fn line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        self.input.read_line(&mut line)?;
        Ok(line.trim_end().into())
    }
}

impl Pickle {
    pub fn text(&self, id: Id) -> Option<&str> {
        if let Object::Text(text) = &self.objects[id] {
            Some(text)
        } else {
            None
        }
    }

    /// The dotted name of an instance's class.
    pub fn class(&self, id: Id) -> Option<&str> {
        let Object::Instance { class, .. } = self.objects[id] else {
            return None;
        };
        if let Object::Global(name) = &self.objects[class] {
            Some(name)
        } else {
            None
        }
    }

    /// A dict's keys and values, or an instance's attributes.
    pub fn entries(&self, id: Id) -> Option<&[[Id; 2]]> {
        let holder = match &self.objects[id] {
            Object::Instance {
                state: Some(state),
                items,
                ..
            } if items.is_empty() => *state,
            _ => id,
        };
        match &self.objects[holder] {
            Object::Dict(items) => Some(items.as_chunks().0),
            Object::Instance { items, .. } if !items.is_empty() => Some(items.as_chunks().0),
            _ => None,
        }
    }

    /// Python's `None` counts as absent.
    pub fn get(&self, id: Id, key: &str) -> Option<Id> {
        let &[_, value] = self
            .entries(id)?
            .iter()
            .rfind(|&&[name, _]| self.text(name) == Some(key))?;
        (!matches!(self.objects[value], Object::None)).then_some(value)
    }
}
