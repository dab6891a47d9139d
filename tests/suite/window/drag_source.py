"""A small window from which the file named on the command line can be dragged, as from a file manager."""

import sys
from pathlib import Path

import gi  # type: ignore

gi.require_version("Gdk", "3.0")
gi.require_version("Gtk", "3.0")
from gi.repository import Gdk, Gtk  # type: ignore


def offer(_widget: object, _context: object, data: Gtk.SelectionData, *_rest: object) -> None:
    data.set_uris([Path(sys.argv[1]).as_uri()])


button = Gtk.Button(label="Drag me")
button.drag_source_set(Gdk.ModifierType.BUTTON1_MASK, [], Gdk.DragAction.COPY)
button.drag_source_add_uri_targets()
button.connect("drag-data-get", offer)
window = Gtk.Window(title="drag source", default_width=120, default_height=120)
window.add(button)
window.show_all()
Gtk.main()
