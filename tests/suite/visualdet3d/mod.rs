//! visualDet3D's configs: estimating and saving.

mod apply;
mod estimate;
