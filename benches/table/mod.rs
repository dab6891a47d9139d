//! Figures beside their budgets, printed as Markdown tables.
#![allow(dead_code, reason = "each benchmark uses its own part of this")]

use std::hint::black_box;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const FEWEST_SAMPLES: usize = 3;
const MOST_SAMPLES: usize = 101;
const TIME_FOR_A_FIGURE: Duration = Duration::from_millis(400);

/// Each column's budget.
pub struct Table<const N: usize>([Option<f64>; N]);

impl<const N: usize> Table<N> {
    pub fn new(title: &str, columns: [(&str, Option<f64>); N]) -> Self {
        let names = columns.map(|(name, _)| name);
        println!("\n| {title} | {} |", names.join(" | "));
        println!("|---|{}", "--:|".repeat(N));
        let budgets = columns.map(|(_, budget)| budget);
        if budgets.iter().any(Option::is_some) {
            let cells =
                budgets.map(|budget| budget.map(|limit| limit.to_string()).unwrap_or_default());
            println!("| Budget | {} |", cells.join(" | "));
        }
        Self(budgets)
    }

    pub fn row(&self, name: &str, figures: [f64; N]) {
        let cell = |(figure, budget): (f64, Option<f64>)| {
            let mark = if budget.is_some_and(|budget| figure > budget) {
                " (over)"
            } else {
                ""
            };
            format!("{figure:.*}{mark}", usize::from(figure < 20.0))
        };
        println!(
            "| {name} | {} |",
            figures
                .into_iter()
                .zip(self.0)
                .map(cell)
                .collect::<Vec<_>>()
                .join(" | ")
        );
    }
}

/// In milliseconds, as all times here.
pub fn once<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64() * 1e3
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

pub fn time<T>(mut work: impl FnMut() -> T) -> f64 {
    let start = Instant::now();
    let samples = (0..MOST_SAMPLES)
        .take_while(|&taken| taken < FEWEST_SAMPLES || start.elapsed() < TIME_FOR_A_FIGURE);
    median(samples.map(|_| once(&mut work)).collect())
}

/// The program, from its start to its exit. It must give an answer.
pub fn time_command(mut command: Command) -> f64 {
    command.stdout(Stdio::null());
    time(|| {
        assert!(
            matches!(command.status().unwrap().code(), Some(0 | 1)),
            "{command:?}"
        )
    })
}
