//! What the desktop calls the program, and what the desktop can do.

pub const NAME: &str = "vramtune";

pub fn has_x11() -> bool {
    is_set("DISPLAY")
}

/// winit gets no dropped files from Wayland itself. It does through XWayland, so the window uses
/// X11 wherever that runs.
pub fn takes_drops() -> bool {
    has_x11() || !is_set("WAYLAND_DISPLAY")
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}
