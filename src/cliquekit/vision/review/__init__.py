"""`cliquekit review`: the server behind the page, which saves edits and runs the long jobs."""
