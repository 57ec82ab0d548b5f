"""Every option, declared once: its type, default, help and checks.

The Python functions take them as keywords, and the command line as flags. Nothing here loads NumPy.
"""
