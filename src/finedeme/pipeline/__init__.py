"""The stages joined together, and the result folder that they fill."""
