"""What a newcomer sees on typing a command without its arguments."""

import pytest

from helpers import cliquekit


@pytest.mark.parametrize("command", ["solve", "discover", "learn", "svm train"])
def test_a_missing_argument_is_named(command):
    finished = cliquekit(*command.split())
    assert finished.returncode == 2
    assert "Missing argument" in finished.stderr


def test_the_bare_command_gives_its_help_and_no_error():
    finished = cliquekit()
    assert "discover" in finished.stdout
    assert finished.stderr.strip() == ""
