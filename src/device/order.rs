//! The cards that CUDA shows a trainer, in its order.

use std::env;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::child::{Child, Question};
use super::library_path;
use crate::error::{Error, Result};
use crate::storage::Stored;

/// Saved, because starting CUDA takes far longer than an estimate.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    driver: String,
    /// In nvidia-smi's order.
    cards: Vec<String>,
    fastest_first: Vec<String>,
}

impl Stored for Order {
    const KEY: &'static str = "vramtune_order";
    const VERSION: u32 = 1;
}

pub(super) const FILE: &str = "order.yaml";

/// Whether CUDA numbers unlike cards by its own guess at their speed.
pub(super) fn is_fastest_first() -> bool {
    env::var("CUDA_DEVICE_ORDER").as_deref() != Ok("PCI_BUS_ID")
}

/// The UUIDs of `cards` as CUDA itself orders them.
pub(super) fn fastest_first(
    cards: Vec<String>,
    driver: &str,
    folder: Option<&Path>,
) -> Result<Vec<String>> {
    let file = folder.map(|folder| folder.join(FILE));
    let saved = file.as_deref().map_or(Ok(None), Order::read);
    if let Ok(Some(saved)) = &saved
        && (&saved.cards, saved.driver.as_str()) == (&cards, driver)
    {
        return Ok(saved.fastest_first.clone());
    }
    let child = Child::ask(&Question::Order, |child| {
        child.env_remove("CUDA_VISIBLE_DEVICES");
        library_path::set(child, Vec::new());
    });
    let fastest_first = child
        .and_then(|mut child| child.answer("the driver"))
        .map_err(|reason| {
            let cause =
                format!("CUDA's order of the cards is unknown, so nvidia-smi's is used: {reason}");
            Error::new(
                cause,
                "Set CUDA_DEVICE_ORDER=PCI_BUS_ID, here and for training",
            )
        })?;
    let order = Order {
        driver: driver.into(),
        cards,
        fastest_first,
    };
    // Where it cannot be saved, CUDA is asked each time.
    if let (Some(file), Ok(_)) = (file, saved) {
        order.keep(&file).ok();
    }
    Ok(order.fastest_first)
}
