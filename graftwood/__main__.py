from graftwood.cli import main

main()
