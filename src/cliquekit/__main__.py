from cliquekit.cli import main

main()
