"""Tables, matrices, maps and trees."""
