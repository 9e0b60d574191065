"""The servers that list repositories, and take pull requests and issues."""
