"""The server of `cliquekit review`: it serves the editor's page, saves edits and runs long jobs."""
