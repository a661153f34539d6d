"""One scene per inspector, under the inspector's name."""
