"""The figures, drawn with matplotlib, and the order, names and colours that the page shares."""
