"""The values that pass from one stage to the next. Nothing here reads or writes."""
