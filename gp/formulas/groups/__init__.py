"""One form for several experiments, some of whose constants differ from group to group."""
