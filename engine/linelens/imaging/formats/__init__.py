"""One module for each kind of image file. Each decodes all of a file, or refuses it."""
