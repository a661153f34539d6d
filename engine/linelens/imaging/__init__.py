"""Pictures and measured grids: decoding, quality, drawing, and locating a board."""
