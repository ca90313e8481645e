"""How the ready models in the package are made. README.md in this folder has the commands."""
