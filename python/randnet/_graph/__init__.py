"""A model's arithmetic as a graph of operations, and the interpreter that runs one."""
