//! The `freeze` key. `_setup_train` takes a count of layers or a list of them, and nothing else.

use std::sync::Arc;

use super::keys::is_literal;
use crate::config::{Data, Shape, Value};
use crate::trainers::Note;

/// Leaves in `freeze` only the whole layers that the trainer freezes. The note tells what was left out.
pub(super) fn keep_whole_layers(freeze: &mut Value) -> Option<Note> {
    if !is_literal(freeze) {
        return None;
    }
    match &freeze.data {
        Data::None | Data::Bool(_) | Data::Int(_) => None,
        Data::Sequence(Shape::List, items) => {
            let layers: Arc<[Value]> = items.iter().filter_map(whole_layer).collect();
            let names_parts = layers.len() < items.len();
            freeze.data = Data::Sequence(Shape::List, layers);
            if !names_parts {
                return None;
            }
            let text = "Parts of layers are counted as if they were trained, so the run may need a little less.";
            Some(Note::assumption("freeze", text))
        }
        _ => {
            let text = format!(
                "Ultralytics freezes nothing for {}. It takes a count of layers, or a list in square brackets.",
                freeze.summary()
            );
            freeze.data = Data::None;
            Some(Note::warning("freeze", text))
        }
    }
}

/// `None` for the name of a part of a layer, such as `'22.cv2'`.
fn whole_layer(item: &Value) -> Option<Value> {
    let Data::Text(name) = &item.data else {
        return Some(item.clone());
    };
    Some(Value {
        data: Data::Int(name.parse().ok()?),
        origin: item.origin.clone(),
    })
}
