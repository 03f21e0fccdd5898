"""The gallery: a page of plain JavaScript modules, and the routes that it calls."""
