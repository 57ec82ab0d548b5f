"""Reading and writing the formats that users bring. Nothing here knows the models."""
