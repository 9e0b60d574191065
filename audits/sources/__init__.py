"""Where files come from: Git repositories, the forges that list them, and a machine's own folders."""
