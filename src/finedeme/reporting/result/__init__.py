"""The report of a clustering: its findings, its tables, and the data of its page."""
