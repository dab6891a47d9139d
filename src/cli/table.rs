//! Aligned columns for the terminal.

use std::io::Write;

use tabwriter::TabWriter;

use super::paint;

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    /// For figures, which have no colours and no wide letters.
    Right,
}

/// A row may have fewer cells than there are columns. Its last cell then runs on over the rest.
pub struct Table {
    columns: &'static [Align],
    has_heading: bool,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(columns: &'static [Align]) -> Self {
        Self {
            columns,
            has_heading: false,
            rows: Vec::new(),
        }
    }

    /// The heading is the first row, in bold.
    pub fn with_heading(columns: &'static [Align], heading: &[&str]) -> Self {
        let mut table = Self::new(columns);
        table.has_heading = true;
        table.row(heading);
        table
    }

    pub fn row(&mut self, cells: &[&str]) {
        // A tab or a line break in a user's text must not start a new cell.
        let cells = cells.iter().map(|cell| cell.replace(['\t', '\n'], " "));
        self.rows.push(cells.collect());
    }

    /// Each line starts with `indent`.
    pub fn text(mut self, indent: &str) -> String {
        self.pad_figures();
        let mut writer = TabWriter::new(Vec::new()).minwidth(0).ansi(true);
        for row in &self.rows {
            writeln!(writer, "{}", row.join("\t")).expect("writing to memory cannot fail");
        }
        let aligned = writer.into_inner().expect("writing to memory cannot fail");
        let mut text = String::new();
        for (index, line) in String::from_utf8_lossy(&aligned).lines().enumerate() {
            let mut line = line.trim_end().to_owned();
            if index == 0 && self.has_heading {
                line = paint::strong(&line);
            }
            text += &format!("{indent}{line}\n");
        }
        text
    }

    /// tabwriter aligns all columns the same way, so figures get their leading spaces here.
    fn pad_figures(&mut self) {
        for (column, &align) in self.columns.iter().enumerate() {
            if align == Align::Left {
                continue;
            }
            let cells = self.rows.iter().filter_map(|row| row.get(column));
            let width = cells.map(String::len).max().unwrap_or_default();
            for cell in self.rows.iter_mut().filter_map(|row| row.get_mut(column)) {
                *cell = format!("{cell:>width$}");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_take_no_room_and_wide_letters_take_two() {
        let red = paint::bad("ab");
        let mut table = Table::new(&[Align::Left, Align::Right, Align::Left]);
        table.row(&["工地", "1 GiB", "x"]);
        table.row(&[&red, "200 MiB", ""]);
        table.row(&["a\tb", "0", "y"]);
        let expected = format!(" 工地    1 GiB  x\n {red}    200 MiB\n a b         0  y\n");
        assert_eq!(table.text(" "), expected);
    }
}
