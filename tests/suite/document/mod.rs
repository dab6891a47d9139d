//! What works alike for every trainer: plans, presets, views and the terminal.

mod fit;
mod library;
mod terminal;
mod views;
