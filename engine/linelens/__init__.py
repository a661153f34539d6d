"""The linelens engine. Its public modules are `sdk`, `client`, `training` and `testing`."""
