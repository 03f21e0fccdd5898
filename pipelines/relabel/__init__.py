"""Running heads over stored columns, without the photos."""
