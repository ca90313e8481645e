"""How well the models agree with people on public data. Each module is a command."""
