"""The 1993 search and the default one."""
