"""One module for each command. Each imports heavy things inside its function."""
